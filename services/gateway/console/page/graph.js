// The accountability graph: who dealt with whom, how often, and at what cost.

import { fill, h, svg } from "./dom.js";
import { clip, count, money, number, percent } from "./format.js";
import { facts, meter, signed } from "./parts.js";

const MARGIN = 20;

const tip = () =>
  svg(
    "marker",
    {
      id: "tip",
      viewBox: "0 0 8 8",
      refX: 8,
      refY: 4,
      markerWidth: 6,
      markerHeight: 6,
      orient: "auto-start-reverse",
    },
    svg("path", { d: "M0,0 8,4 0,8z" }),
  );

const line = ({ path, forth, back, tokens }) =>
  svg("path.link", {
    d: path,
    class: tokens > 0 && "costly",
    "marker-end": forth && "url(#tip)",
    "marker-start": back && "url(#tip)",
  });

function box({ node, x, y, height, caption }, width, onChoose) {
  const attributes = {
    class: node.kind,
    transform: `translate(${x} ${y})`,
    role: "button",
    "aria-label": `${node.kind} ${node.name}`,
    tabindex: 0,
    "data-row": true,
    onfocus: () => onChoose(node),
  };
  return svg(
    "g.node",
    attributes,
    svg("rect", { width, height, rx: 8 }),
    svg("text.name", { x: 14, y: height / 2 - 3 }, clip(node.name, 17)),
    svg("text", { x: 14, y: height / 2 + 13 }, clip(caption, 24)),
  );
}

function nodeDetail(node, { graph, measures }) {
  const own = (table) => (Object.hasOwn(table, node.id) ? table[node.id] : null);
  const [influence, transparency] = [own(measures.influence), own(measures.transparency_by_agent)];
  const edge = ({ source, target, acts, tokens, money: cost }) =>
    h(
      "p.said",
      h("b", source === node.id ? `to ${target}` : `from ${source}`),
      h(
        "span.quiet",
        ` ${Object.entries(acts)
          .map(([act, n]) => `${number(n)} ${act}`)
          .join(", ")}`,
      ),
      tokens > 0 && ` · ${count(tokens, "token")}`,
      cost > 0 && ` · costing ${money(cost)}`,
    );
  return [
    h(
      "div",
      h("h2", node.name),
      facts([
        ["Kind", node.kind],
        ["Owner", node.owner],
        ["Influence", influence?.toFixed(3)],
        ["Transparency", transparency && share(transparency)],
      ]),
    ),
    h(
      "div",
      h("h3", "Edges"),
      h(
        "div.columns",
        graph.edges.filter(({ source, target }) => [source, target].includes(node.id)).map(edge),
      ),
    ),
  ];
}

const share = ({ transparent, decisions, share }) =>
  decisions > 0 && `${percent(share)}: ${number(transparent)} of ${count(decisions, "decision")}`;

function taskDetail({ influence, transparency, information_flow: flow }) {
  const ranked = Object.entries(influence).sort(([, a], [, b]) => b - a);
  return [
    h(
      "div",
      h("h2", "The whole task"),
      facts([
        ["Transparency", share(transparency)],
        ["Connectivity", `λ₂ = ${flow.connectivity.toFixed(3)}`],
        ["Bottlenecks", flow.bottlenecks.join(", ")],
        ["Clusters", flow.clusters.map((names) => names.join(", ")).join(" | ")],
      ]),
    ),
    h(
      "div",
      h("h3", "Influence: descriptive, not causal"),
      h(
        "div.columns",
        ranked.map(([name, value]) =>
          h("p.cut", meter(value / ranked[0][1]), h("span.quiet", value.toFixed(3)), ` ${name}`),
        ),
      ),
    ),
  ];
}

export function graphTab({ account }) {
  const { width, height, boxes, links } = account.layout;
  const [lines, detail] = [links.map(line), h("aside.card.detail")];

  function choose(node) {
    links.forEach(({ source, target }, n) =>
      lines[n].classList.toggle("lit", [source, target].includes(node?.id)),
    );
    fill(detail, node ? nodeDetail(node, account) : taskDetail(account.measures));
  }
  const [across, down] = [width + 2 * MARGIN, height + 2 * MARGIN];
  const picture = svg(
    "svg",
    {
      viewBox: `${-MARGIN} ${-MARGIN} ${across} ${down}`,
      vars: { across: `${across}px`, down: `${down}px` },
    },
    tip(),
    lines,
    links.map(({ x, y, label }) => svg("text.traffic", { x, y }, label)),
    boxes.map((each) => box(each, account.box_width, choose)),
  );
  const onmousedown = ({ target }) => target.closest(".node") || choose(null);
  choose(null);
  return {
    element: [
      h("div.tools", h("p.quiet.grows", "Choose a node for its edges and their costs."), signed()),
      h("div.split.stacked", h("div.card.graph", { onmousedown }, picture), detail),
    ],
  };
}
