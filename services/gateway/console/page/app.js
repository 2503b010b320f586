// Signs in, and shows the page that the address names.

import { agentsPage } from "./agents.js";
import { alertsPage } from "./alerts.js";
import { get } from "./api.js";
import { fill } from "./dom.js";
import { inboxPage } from "./inbox.js";
import { listenForKeys } from "./keys.js";
import { empty, loading } from "./parts.js";
import { here } from "./route.js";
import { applyTheme, shell } from "./shell.js";
import { signInPage } from "./signin.js";
import { taskPage } from "./task.js";
import { tasksPage } from "./tasks.js";
import { forget, shareAmongTabs, takeFromAddress, token } from "./token.js";

const PAGES = new Map(
  Object.entries({ tasks: tasksPage, inbox: inboxPage, agents: agentsPage, alerts: alertsPage }),
);
const lostPage = () => empty("There is no such page", "Press `g` and then `t` for the tasks.");

let signedIn = new AbortController();

function leave(problem = null) {
  signedIn.abort();
  if (!problem || [401, 403].includes(problem.status)) forget();
  document.title = "Folkmoot";
  fill(document.body, signInPage(problem, start));
}

async function start() {
  signedIn.abort();
  const { signal } = (signedIn = new AbortController());
  if (!token()) return leave();
  fill(document.body, loading());
  let session;
  try {
    session = await get("session", {}, signal);
  } catch (problem) {
    return signal.aborted || leave(problem);
  }
  const frame = shell(session, signal, () => leave());
  fill(document.body, frame.elements);

  let visit;
  function go() {
    visit?.abort();
    visit = new AbortController();
    const { path, params } = here();
    const [section, task] = [path[0] || "tasks", path[1]];
    const page = section === "tasks" && task ? taskPage : (PAGES.get(section) ?? lostPage);
    const open = AbortSignal.any([signal, visit.signal]);
    document.title = `${task || section} · ${session.project} · Folkmoot`;
    frame.show(section, page({ path, params, session, signal: open }));
  }
  addEventListener("hashchange", go, { signal });
  go();
}

addEventListener("hashchange", () => takeFromAddress() && start());
addEventListener("refused", ({ detail }) => leave(detail));
applyTheme();
listenForKeys();
takeFromAddress();
shareAmongTabs(start);
start();
