// What the coordinator found as it went, and what callers have since said of the outcome.

import { h } from "./dom.js";
import { duration, moment, number } from "./format.js";
import { jsonView } from "./json.js";
import { empty, figure, pill, signed, table } from "./parts.js";

const MOST_SHOWN = 1000;
const DOUBTS = new Set(
  "abstention contradiction dissent fallback flip plan_failed rollback unbriefed".split(" "),
);

const minuteRow = ({ at_ms, kind, agent, step, says, facts }) =>
  h(
    "tr",
    figure(duration(at_ms)),
    h("td", pill(kind, DOUBTS.has(kind) ? "warn" : "faint")),
    h("td.wide", facts ? h("details", h("summary", says), jsonView(facts)) : says),
    h("td.cut", { title: `${step}, noted by ${agent}` }, h("code", step)),
  );

const feedbackRow = ({ revision, at, by, score, expected, note }) =>
  h(
    "tr",
    figure(number(revision)),
    h("td.unbroken", moment(at)),
    h("td.unbroken", by),
    figure(number(score)),
    h("td.wide", note, expected && jsonView(expected)),
  );

export function minutesTab({ account: { minutes, feedback } }) {
  if (!minutes.length && !feedback.length)
    return {
      element: empty("Nothing was noted", "Patterns, plans and `folkmoot feedback` are noted here."),
    };
  const more = minutes.length - MOST_SHOWN;
  const rows = minutes.slice(0, MOST_SHOWN).map(minuteRow);
  return {
    element: [
      h("div.tools", h("p.quiet.grows", "Choose a finding for its fields."), signed()),
      rows.length > 0 && table([">At", "Kind", "Finding", "Step"], h("tbody", rows)),
      more > 0 && h("p.quiet", `And ${number(more)} more: `, h("code", "folkmoot explain")),
      feedback.length > 0 &&
        table(
          [">Feedback", "Given", "By", ">Score", "Note, and what was expected"],
          h("tbody", feedback.map(feedbackRow)),
        ),
    ],
  };
}
