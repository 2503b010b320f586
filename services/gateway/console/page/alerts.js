// What has gone wrong, each with its evidence.

import { get } from "./api.js";
import { h, sync } from "./dom.js";
import { moment } from "./format.js";
import { empty, facts, live, pill, table, taskLink } from "./parts.js";

const SEEN = "folkmoot.seen";
const SHOWN_AS = { at: moment, task: taskLink, claimed_task: taskLink };

/** The position of the newest refused message that this browser has shown. */
export const lastSeen = () => localStorage.getItem(SEEN);

function row({ kind, agent, reason, ...evidence }) {
  const pairs = Object.entries(evidence).map(([name, value]) => [
    name.replaceAll("_", " "),
    value && (SHOWN_AS[name] ?? String)(value),
  ]);
  return h(
    "tr",
    { tabindex: -1, "data-row": true },
    h("td", pill(kind, ["kept", "unheard"].includes(kind) ? "warn" : "bad")),
    h("td.unbroken", agent),
    h("td.wide", h("p.said", reason), facts(pairs, "inline")),
  );
}

export function alertsPage({ signal }) {
  const body = h("tbody");
  const card = table(["Kind", "Agent", "Evidence"], body);
  async function look() {
    const alerts = await get("alerts", {}, signal);
    sync(body, alerts, JSON.stringify, row);
    localStorage.setItem(SEEN, Math.max(0, ...alerts.map((alert) => alert.position ?? 0)));
    return alerts.length
      ? card
      : empty("No alerts", "Every agent is heard, no message was refused, and no event is kept.");
  }
  return h("div.page", h("h1", "Alerts"), live(signal, look));
}
