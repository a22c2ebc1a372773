// The mood now and over time, the subjects, and the rising words.

import { drawChart, interval } from "./chart.js";
import { call } from "./client.js";
import { bar, byId, compact, empty, html, named, percent, tone, whole } from "./elements.js";

const WORDS_SHOWN = 6;

let sentiment = null;
let subject = null;
let pointer = null;
let shownSubjects = null;

const query = () =>
  String(new URLSearchParams(Object.entries({ subject, step: byId("step").value }).filter(([, v]) => v)));

export async function refreshMood() {
  const asked = query();
  try {
    const answer = await call(`sentiment?${asked}`);
    if (asked !== query()) return;
    sentiment = answer;
  } catch (refusal) {
    if (refusal.status !== 404 || subject === null) throw refusal;
    subject = null;
    return refreshMood();
  }
  showMood();
  showSubjects();
  showRising();
}

// The next round of polling reports a failure.
const refreshNow = () => refreshMood().catch(() => {});

function showMood() {
  if (!sentiment) return;
  const { now, timeline } = sentiment;
  byId("mood-title").textContent = sentiment.subject === null ? "Mood" : `Mood about ${sentiment.subject}`;
  byId("corrected").disabled = !now.corrected;
  byId("corrected-switch").title = now.corrected ? "With a 95% interval" : "Needs more true labels";
  const corrected = byId("corrected").checked && now.corrected;
  const figures = Object.entries(now.shares ?? {}).map(([label, share]) => {
    const value = corrected ? corrected[label] : { share };
    const figure = html("strong", {}, percent(value.share));
    return html("div", { style: tone(label) }, figure, named(label), html("small", {}, interval(value)));
  });
  if (now.posts) figures.push(html("small", {}, `of the latest ${whole(now.posts)} posts`));
  byId("now").replaceChildren(...figures);
  if (timeline.length) drawChart(byId("timeline"), sentiment, corrected, pointer);
  else if (now.posts) byId("timeline").replaceChildren(empty("No posts lately. Try a longer step."));
  else byId("timeline").replaceChildren(empty("No posts yet. They appear here as they reach the topic."));
}

function showSubjects() {
  const box = byId("subjects");
  if (!sentiment.subjects.length) {
    shownSubjects = null;
    return box.replaceChildren(empty("None yet. Give posts a subject, or list keywords in --subjects."));
  }
  // Rows keep their place and their element while in use, so that none jumps from under a click.
  const inUse = shownSubjects && box.matches(":hover, :has(:focus-visible)");
  const entries = new Map(sentiment.subjects.map((entry) => [entry.subject, entry]));
  if (!inUse) {
    shownSubjects = new Map([...entries.keys()].map((name) => [name, subjectButton(name)]));
    box.replaceChildren(...shownSubjects.values());
  }
  for (const [name, button] of shownSubjects) {
    const { shares, total = 0 } = entries.get(name) ?? {};
    button.setAttribute("aria-pressed", name === subject);
    button.replaceChildren(html("bdi", {}, name), bar(shares), html("small", {}, compact(total)));
  }
}

function subjectButton(name) {
  const onclick = () => {
    subject = name === subject ? null : name;
    refreshNow();
  };
  return html("button", { class: "subject", title: name, onclick });
}

function showRising() {
  const rows = Object.entries(sentiment.rising)
    .filter(([, words]) => words.length)
    .map(([label, words]) =>
      html("div", { class: "words", style: tone(label) }, named(label), words.slice(0, WORDS_SHOWN).map(chip)),
    );
  byId("rising").replaceChildren(...(rows.length ? rows : [empty("No word stands out from before.")]));
}

function chip({ word, posts, growth }) {
  const title = `In ${whole(posts)} recent posts, ${whole(growth)} times as common as before`;
  return html("bdi", { class: "chip", title }, word);
}

function point(event) {
  pointer = event.type === "pointerleave" ? null : event.clientX - byId("timeline").getBoundingClientRect().left;
  showMood();
}

byId("timeline").addEventListener("pointermove", point);
byId("timeline").addEventListener("pointerleave", point);
byId("corrected").addEventListener("change", showMood);
byId("step").addEventListener("change", refreshNow);
new ResizeObserver(showMood).observe(byId("timeline"));
