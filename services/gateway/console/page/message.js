// One message or call in full, with the ways to its causes and effects.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { count, duration, moment, money, number } from "./format.js";
import { jsonView } from "./json.js";
import { facts, signed, trouble } from "./parts.js";

const MOST_RELATED = 30;

function contentOf(task, { id, result, content = result }, signal) {
  if (!content) return h("p.quiet", "The record no longer holds it. Its signature is intact.");
  const box = h("div");
  async function onclick() {
    try {
      fill(box, jsonView(await get("content", { task: task.summary.task, id }, signal)));
    } catch (problem) {
      box.append(trouble(problem));
    }
  }
  return fill(box, jsonView(content), content.clipped && h("button", { onclick }, "Show all"));
}

function related(title, messages, jump) {
  const way = ({ id, act, sender, recipient }) =>
    h("button.way", { onclick: () => jump(id) }, h("b", act), ` ${sender} → ${recipient}`);
  const rest = messages.length - MOST_RELATED;
  return (
    messages.length > 0 && [
      h("h3", title),
      messages.slice(0, MOST_RELATED).map(way),
      rest > 0 && h("p.quiet", `and ${count(rest, "other")}`),
    ]
  );
}

export function stepDetail(task, step, effects, byId, jump, signal) {
  const { nodes, began_at } = task.account.graph;
  const named = (id) => {
    const owner = nodes.find((node) => node.id === id)?.owner;
    return id && [id, owner && h("span.quiet", ` (${owner})`)];
  };
  const causes = (step.causes ?? []).map((id) => byId.get(id)).filter(Boolean);
  return [
    h("div.tools", h("h2.grows", step.act ?? `${step.kind} call`), signed()),
    facts([
      ["From", named(step.sender ?? step.agent)],
      ["To", named(step.recipient ?? step.target)],
      ["Skill", step.skill],
      ["Step", step.step],
      ["At", moment(began_at + step.at_ms)],
      ["Took", "took_ms" in step && duration(step.took_ms)],
      ["Tokens", step.tokens ? number(step.tokens) : null],
      ["Cost", step.money ? money(step.money) : null],
      ["Id", h("span.mono", { title: step.id }, step.id.slice(0, 16))],
    ]),
    h("h3", step.act ? "Content" : "Result"),
    contentOf(task, step, signal),
    related("Relies on", causes, jump),
    related("Led to", effects, jump),
  ];
}
