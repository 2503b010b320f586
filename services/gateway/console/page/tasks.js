// Tasks, newest first, as they come and change.

import { get } from "./api.js";
import { fill, h, redraw, sync } from "./dom.js";
import { duration, moment, number } from "./format.js";
import { empty, figure, live, pill, table, taskLink } from "./parts.js";
import { link, note } from "./route.js";

const STATES = ["running", "waiting", "in_doubt", "parked", "done", "failed", "cancelled"];
const PERIODS = [
  ["", "Any time"],
  ["900", "Last 15 minutes"],
  ["3600", "Last hour"],
  ["86400", "Last day"],
  ["604800", "Last week"],
];
const HEADINGS = [
  "State",
  "Task",
  "Flow or skill",
  "Caller",
  "Owners",
  "Began",
  ">Took",
  ">Tokens",
];
const BUILT_IN = ["folkmoot", "people"];
const TYPING_MS = 200;

const row = (task) =>
  h(
    "tr.linked",
    h("td", pill(task.state)),
    h("td.cut", taskLink(task.task, { "data-row": true, title: task.task })),
    h("td.cut", task.name),
    h("td.quiet", task.caller),
    h("td.quiet.cut", task.owners.filter((owner) => !BUILT_IN.includes(owner)).join(", ")),
    h("td.quiet.unbroken", moment(task.began)),
    figure(task.ended && duration(task.ended - task.began)),
    figure(task.tokens ? number(task.tokens) : null),
  );

export function tasksPage({ params, signal }) {
  const names = ["q", "state", "within", "after"];
  const query = Object.fromEntries(names.map((name) => [name, params.get(name) ?? ""]));
  const [body, pager, results] = [h("tbody"), h("div"), h("div.stack")];
  const found = h("div", table(HEADINGS, body), pager);
  let searching, typing;

  const chips = ["", ...STATES].map((state) => {
    const [total, name] = [h("span.quiet"), state.replace("_", " ") || "all"];
    const button = h("button.chip", { onclick: () => search({ state, after: "" }) }, name, total);
    return { state, total, button };
  });

  async function look(until) {
    const { tasks, next, states } = await get("tasks", query, until);
    states[""] = Object.values(states).reduce((sum, n) => sum + n, 0);
    for (const { state, total } of chips) fill(total, number(states[state] ?? 0));
    sync(body, tasks, (task) => task.task, row);
    const page = (name, after) =>
      h("a.button", { href: link(["tasks"], { ...query, after }) }, name);
    redraw(pager, [query, next], () =>
      h("div.tools.pager", query.after && page("Newest", ""), next && page("Older", next)),
    );
    if (tasks.length) return found;
    return states[""]
      ? empty("No task matches", "Try fewer words, another state, or a longer time.")
      : empty(
          "No tasks yet",
          "Start one with `folkmoot run NAME --input JSON`, and it shows here.",
        );
  }

  function search(changes) {
    if (signal.aborted) return;
    note(Object.assign(query, changes));
    for (const { state, button } of chips) button.ariaPressed = state === query.state;
    searching?.abort();
    searching = new AbortController();
    const until = AbortSignal.any([signal, searching.signal]);
    const first = results.querySelector(".live > *") ?? undefined; // No flash while typing.
    fill(
      results,
      live(until, () => look(until), { first }),
    );
  }

  const field = h("input.grows", {
    type: "search",
    value: query.q,
    "aria-label": "Search tasks",
    placeholder: "Search by id, or flow:NAME agent:NAME owner:NAME subject:PERSON label:NAME=VALUE",
    oninput() {
      clearTimeout(typing);
      typing = setTimeout(search, TYPING_MS, { q: field.value, after: "" });
    },
  });
  const period = h(
    "select",
    { "aria-label": "Began", onchange: () => search({ within: period.value, after: "" }) },
    PERIODS.map(([value, name]) => h("option", { value, selected: value === query.within }, name)),
  );
  search({});
  return h(
    "div.page",
    h("h1", "Tasks"),
    h("div.tools", field, period),
    h(
      "div.tools",
      { role: "group", "aria-label": "State" },
      chips.map((chip) => chip.button),
    ),
    results,
  );
}
