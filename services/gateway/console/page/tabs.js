// Tabs whose choice is kept in the address.

import { fill, h } from "./dom.js";
import { note } from "./route.js";

/** `open(name, signal)` gives `{element, update}`. Without `update` or data, it is drawn afresh. */
export function tabs(names, first, path, open, signal) {
  const panel = h("div.panel", { role: "tabpanel" });
  let [current, view, showing] = [names.includes(first) ? first : names[0]];

  const buttons = names.map((name) =>
    h(
      "button",
      { role: "tab", onclick: () => pick(name) },
      name.replace(/^./, (c) => c.toUpperCase()),
    ),
  );
  function draw() {
    showing?.abort();
    showing = new AbortController();
    view = open(current, AbortSignal.any([signal, showing.signal]));
    fill(panel, view.element).ariaLabel = current;
    buttons.forEach((button, n) => {
      button.ariaSelected = names[n] === current;
      button.tabIndex = names[n] === current ? 0 : -1;
    });
  }
  function pick(name) {
    current = name;
    note({ at: null }, [...path, name]);
    draw();
    buttons[names.indexOf(name)].focus();
  }
  function onkeydown({ key }) {
    const by = { ArrowRight: 1, ArrowLeft: -1 }[key];
    if (by) pick(names.at((names.indexOf(current) + by) % names.length));
  }
  return {
    elements: [h("div.tabs", { role: "tablist", onkeydown }, buttons), panel],
    update: (data) => (data && view?.update ? view.update(data) : draw()),
  };
}
