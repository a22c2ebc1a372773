// Classifies what is typed, and marks the words that decided.

import { call } from "./client.js";
import { bar, byId, empty, html, percent, tone } from "./elements.js";

const TYPING_PAUSE_MS = 120;
const FAINTEST = 0.25;

let timer;

export async function refreshTrial() {
  const text = byId("text").value;
  const shown = text.trim()
    ? await call("classify", { text, explain: true }).then(
        (answer) => verdict(text, answer),
        (refusal) => [html("p", { class: "error" }, refusal.message)],
      )
    : [empty("The words that decide are marked as you type.")];
  if (text === byId("text").value) byId("verdict").replaceChildren(...shown);
}

function verdict(text, { label, confidence, scores, coverage, words }) {
  const headline = html("span", { class: "pill", style: tone(label) }, `${label} ${percent(confidence)}`);
  const known = html("small", {}, `The model knows ${percent(coverage)} of these words`);
  return [
    html("p", { class: "post", dir: "auto" }, marked(text, words)),
    bar(scores),
    html("div", { class: "heading" }, headline, known),
  ];
}

function marked(text, words) {
  // The service counts code points, where a string's own indices count UTF-16 units.
  const characters = Array.from(text);
  const slice = (start, end) => characters.slice(start, end).join("");
  const heaviest = Math.max(...words.map((word) => word.weight));
  const parts = [];
  let done = 0;
  for (const { start, end, label, weight } of words.toSorted((a, b) => a.start - b.start)) {
    if (start < done || weight < FAINTEST * heaviest) continue;
    const style = { ...tone(label), "--strength": percent(0.08 + (0.3 * weight) / heaviest) };
    const title = `${label} +${weight.toFixed(2)}`;
    parts.push(slice(done, start), html("mark", { style, title }, slice(start, end)));
    done = end;
  }
  return [...parts, slice(done)];
}

byId("text").addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(refreshTrial, TYPING_PAUSE_MS);
});
