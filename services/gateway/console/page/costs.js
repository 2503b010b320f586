// What a task used, by the calls that its agents signed in their journals.

import { h } from "./dom.js";
import { duration, money, number, percent } from "./format.js";
import { empty, figure, meter, signed, table } from "./parts.js";

const sum = (calls, key) => calls.reduce((total, call) => total + call[key], 0);

function breakdown(title, calls, keyOf) {
  const measure = ["money", "tokens", "took_ms"].find((key) => sum(calls, key)) ?? "tokens";
  const groups = [...Map.groupBy(calls, keyOf)].sort(
    ([, a], [, b]) => sum(b, measure) - sum(a, measure),
  );
  const rows = groups.map(([name, group]) => {
    const share = sum(group, measure) / sum(calls, measure) || 0;
    return h(
      "tr",
      h("td.cut", name),
      figure(number(group.length)),
      figure(duration(sum(group, "took_ms"))),
      figure(number(sum(group, "tokens"))),
      figure(money(sum(group, "money"))),
      h("td.unbroken", meter(share), percent(share)),
    );
  });
  const share = `Share of ${{ money: "cost", tokens: "tokens", took_ms: "time" }[measure]}`;
  return table([title, ">Calls", ">Time", ">Tokens", ">Cost", share], h("tbody", rows));
}

export function costsTab({ account: { graph } }) {
  const { calls, nodes } = graph;
  if (!calls.length)
    return { element: empty("Nothing was spent", "No agent called a model or a tool.") };
  const owners = new Map(nodes.map((node) => [node.id, node.owner]));
  const tile = (name, value) => h("div.card.tile", h("span.quiet", name), h("b", value));
  return {
    element: [
      h(
        "div.tools",
        h("p.quiet.grows", "Cost is in the currency of the models' prices."),
        signed(),
      ),
      h(
        "div.tiles",
        tile("Tokens", number(sum(calls, "tokens"))),
        tile("Cost", money(sum(calls, "money"))),
        tile("Model calls", number(calls.filter((call) => call.kind === "model").length)),
        tile("Tool calls", number(calls.filter((call) => call.kind !== "model").length)),
      ),
      h(
        "div.pairs",
        breakdown("Agent", calls, (call) => call.agent),
        breakdown("Owner", calls, (call) => owners.get(call.agent)),
        breakdown("Model or tool", calls, (call) => call.target.replace(":", " ")),
        breakdown("Step", calls, (call) => call.step.replace(/\[\d+\]/g, "[…]") || "(the task)"),
      ),
    ],
  };
}
