// Keeps the page up to date, and says when it is not.

import { call, whenKeyGiven } from "./client.js";
import { byId, compact } from "./elements.js";
import { refreshMood } from "./mood.js";
import { refreshReview } from "./review.js";
import { refreshTrial } from "./trial.js";
import { showVitals } from "./vitals.js";

const POLL_MS = 1500;

async function refresh() {
  try {
    const [stats] = await Promise.all([call("model/stats"), refreshMood()]);
    byId("about").textContent =
      `${stats.strategy} · version ${stats.model_version} · ${compact(stats.vocabulary_size)} features`;
    showVitals(stats);
    showStatus(...condition(stats));
    document.body.classList.remove("stale");
    await refreshReview(stats.classes);
  } catch (refusal) {
    document.body.classList.add("stale");
    if (refusal.status === 401) showStatus("Locked", "warning");
    else if (refusal.status === 503) showStatus("Starting", "warning", "Waiting for a model to load.");
    else showStatus("Offline", "negative", `${refusal.message}. Trying again…`);
  }
}

function condition({ alive, connected, problem, collapsed, drifting }) {
  if (!alive) return ["Stopped", "negative", problem ?? "The consumer has stopped. Restart the service."];
  if (problem || !connected) return ["Paused", "warning", problem ?? "The broker does not answer."];
  if (collapsed) return ["Collapsed", "negative", "Nearly every post gets one class. Label a few to check."];
  if (drifting) return ["Drifting", "warning"];
  return ["Live", "positive"];
}

function showStatus(name, tone, problem = "") {
  // Screen readers announce these whenever they are written.
  if (byId("status").textContent !== name) byId("status").textContent = name;
  if (byId("problem").textContent !== problem) byId("problem").textContent = problem;
  byId("status").style.setProperty("--tone", `var(--${tone})`);
  byId("problem").hidden = !problem;
}

async function poll() {
  if (!document.hidden) await refresh();
  setTimeout(poll, POLL_MS);
}

whenKeyGiven(() => {
  refresh();
  refreshTrial();
});
refreshTrial();
poll();
