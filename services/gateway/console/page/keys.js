// The keyboard's shortcuts. None of them answers anything.

import { h } from "./dom.js";
import { facts } from "./parts.js";
import { link } from "./route.js";

const GO = { t: "tasks", i: "inbox", a: "agents", l: "alerts" };
const HELP = [
  [["/"], "Search, or filter"],
  [["j", "k"], "Next and previous row. The arrows work too."],
  [["Enter"], "Open the task, or follow a message to its cause"],
  [["1", "…", "7"], "A task's tabs"],
  ...Object.entries(GO).map(([key, section]) => [["g", key], `Go to the ${section}`]),
  [["Esc"], "Leave a field"],
  [["?"], "This list"],
];

export const helpDialog = () =>
  h(
    "dialog.card.padded",
    { "aria-label": "Keys" },
    h("h2", "Keys"),
    facts(HELP.map(([keys, does]) => [keys.map((key) => h("kbd", key)), does])),
    h("form", { method: "dialog" }, h("button", "Close")),
  );

function step(by) {
  const rows = [...document.querySelectorAll("main [data-row]")];
  const at = rows.findIndex((row) => row.contains(document.activeElement));
  rows[Math.max(0, Math.min(rows.length - 1, at + by))]?.focus();
}

export function listenForKeys() {
  let last;
  addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
    if (target.matches("input:not([type=checkbox]), textarea, select")) {
      if (key !== "Escape") return;
      event.preventDefault();
      return document.querySelector("main").focus();
    }
    const [going, onRow] = [last === "g", target.matches("[data-row]")];
    last = key;
    if (going && key in GO) location.hash = link([GO[key]]);
    else if (key === "/") document.querySelector("main [type=search]")?.select();
    else if (key === "?") document.querySelector("dialog")?.showModal();
    else if (key === "j" || (onRow && key === "ArrowDown")) step(1);
    else if (key === "k" || (onRow && key === "ArrowUp")) step(-1);
    else if (/^[1-9]$/.test(key)) document.querySelectorAll("[role=tab]")[key - 1]?.click();
    else return;
    event.preventDefault();
  });
}
