// A list of any length, of which only the rows in view are drawn. One row can be chosen.

import { fill, h, setVars } from "./dom.js";

const MARGIN_ROWS = 8;

export function rowList({ label, height, head, draw, onChoose, onEnter, signal }) {
  const sheet = h("div.sheet");
  const element = h(
    "div.rows",
    {
      role: "listbox",
      tabindex: 0,
      "aria-label": label,
      "data-row": true,
      vars: { height: `${height}px` },
    },
    head,
    sheet,
  );
  let [items, chosen] = [[], null];
  const inView = () => Math.max(1, Math.floor((element.clientHeight - head.offsetHeight) / height));
  const place = () => items.findIndex((item) => item.id === chosen);

  function paint() {
    const first = Math.max(0, Math.floor(element.scrollTop / height) - MARGIN_ROWS);
    const rows = items.slice(first, first + inView() + 2 * MARGIN_ROWS).map((item, n) => {
      const attributes = {
        id: `row-${first + n}`,
        role: "option",
        "aria-selected": String(item.id === chosen),
        "aria-posinset": first + n + 1,
        "aria-setsize": items.length,
        vars: { index: first + n },
        onclick: () => choose(item.id),
      };
      return h("div.row", attributes, draw(item));
    });
    fill(sheet, rows);
    element.setAttribute("aria-activedescendant", place() < 0 ? "" : `row-${place()}`);
  }

  function choose(id) {
    chosen = id;
    const at = place();
    if (at < 0) return;
    const [top, room] = [at * height, (inView() - 1) * height];
    const far = Math.abs(top - element.scrollTop - room / 2) > room;
    element.scrollTop = far
      ? top - room / 2
      : Math.max(top - room, Math.min(top, element.scrollTop));
    onChoose(items[at], element);
    paint();
  }

  element.onkeydown = (event) => {
    if (event.target !== element || event.ctrlKey || event.metaKey || event.altKey) return;
    const [page, all] = [inView(), items.length];
    const moves = {
      ArrowDown: 1,
      j: 1,
      ArrowUp: -1,
      k: -1,
      PageDown: page,
      PageUp: -page,
      End: all,
      Home: -all,
    };
    if (event.key in moves)
      choose(items[Math.max(0, Math.min(all - 1, place() + moves[event.key]))]?.id);
    else if (event.key === "Enter" && place() >= 0) onEnter(items[place()]);
    else return;
    event.preventDefault();
  };
  element.onscroll = paint;
  const resizing = new ResizeObserver(paint);
  resizing.observe(element);
  signal.addEventListener("abort", () => resizing.disconnect());

  function show(wanted) {
    items = wanted;
    setVars(sheet, { count: items.length });
    paint();
  }
  return { element, show, choose };
}
