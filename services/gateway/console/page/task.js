// One task: how it stands, and a tab for each question about it.

import { get } from "./api.js";
import { blameTab } from "./blame.js";
import { costsTab } from "./costs.js";
import { h, redraw } from "./dom.js";
import { duration, moment, money, number } from "./format.js";
import { graphTab } from "./graph.js";
import { jsonView } from "./json.js";
import { minutesTab } from "./minutes.js";
import { empty, facts, live, pill, searchLink } from "./parts.js";
import { questionList } from "./question.js";
import { link } from "./route.js";
import { sequenceTab } from "./sequence.js";
import { tabs } from "./tabs.js";
import { verdictTab } from "./verdict.js";
import { waterfallTab } from "./waterfall.js";

const TABS = {
  sequence: sequenceTab,
  waterfall: waterfallTab,
  graph: graphTab,
  costs: costsTab,
  blame: blameTab,
  verdict: verdictTab,
  minutes: minutesTab,
};

function heading({ summary, verdict, variant }) {
  const { task, name, state, caller, began, ended, tokens, micros } = summary;
  return h(
    "div.heading",
    h(
      "div.tools",
      h("h1", searchLink("flow", name), h("span.quiet", " / "), h("span.mono", task)),
      pill(state),
      ended && h("a", { href: link(["tasks", task, "verdict"]) }, pill(verdict.verdict)),
    ),
    facts(
      [
        ["Caller", caller],
        ["Evaluation", variant],
        ["Began", moment(began)],
        ["Took", ended && duration(ended - began)],
        ["Tokens", tokens ? number(tokens) : null],
        ["Cost", micros ? money(micros / 1e6) : null],
      ],
      "inline",
    ),
  );
}

function inAndOut({ erased_at, input, output, error }) {
  if (erased_at) return h("p.notice.busy", `Its content was erased on ${moment(erased_at)}.`);
  if (!input) return h("div");
  const side = (title, body) => h("section.card", h("h2", title), body);
  return h(
    "div.sides",
    side("Input", jsonView(input)),
    error && side("Error", h("pre.json.error", { tabindex: 0 }, error)),
    output && side("Output", jsonView(output)),
  );
}

const unreadable = ({ verdict }) => ({
  element: empty(
    `This record is ${verdict.verdict}`,
    "Nothing is drawn from it. Its verdict says why.",
  ),
});

export function taskPage({ path: [, id, tab], session, signal }) {
  const [top, ends, questions] = [h("div"), h("div"), questionList(session)];
  let task;

  function open(name, until) {
    return task.account || name === "verdict" ? TABS[name](task, until) : unreadable(task);
  }
  const views = tabs(Object.keys(TABS), tab, ["tasks", id], open, signal);
  const page = h("div.task", top, questions.element, ends, views.elements);

  async function look() {
    const [fresh, asked] = await Promise.all([
      get("task", { task: id, known: task?.stamp }, signal),
      get("questions", { task: id }, signal),
    ]);
    questions.show(asked.questions);
    if (fresh) {
      task = fresh;
      const { erased_at, input, output, error, variant } = task.account ?? {};
      redraw(top, { summary: task.summary, verdict: task.verdict, variant }, heading);
      redraw(ends, { erased_at, input, output, error }, inAndOut);
      views.update(task.account && task);
    }
    return page;
  }
  // Even an ended task changes, when late spans come or it is erased.
  const pause = () =>
    task?.summary.ended && task.account?.trace.connected && task.verdict.trace ? 5000 : 1000;
  return h("div.page.full", live(signal, look, { pause }));
}
