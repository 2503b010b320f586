// Small things that every page shows alike.

import { poll } from "./api.js";
import { fill, h, redraw } from "./dom.js";
import { link } from "./route.js";

const TONES = new Map(
  Object.entries({
    good: ["done", "verified", "alive"],
    bad: ["failed", "invalid", "silent", "quarantined"],
    warn: ["waiting", "in_doubt", "parked", "incomplete", "unheard"],
    busy: ["running", "queued", "redacted"],
  }).flatMap(([tone, words]) => words.map((word) => [word, tone])),
);

export const toneOf = (word) => TONES.get(word);

export const pill = (word, tone = toneOf(word)) =>
  h("span.pill", { class: tone }, word.replaceAll("_", " "));

export const signed = () =>
  h("span.origin", { title: "From signed messages and journals" }, "✓ signed");

export const unsigned = () =>
  h("span.origin.unsigned", { title: "Nobody signed this, and it changes no verdict" }, "unsigned");

export const taskLink = (task, attributes = {}) =>
  h("a.mono", { href: link(["tasks", task]), ...attributes }, task);

export const searchLink = (field, value, attributes = {}) =>
  h("a", { href: link(["tasks"], { q: `${field}:${value}` }), ...attributes }, value);

/** Our own sentences, in which `commands` are set as code. */
export const prose = (text) => text.split("`").map((part, n) => (n % 2 ? h("code", part) : part));

export const empty = (title, hint = "") => h("div.empty", h("h2", title), h("p", prose(hint)));

export const loading = (what = "Loading") =>
  h("div.empty", { role: "status" }, h("span.spinner"), h("p", `${what}…`));

export const trouble = (problem) =>
  h(
    "p.notice.bad",
    { role: "alert" },
    prose(problem.message.replace(/^./, (c) => c.toUpperCase())),
  );

/** A definition list. Pairs with no value are left out. */
export const facts = (pairs, kind = "") =>
  h(
    "dl.facts",
    { class: kind },
    pairs
      .filter(([, value]) => value || value === 0)
      .map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );

/** A heading that begins with `>` is of a column of numbers. */
export function table(headings, body) {
  const heading = (text) =>
    h("th", { scope: "col", class: text.startsWith(">") && "number" }, text.replace(">", ""));
  return h("div.card.scrolls", h("table", h("thead", h("tr", headings.map(heading))), body));
}

export const figure = (text) => h("td.number", text);

export const meter = (share, tone = null) =>
  h("span.meter", { class: tone, vars: { share: Math.min(1, Math.abs(share) || 0) } });

/** A part of a page that `look` keeps up to date. In an outage, what it last showed stays. */
export function live(signal, look, { pause = () => 1500, first = loading() } = {}) {
  const [notice, body] = [h("div"), h("div.live", first)];
  const show = (element) => element.parentNode === body || fill(body, element);
  const tell = (problem) => {
    redraw(notice, problem?.message ?? "", () => (problem ? trouble(problem) : h("div")));
    if (problem) body.querySelector(":scope > [role=status]")?.remove();
  };
  poll(signal, pause, async () => show(await look()), tell);
  return [notice, body];
}
