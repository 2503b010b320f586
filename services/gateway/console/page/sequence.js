// Who said what to whom, in the order of the message stream, with each agent's calls in between.

import { fill, h, redraw, setVars } from "./dom.js";
import { clip, count, duration, number } from "./format.js";
import { stepDetail } from "./message.js";
import { empty, signed } from "./parts.js";
import { here, note } from "./route.js";
import { rowList } from "./rows.js";

const BIDDING = ["cfp", "propose", "reject-proposal"];
const FAULTS = ["failure", "refuse", "not-understood"];
const PREVIEW_CHARACTERS = 120;

const isCall = (step) => "target" in step;
const partiesTo = (step) => (isCall(step) ? [step.agent] : [step.sender, step.recipient]);
const wordsOf = (step) =>
  [
    ...partiesTo(step),
    step.act,
    step.skill,
    step.target,
    step.step,
    (step.content ?? step.result)?.json,
  ]
    .join(" ")
    .toLowerCase();

/** A call goes before the first message that was sent after it had ended. */
function inOrder({ messages, calls }) {
  const end = (call) => call.at_ms + call.took_ms;
  const waiting = calls.toSorted((a, b) => end(b) - end(a));
  const steps = [];
  for (const message of messages) {
    while (waiting.length && end(waiting.at(-1)) <= message.at_ms) steps.push(waiting.pop());
    steps.push(message);
  }
  return [...steps, ...waiting.reverse()];
}

function toneOf({ act, reply }) {
  if (FAULTS.includes(act)) return "bad";
  if (BIDDING.includes(act) || act === "cancel") return "faint";
  return reply ? "good" : "busy";
}

function arrow(message, lanes) {
  const [from, to] = partiesTo(message).map((name) => lanes.get(name));
  const { act, reply, skill, content } = message;
  const said = content ? clip(content.json.replace(/^null$/, ""), PREVIEW_CHARACTERS) : "(erased)";
  return h(
    "div.arrow",
    {
      class: `${toneOf(message)} ${to < from ? "leftward" : ""} ${reply ? "reply" : ""}`,
      vars: { lane: Math.min(from, to), width: Math.abs(to - from) },
    },
    h("span.unseen", `${message.sender} to ${message.recipient}: `),
    h("span.label", h("b", act), reply ? " " : ` ${skill} `, h("span.quiet", said)),
  );
}

const call = ({ agent, target, took_ms, tokens }, lanes) =>
  h(
    "div.call",
    { vars: { lane: lanes.get(agent) } },
    h("span.unseen", `${agent}: `),
    h("b", target.replace(":", " ")),
    h("span.quiet", ` ${duration(took_ms)}`, tokens ? ` · ${count(tokens, "token")}` : null),
  );

export function sequenceTab(first, signal) {
  const [head, detail, total] = [h("div.head.lanes"), h("aside.card.detail"), h("span.quiet")];
  let [task, steps, byId, lanes, chosen, only] = [];

  const list = rowList({
    label: "Messages and calls",
    height: 34,
    head,
    signal,
    draw: (step) => [
      h(
        "div.gutter",
        { class: chosen?.causes?.includes(step.id) && "cause" },
        h("span.time", duration(step.at_ms)),
        h("span.cut", { title: step.step }, step.step.replace(`${task.summary.name}/`, "")),
      ),
      h("div.track", isCall(step) ? call(step, lanes) : arrow(step, lanes)),
    ],
    onChoose(step, scroller) {
      chosen = step;
      note({ at: step.id });
      describe();
      const lane = head.children[1 + Math.min(...partiesTo(step).map((name) => lanes.get(name)))];
      const [left, room] = [
        lane.offsetLeft - head.firstChild.offsetWidth,
        scroller.clientWidth / 2,
      ];
      if (left < scroller.scrollLeft || left > scroller.scrollLeft + room)
        scroller.scrollLeft = left;
    },
    onEnter: (step) => byId.has(step.causes?.at(-1)) && jump(step.causes.at(-1)),
  });
  const filter = h("input.grows", {
    type: "search",
    "aria-label": "Filter messages",
    placeholder: "Filter by agent, act, step or content",
    oninput: show,
  });
  const bidding = h("input", { type: "checkbox", checked: true, onchange: show });

  function wanted(step) {
    const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
    return (
      (bidding.checked || !BIDDING.includes(step.act)) &&
      (!only || partiesTo(step).includes(only)) &&
      words.every((word) => wordsOf(step).includes(word))
    );
  }

  function laneButton({ id, kind, owner }) {
    function onclick() {
      only = only === id ? null : id;
      show();
      list.element.focus();
    }
    const attributes = {
      class: kind,
      "aria-pressed": String(only === id),
      title: `Only ${id}`,
      onclick,
    };
    return h(
      "button.lane",
      attributes,
      h("b.cut", id),
      h("span.cut", kind === "agent" ? owner : kind),
    );
  }

  function show() {
    const shown = steps.filter(wanted);
    const present = new Set([only, ...shown.flatMap(partiesTo)]);
    const nodes = task.account.graph.nodes.filter((node) => present.has(node.id));
    lanes = new Map(nodes.map((node, n) => [node.id, n]));
    setVars(list.element, { lanes: Math.max(1, lanes.size) });
    fill(head, h("div.gutter", h("span.time", "Time"), "Step"), nodes.map(laneButton));
    const { messages, calls } = task.account.graph;
    const whole = `${count(messages.length, "message")}, ${count(calls.length, "call")}`;
    fill(total, shown.length < steps.length ? `${number(shown.length)} shown of ${whole}` : whole);
    list.show(shown);
  }

  /** A task that grows leaves the detail alone, unless it is this step that has changed. */
  function describe() {
    const step = byId.get(chosen.id);
    const effects = task.account.graph.messages.filter((each) => each.causes.includes(step.id));
    redraw(detail, [step, effects.length], () =>
      h("div", stepDetail(task, step, effects, byId, jump, signal)),
    );
  }

  function jump(id) {
    if (!wanted(byId.get(id))) {
      [filter.value, bidding.checked, only] = ["", true, null];
      show();
    }
    list.choose(id);
    list.element.focus();
  }

  function update(fresh) {
    task = fresh;
    steps = inOrder(task.account.graph);
    byId = new Map(steps.map((step) => [step.id, step]));
    show();
    if (byId.has(chosen?.id)) describe();
  }

  update(first);
  fill(
    detail,
    empty("Choose a message", "Click one, or press `j` and `k`. `Enter` goes to its cause."),
  );
  const linked = here().params.get("at");
  if (byId.has(linked)) requestAnimationFrame(() => signal.aborted || jump(linked));
  const tools = h("div.tools", filter, h("label", bidding, "Bidding"), total, signed());
  return { element: [tools, h("div.split", h("div.card.sequence", list.element), detail)], update };
}
