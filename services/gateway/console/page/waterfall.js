// Where the time went, by the spans that were reported. None of this is signed.

import { fill, h } from "./dom.js";
import { count, duration } from "./format.js";
import { empty, facts, unsigned } from "./parts.js";
import { rowList } from "./rows.js";

const TICKS = [0, 0.25, 0.5, 0.75];
const DEEPEST_INDENT = 12;

/** Parents first. Spans from outside may name any parent, so cycles are cut and orphans kept. */
function asTree(spans) {
  const children = Map.groupBy(spans, (span) => span.parent);
  const ids = new Set(spans.map((span) => span.id));
  const roots = spans.filter((span) => !ids.has(span.parent));
  const stack = [...roots, ...spans].reverse().map((span) => [span, 0]);
  const placed = new Map();
  while (stack.length) {
    const [span, depth] = stack.pop();
    if (placed.has(span.id)) continue;
    const below = children.get(span.id) ?? [];
    placed.set(span.id, { ...span, depth, below: below.length });
    for (const child of below.toReversed()) stack.push([child, depth + 1]);
  }
  return [...placed.values()];
}

function unfolded(tree, folded) {
  let hiddenBelow = Infinity;
  return tree.filter((span) => {
    if (span.depth > hiddenBelow) return false;
    hiddenBelow = folded.has(span.id) ? span.depth : Infinity;
    return true;
  });
}

const spanDetail = (span) => [
  h("div.tools", h("h2.grows", span.name), unsigned()),
  facts([
    ["Service", span.service],
    ["Began", `${duration(span.at_ms)} into the task`],
    ["Took", duration(span.took_ms)],
    ["Status", span.failed ? "failed" : "ok"],
    ["Source", span.received ? "sent from outside, by OTLP" : "made from its agent's journal"],
    ["Span", h("span.mono", span.id)],
    ["Parent", span.parent && h("span.mono", span.parent)],
  ]),
];

export function waterfallTab(first, signal) {
  if (!first.account.graph.spans.length) {
    return {
      element: empty("No spans yet", "A span comes when its job ends. No verdict needs one."),
    };
  }
  const [head, detail, total] = [h("div.head"), h("aside.card.detail"), h("span.quiet")];
  const folded = new Set();
  let tree, hues, start, length;

  function fold({ id, below }) {
    if (below && !folded.delete(id)) folded.add(id);
    show();
  }

  function draw(span) {
    const [left, width] = [(span.at_ms - start) / length, Math.max(0, span.took_ms) / length];
    const mark = span.below ? (folded.has(span.id) ? "▸" : "▾") : null;
    const side = left + width < 0.85 ? "after" : left > 0.15 ? "before" : "within";
    return [
      h(
        "div.gutter",
        { vars: { depth: Math.min(span.depth, DEEPEST_INDENT) } },
        h("span.fold", { onclick: () => fold(span), "aria-hidden": "true" }, mark),
        h(
          "span.cut",
          h("b", span.service),
          " ",
          h("span.quiet", span.name),
          span.failed && " (failed)",
        ),
      ),
      h(
        "div.track",
        h(
          "div.span",
          {
            class: `${side} ${span.failed ? "bad" : ""} ${span.received ? "received" : ""}`,
            vars: { left, width, hue: hues.get(span.service) },
          },
          h("span", duration(span.took_ms)),
        ),
      ),
    ];
  }

  const onChoose = (span) => fill(detail, spanDetail(span));
  const list = rowList({ label: "Spans", height: 26, head, draw, onChoose, onEnter: fold, signal });
  const filter = h("input.grows", {
    type: "search",
    "aria-label": "Filter spans",
    placeholder: "Filter by service or name",
    oninput: show,
  });

  function show() {
    const text = filter.value.trim().toLowerCase();
    const matches = (span) => `${span.service} ${span.name}`.toLowerCase().includes(text);
    list.show(text ? tree.filter(matches) : unfolded(tree, folded));
  }

  function update({ account: { graph, trace } }) {
    tree = asTree(graph.spans);
    const services = [...new Set(tree.map((span) => span.service))];
    hues = new Map(services.map((service, n) => [service, 70 + ((200 + n * 101) % 260)]));
    start = Math.min(...tree.map((span) => span.at_ms));
    length = Math.max(1, ...tree.map((span) => span.at_ms + span.took_ms - start));
    const ticks = TICKS.map((at) => h("span", duration(start + at * length)));
    fill(head, h("div.gutter", "Service and span"), h("div.track.axis", ticks));
    fill(
      total,
      `${count(tree.length, "span")}, ${trace.connected ? "one connected" : "a partial"} trace`,
    );
    show();
  }

  update(first);
  fill(detail, empty("Choose a span", "Click one, or press `j` and `k`. `Enter` folds it."));
  const tools = h("div.tools", filter, total, unsigned());
  return {
    element: [tools, h("div.split", h("div.card.waterfall", list.element), detail)],
    update,
  };
}
