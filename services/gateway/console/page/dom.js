// Elements are made here and nowhere else, and strings only ever become text nodes.

const SVG = "http://www.w3.org/2000/svg";
// Control characters and bidirectional overrides could make text read as what it is not.
const UNSAFE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;

const visible = (text) =>
  String(text).replace(UNSAFE, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);

const absent = (value) => value === null || value === undefined || value === false;

/** Replace an element's children. Lists are flattened, and null and false are left out. */
export function fill(element, ...children) {
  const present = children.flat(Infinity).filter((child) => !absent(child));
  element.replaceChildren(...present.map((c) => (c instanceof Node ? c : visible(c))));
  return element;
}

function build(element, classes, [first, ...rest]) {
  const described = first?.constructor === Object;
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(described ? first : {})) {
    if (absent(value)) continue;
    if (name === "class") element.classList.add(...value.split(" ").filter(Boolean));
    else if (name === "vars") setVars(element, value);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, described ? rest : [first, rest]);
}

/** `h("a.quiet", {href}, "text")`. The attributes are optional; `vars` sets CSS variables. */
export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, parts);
}

export function svg(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS(SVG, tag), classes, parts);
}

export function setVars(element, vars) {
  for (const [name, value] of Object.entries(vars)) element.style.setProperty(`--${name}`, value);
}

const drawnFrom = new WeakMap();

/** Show a list that changes. An unchanged item keeps its element, and so its focus and typing. */
export function sync(parent, items, keyOf, draw) {
  const old = new Map([...parent.children].map((child) => [drawnFrom.get(child)?.key, child]));
  const focused = [...parent.children].find((child) => child.contains(document.activeElement));
  const wanted = items.map((item) => {
    const [key, json] = [keyOf(item), JSON.stringify(item)];
    if (drawnFrom.get(old.get(key))?.json === json) return old.get(key);
    const element = draw(item);
    drawnFrom.set(element, { key, json });
    return element;
  });
  const kept = new Set(wanted);
  for (const child of [...parent.children]) if (!kept.has(child)) child.remove();
  wanted.forEach((element, n) => {
    if (parent.children[n] !== element) parent.insertBefore(element, parent.children[n] ?? null);
  });
  if (focused && !kept.has(focused)) {
    const heir = wanted.find((each) => drawnFrom.get(each).key === drawnFrom.get(focused)?.key);
    heir?.querySelector("[data-row]")?.focus({ preventScroll: true });
  }
}

/** Redraw a part of the page only if what it shows has changed. */
export const redraw = (parent, value, draw) => sync(parent, [value], () => "", draw);
