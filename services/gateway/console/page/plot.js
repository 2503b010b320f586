// An alert's series: the values in order, the usual level, and where the trouble seems to begin.

import { h, svg } from "./dom.js";

const [WIDTH, HEIGHT, LEFT, PAD] = [560, 120, 48, 10];
const SMOOTHED = 10;

const short = (value) => String(Number(value.toPrecision(3)));

/** Marks of right and wrong would draw as a comb, so their running mean is drawn instead. */
function smoothed(values) {
  if (new Set(values).size > 2) return values;
  return values.map((_, n) => {
    const last = values.slice(Math.max(0, n + 1 - SMOOTHED), n + 1);
    return last.reduce((sum, value) => sum + value) / last.length;
  });
}

export function plot({ label, values, usual, change }) {
  if (!values.length) return null;
  const levels = usual === null ? values : [...values, usual];
  const [low, high] = [Math.min(...levels), Math.max(...levels)];
  const x = (n) => LEFT + ((WIDTH - LEFT - PAD) * n) / Math.max(values.length - 1, 1);
  const y = (value) => HEIGHT - PAD - ((HEIGHT - 2 * PAD) * (value - low)) / (high - low || 1);
  const since = change === null ? null : x(Math.min(change, values.length - 1));
  const points = smoothed(values).map((value, n) => `${x(n)},${y(value)}`);
  const legend = [
    `${label}, oldest first`,
    usual !== null && `dashed: the usual ${short(usual)}`,
    since !== null && "shaded: since the change",
  ];
  return h(
    "figure.plot",
    svg(
      "svg",
      { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label },
      since !== null && svg("rect", { x: since, width: WIDTH - since, height: HEIGHT }),
      usual !== null && svg("line", { x1: LEFT, x2: WIDTH, y1: y(usual), y2: y(usual) }),
      [...new Set([low, high])].map((level) =>
        svg("text", { x: LEFT - 8, y: y(level) + 4 }, short(level)),
      ),
      values.map((value, n) => svg("circle", { cx: x(n), cy: y(value), r: 1.6 })),
      svg("polyline", { points: points.join(" ") }),
    ),
    h("figcaption.quiet", legend.filter(Boolean).join(" · ")),
  );
}
