// Kappa, accuracy, throughput and lag, each with its course since the page was opened.

import { byId, compact, percent, svg, whole } from "./elements.js";

const POINTS = 120;
const AVERAGED = 5;

const courses = { kappa: [], accuracy: [], throughput: [], lag: [] };
const counts = [];

export function showVitals(stats) {
  const labels = stats.window_labels ? `last ${whole(stats.window_labels)} labels` : "needs true labels";
  const retrained = stats.retrained?.kappa?.toFixed(2);
  show("kappa", stats.kappa, (kappa) => kappa.toFixed(2), retrained ? `retrained: ${retrained}` : labels);
  show("accuracy", stats.accuracy, percent, labels);
  show("throughput", throughput(stats), whole, `${compact(stats.documents_seen)} in all`);
  show("lag", stats.lag, whole, "messages waiting");
}

function throughput({ documents_seen: seen, following }) {
  if (seen < counts.at(-1)?.seen) counts.length = 0;
  // A replica's count moves only when the learner publishes, so it measures from move to move.
  if (!following || seen !== counts.at(-1)?.seen) counts.push({ seen, time: performance.now() });
  counts.splice(0, counts.length - AVERAGED);
  const [first, last] = [counts[0], counts.at(-1)];
  return last.time > first.time ? (1000 * (last.seen - first.seen)) / (last.time - first.time) : null;
}

function show(name, value, format, note) {
  const [, figure, caption, picture] = byId(name).children;
  figure.textContent = value === null ? "–" : format(value);
  caption.textContent = note;
  const course = courses[name];
  if (value !== null) course.push(value);
  course.splice(0, course.length - POINTS);
  if (course.length < 2) return;
  const low = Math.min(0, ...course);
  const high = Math.max(1, ...course);
  const points = course.map((y, x) => `${x / (course.length - 1)},${(high - y) / (high - low)}`);
  picture.setAttribute("viewBox", "0 0 1 1");
  picture.setAttribute("preserveAspectRatio", "none");
  picture.replaceChildren(
    svg("path", { class: "band", d: `M0,1 ${points} 1,1Z` }),
    svg("path", { class: "trace", d: `M${points}` }),
  );
}
