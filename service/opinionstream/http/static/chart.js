// The share of each class over time, above the number of posts.

import { html, named, percent, svg, tone, whole } from "./elements.js";

const MARGIN = { left: 40, right: 10, top: 8, bottom: 22 };
const VOLUME_HEIGHT = 26;
const TICK_WIDTH = 120;
// A longer silence is drawn this many periods wide, so that it cannot squeeze out the rest.
const LONGEST_GAP = 6;

const DATE = { month: "short", day: "numeric" };
const CLOCK = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const STEPS = {
  second: { ms: 1e3, format: { ...CLOCK, second: "2-digit" } },
  minute: { ms: 6e4, format: CLOCK },
  hour: { ms: 36e5, format: { ...DATE, ...CLOCK } },
  day: { ms: 864e5, format: { ...DATE, timeZone: "UTC" } },
};

/** `pointer` is where the mouse is, in pixels from the left of the box, or null. */
export function drawChart(box, { timeline, step }, corrected, pointer) {
  const labels = Object.keys(timeline[0].shares);
  const periods = placed(timeline, step, box.clientWidth).map((period) => ({
    ...period,
    value: (label) => (corrected && period.corrected?.[label]) || { share: period.shares[label] },
  }));
  const floor = box.clientHeight - MARGIN.bottom;
  const y = (share) => MARGIN.top + (1 - share) * (floor - VOLUME_HEIGHT - 6 - MARGIN.top);
  const distance = (period) => Math.abs(period.x - pointer);
  const focus =
    pointer === null ? periods.at(-1) : periods.reduce((a, b) => (distance(b) < distance(a) ? b : a));
  const description = `Share of each class by ${step}`;
  const picture = svg(
    "svg",
    { role: "img", "aria-label": description },
    grid(y, box.clientWidth),
    ticks(periods, step, box),
    volume(periods, floor),
    labels.flatMap((label) => series(periods, focus, label, y)),
  );
  box.replaceChildren(picture);
  if (pointer !== null) {
    picture.prepend(svg("path", { class: "cursor", d: `M${focus.x},${MARGIN.top}V${floor}` }));
    box.append(tip(focus, labels, step, box.clientWidth));
  }
}

function placed(timeline, step, width) {
  let position = 0;
  const periods = timeline.map((period, index) => {
    const gap = index && (new Date(period.start) - new Date(timeline[index - 1].start)) / STEPS[step].ms;
    position += Math.min(gap, LONGEST_GAP);
    return { ...period, position, resumes: !index || gap > LONGEST_GAP };
  });
  const room = (width - MARGIN.left - MARGIN.right) / (position + 1);
  return periods.map((period) => ({ ...period, room, x: MARGIN.left + (period.position + 0.5) * room }));
}

const grid = (y, width) =>
  [0, 0.25, 0.5, 0.75, 1].flatMap((share) => [
    svg("path", { class: "rule", d: `M${MARGIN.left},${y(share)}H${width - MARGIN.right}` }),
    svg("text", { x: MARGIN.left - 6, y: y(share) + 4, "text-anchor": "end" }, percent(share)),
  ]);

function ticks(periods, step, box) {
  const { format } = new Intl.DateTimeFormat("en", STEPS[step].format);
  let free = 0;
  return periods.flatMap(({ x, start }) => {
    if (x < free || x > box.clientWidth - TICK_WIDTH / 3) return [];
    free = x + TICK_WIDTH;
    return svg("text", { x, y: box.clientHeight - 4, "text-anchor": "middle" }, format(new Date(start)));
  });
}

function volume(periods, floor) {
  const most = Math.max(...periods.map((period) => period.posts));
  const columns = periods.map(({ x, room, posts }) => {
    const width = Math.min(room * 0.75, 28);
    return `M${x - width / 2},${floor}v${(-VOLUME_HEIGHT * posts) / most}h${width}V${floor}Z`;
  });
  return svg("path", { class: "volume", d: columns.join("") });
}

function series(periods, focus, label, y) {
  const runs = [];
  for (const period of periods) {
    if (period.resumes) runs.push([]);
    runs.at(-1).push({ x: period.x, ...period.value(label) });
  }
  const along = (run, bound) => run.map((point) => `${point.x},${y(point[bound] ?? point.share)}`);
  const band = (run) => `M${along(run, "high")} ${along(run, "low").reverse()}Z`;
  // The closing h0 gives a lone period a round dot.
  const trace = (run) => `M${along(run, "share")}h0`;
  const style = tone(label);
  return [
    svg("path", { class: "band", style, d: runs.map(band).join("") }),
    svg("path", { class: "trace", style, d: runs.map(trace).join("") }),
    svg("circle", { class: "dot", style, r: 4.5, cx: focus.x, cy: y(focus.value(label).share) }),
  ];
}

function tip(period, labels, step, width) {
  const when = new Date(period.start).toLocaleString("en", { year: "numeric", ...DATE, ...STEPS[step].format });
  const style = period.x < width / 2 ? { left: `${period.x + 12}px` } : { right: `${width - period.x + 12}px` };
  const rows = labels.map((label) => {
    const value = period.value(label);
    return named(label, `${label} ${percent(value.share)} ${interval(value)}`);
  });
  return html("div", { class: "tip", style }, html("b", {}, when), `${whole(period.posts)} posts`, rows);
}

export const interval = ({ low, high }) =>
  low === undefined ? "" : `(${Math.round(low * 100)}–${percent(high)})`;
