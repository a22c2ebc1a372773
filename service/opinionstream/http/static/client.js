// Calls the service, with the API key that this tab was given.

import { byId } from "./elements.js";

const STORED_KEY = "opinionstream-key";
const TIMEOUT_MS = 30_000;

class Refusal extends Error {
  constructor(status, detail) {
    super(detail.charAt(0).toUpperCase() + detail.slice(1));
    this.status = status;
  }
}

/** GET, or POST if there is a body. Throws a Refusal, of status 0 if there was no answer. */
export async function call(path, body) {
  const key = sessionStorage.getItem(STORED_KEY);
  let response;
  try {
    response = await fetch(path, {
      method: body ? "POST" : "GET",
      headers: { "Content-Type": "application/json", ...(key && { "X-API-Key": key }) },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
  } catch {
    throw new Refusal(0, "The service does not answer");
  }
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  if (response.status === 401 && key === sessionStorage.getItem(STORED_KEY)) {
    askForKey(key ? "That key was refused. Try another:" : "This service needs an API key:");
  }
  throw new Refusal(response.status, answer?.detail ?? `HTTP status ${response.status}`);
}

export function askForKey(reason) {
  byId("key-reason").textContent = reason;
  if (byId("key-form").hidden) {
    byId("key-form").hidden = false;
    byId("key").focus();
  }
}

export function whenKeyGiven(listener) {
  byId("change-key").addEventListener("click", () => askForKey("The key is kept in this tab only:"));
  byId("key-form").addEventListener("submit", (event) => {
    event.preventDefault();
    sessionStorage.setItem(STORED_KEY, byId("key").value.trim());
    byId("key").value = "";
    byId("key").blur();
    byId("key-form").hidden = true;
    listener();
  });
}
