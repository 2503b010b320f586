// Asking the gateway, once or for as long as a page is open.

import { token } from "./token.js";

export class Problem extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

async function request(path, params, options) {
  const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value));
  const headers = { Authorization: `Bearer ${token()}`, "Content-Type": "application/json" };
  let response, body;
  try {
    response = await fetch(`../console-api/${path}?${query}`, { ...options, headers });
    body = await response.json();
  } catch (error) {
    options.signal?.throwIfAborted();
    throw new Problem(0, "The gateway does not answer. See `folkmoot status`.");
  }
  if (response.ok) return body;
  const problem = new Problem(response.status, body.detail ?? response.statusText);
  if (response.status === 401) dispatchEvent(new CustomEvent("refused", { detail: problem }));
  throw problem;
}

export const get = (path, params = {}, signal = null) => request(path, params, { signal });

export const post = (path, body) =>
  request(path, {}, { method: "POST", body: JSON.stringify(body) });

/** Run `look` now, and again after each `pause()`, but not while the tab is hidden. */
export async function poll(signal, pause, look, onProblem) {
  while (!signal.aborted) {
    let problem = null;
    try {
      await look();
    } catch (error) {
      if (signal.aborted) return;
      if (!(error instanceof Problem)) reportError(error);
      problem = error;
    }
    onProblem(problem);
    await new Promise((wake) => setTimeout(wake, pause()));
    if (document.hidden) {
      await new Promise((wake) => addEventListener("visibilitychange", wake, { once: true }));
    }
  }
}
