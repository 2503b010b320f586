// The bar above every page.

import { lastSeen } from "./alerts.js";
import { get, poll } from "./api.js";
import { fill, h } from "./dom.js";
import { moment } from "./format.js";
import { helpDialog } from "./keys.js";
import { link } from "./route.js";

const SECTIONS = { tasks: "Tasks", inbox: "Inbox", agents: "Agents", alerts: "Alerts" };
const THEMES = ["auto", "light", "dark"];
const THEME = "folkmoot.theme";

export function applyTheme() {
  return (document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? "auto");
}

function themeButton() {
  const button = h("button.plain", `Theme: ${applyTheme()}`);
  button.onclick = () => {
    localStorage.setItem(THEME, THEMES[(THEMES.indexOf(applyTheme()) + 1) % THEMES.length]);
    fill(button, `Theme: ${applyTheme()}`);
  };
  return button;
}

export function shell(session, signal, signOut) {
  const badges = { inbox: h("span.badge"), alerts: h("span.badge.bad") };
  const links = Object.entries(SECTIONS).map(([section, name]) =>
    h("a", { href: link([section]), "data-section": section }, name, badges[section]),
  );
  async function recount() {
    for (const [section, n] of Object.entries(await get("counts", { seen: lastSeen() }, signal))) {
      fill(badges[section], n > 99 ? "99+" : n || null);
    }
  }
  poll(
    signal,
    () => 3000,
    recount,
    () => {},
  ); // The page below says what is wrong.

  const [main, help] = [h("main", { tabindex: -1 }), helpDialog()];
  const expiry = session.expires && `The token expires ${moment(session.expires)}`;
  const bar = h(
    "header.bar",
    h("a.brand", { href: link(["tasks"]) }, h("img", { src: "icon.svg", alt: "" }), "Folkmoot"),
    h("span.quiet.project", session.project),
    h("nav", { "aria-label": "Sections" }, links),
    h("span.quiet.who", { title: expiry }, session.person ? `as ${session.person}` : "read only"),
    themeButton(),
    h("button.plain", { onclick: () => help.showModal() }, "Keys"),
    h("button.plain", { onclick: signOut }, "Sign out"),
  );
  function show(section, page) {
    for (const each of links) each.ariaCurrent = each.dataset.section === section ? "page" : null;
    fill(main, page).focus();
    main.scrollTop = 0;
  }
  return { elements: [bar, main, help], show };
}
