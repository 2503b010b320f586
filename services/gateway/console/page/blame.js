// Whose doing an outcome is, by replays of the record. It is asked for, as it can take seconds.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { count } from "./format.js";
import { empty, facts, figure, loading, meter, table, taskLink, trouble } from "./parts.js";

const METHODS = {
  repair: "Failures were lifted, to see which of them the outcome hangs on.",
  absence: "Agents were left out, to see whom the outcome hangs on.",
  comparison: "Answers were swapped for those of the other task.",
  cancel: "A cancelled task needs no replay.",
};

function finding(blame) {
  const share = ({ agent, value, margin }) =>
    h(
      "tr",
      h("td", agent),
      figure(value.toFixed(3) + (margin ? ` ± ${margin.toFixed(3)}` : "")),
      h("td.wide", meter(value, value < 0 ? "faint" : null)),
    );
  const earliest = blame.undecided ? null : blame.earliest;
  const named = [blame.agent ?? "Nobody alone", blame.step && [" at ", h("code", blame.step)]];
  return [
    h(
      "div.card.padded",
      h("h2", blame.undecided ? "Undecided" : named),
      h("p.said", blame.reason),
      facts([
        ...blame.notes.map((note) => ["Note", note]),
        ...blame.facts.map(({ author, task, text }) => [
          "Recalled",
          [`“${text}”, which ${author} wrote in `, taskLink(task)],
        ]),
        ["Earliest turn", earliest && [earliest.agent, " at ", h("code", earliest.step)]],
        ["Compared with", blame.against && taskLink(blame.against)],
        ["Method", METHODS[blame.method] ?? blame.method],
        ["Values", `${blame.exact ? "Exact" : "Sampled"}, from ${count(blame.replays, "replay")}`],
      ]),
    ),
    blame.shares.length > 0 &&
      table(["Agent", ">Shapley value", "Share"], h("tbody", blame.shares.map(share))),
  ];
}

export function blameTab({ summary }, signal) {
  if (!summary.ended)
    return { element: empty("The task has not ended", "Blame needs an outcome.") };
  const result = h(
    "div.stack",
    empty(
      "Whose doing is this outcome?",
      "Replays use the record alone. No agent, model or tool is run.",
    ),
  );
  const against = h("input.grows", {
    "aria-label": "Task to compare with",
    placeholder: "Optional: the id of a task of this flow that went right",
  });
  const controls = h("fieldset.tools", against, h("button.primary", "Work out blame"));
  async function onsubmit(event) {
    event.preventDefault();
    controls.disabled = true;
    fill(result, loading("Replaying"));
    const asked = get("blame", { task: summary.task, against: against.value.trim() }, signal);
    fill(result, await asked.then(finding, trouble));
    controls.disabled = false;
  }
  return { element: [h("form", { onsubmit }, controls), result], update() {} };
}
