// The review queue: a digit labels the first post, and S skips it.

import { askForKey, call } from "./client.js";
import { byId, empty, html, percent, tone } from "./elements.js";

const SHOWN = 4;
const FETCHED = 20;
const MOST_FETCHED = 100;
const STALE_MS = 30_000;

const queue = [];
const offered = new Set();
let classes = [];
let labelled = 0;
let touched = Date.now();

/** Tops the queue up, and renews an idle one. The post being read never changes by itself. */
export async function refreshReview(currentClasses = classes) {
  classes = currentClasses;
  if (Date.now() - touched > STALE_MS) {
    for (const post of queue.splice(1)) offered.delete(post.id);
    touched = Date.now();
  }
  if (queue.length > SHOWN) return;
  try {
    const { posts } = await call(`review?limit=${Math.min(FETCHED + offered.size, MOST_FETCHED)}`);
    const fresh = posts.filter((post) => !offered.has(post.id)).slice(0, FETCHED);
    for (const post of fresh) offered.add(post.id);
    queue.push(...fresh);
    if (fresh.length || !queue.length) show();
  } catch (refusal) {
    if (!queue.length) byId("queue").replaceChildren(empty(refusal.message));
  }
}

function show() {
  const [first, ...next] = queue.slice(0, SHOWN);
  byId("choices").hidden = !first;
  if (!first) return byId("queue").replaceChildren(empty("Nothing to label just now."));
  const guess = html("small", {}, `The model says ${first.label}, ${percent(first.confidence)}`);
  const current = html("li", {}, html("p", { class: "post", dir: "auto" }, first.text), guess);
  const others = next.map((post) => html("li", { dir: "auto" }, post.text));
  byId("queue").replaceChildren(html("ol", {}, current, others));
  if (!byId("choices").children.length) {
    const choices = classes.map((name, index) => choice(index < 9 && index + 1, name, tone(name), () => label(name)));
    byId("choices").append(...choices, choice("S", "skip", {}, advance));
  }
}

const choice = (key, name, style, onclick) =>
  html("button", { style, onclick }, key ? html("kbd", {}, key) : [], name);

function advance() {
  const post = queue.shift();
  touched = Date.now();
  show();
  refreshReview();
  return post;
}

async function label(name) {
  const post = advance();
  try {
    // The text goes along because on a busy stream the id is soon forgotten.
    await call("feedback", { id: post.id, text: post.text, label: name, reviewed: true });
    byId("labelled").textContent = `${++labelled} labelled`;
    byId("review-problem").hidden = true;
  } catch (refusal) {
    queue.unshift(post);
    show();
    byId("review-problem").textContent = `Not saved. ${refusal.message}`;
    byId("review-problem").hidden = false;
    if (refusal.status === 403) askForKey("Labelling needs a write key:");
  }
}

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("textarea, select, input:not([type=checkbox])");
  if (typing || event.repeat || event.ctrlKey || event.metaKey || event.altKey || !queue.length) return;
  if (event.key.toLowerCase() === "s") advance();
  else if (/^[1-9]$/.test(event.key) && event.key <= classes.length) label(classes[event.key - 1]);
});
