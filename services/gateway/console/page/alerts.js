// What has gone wrong, each with its evidence.

import { get } from "./api.js";
import { h, sync } from "./dom.js";
import { moment } from "./format.js";
import { empty, facts, live, pill, signed, table, taskLink } from "./parts.js";
import { plot } from "./plot.js";

const SEEN = "folkmoot.seen";
const SHOWN_AS = { at: moment, task: taskLink, claimed_task: taskLink };

/** The position of the newest refused message that this browser has shown. */
export const lastSeen = () => localStorage.getItem(SEEN);

const spaced = (items) => items.flatMap((item) => [item, " "]);

/** One that the monitor signed. */
function raised(alert) {
  const open = alert.state === "open";
  const figures = Object.entries(alert.figures).map(([name, value]) => [
    name.replaceAll("_", " "),
    Number(value.toPrecision(4)),
  ]);
  const tasks = alert.tasks.length ? alert.tasks.slice(-5) : [alert.task].filter(Boolean);
  const quotes = Object.entries(alert.quotes).map(([task, said]) => [
    task,
    said === null ? h("span.quiet", "erased") : h("span.mono", JSON.stringify(said)),
  ]);
  return h(
    "tr",
    { tabindex: -1, "data-row": true },
    h("td", pill(alert.kind, open ? "bad" : "faint")),
    h("td.unbroken", alert.agent, h("div.quiet.mono", alert.skill)),
    h(
      "td.wide",
      h("p.said", alert.reason),
      h(
        "p",
        spaced(open ? alert.actions.map((each) => pill(each, "warn")) : [pill("cleared", "good")]),
        alert.note,
      ),
      alert.series && plot(alert.series),
      facts(
        [
          ["alert", [h("span.mono", alert.id), " ", signed()]],
          ["at", moment(alert.at)],
          ["with", alert.others.join(", ")],
          ...figures,
          ["tasks", tasks.length > 0 && spaced(tasks.map((task) => taskLink(task)))],
        ],
        "inline",
      ),
      quotes.length > 0 && facts(quotes, "inline"),
    ),
  );
}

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
    sync(body, alerts, JSON.stringify, (alert) => (alert.revision ? raised : row)(alert));
    localStorage.setItem(SEEN, Math.max(0, ...alerts.map((alert) => alert.position ?? 0)));
    return alerts.length
      ? card
      : empty("No alerts", "The monitor has found nothing, and no message was refused.");
  }
  return h("div.page", h("h1", "Alerts"), live(signal, look));
}
