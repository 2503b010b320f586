// Whether the record proves the task, check by check.

import { h } from "./dom.js";
import { count, number } from "./format.js";
import { facts, pill, prose, signed, toneOf, unsigned } from "./parts.js";

const MEANINGS = {
  verified: "The record is whole, and every decision follows from its inputs.",
  redacted: "The record is whole, but content was erased under a signed receipt.",
  incomplete: "Nothing in the record is wrong, but something that it needs is not there.",
  invalid: "The record contradicts itself, or a signature.",
};
const MARKS = { passed: ["✓", "good"], failed: ["✕", "bad"], skipped: ["–", "faint"] };

const section = (title, origin, ...body) =>
  h("section.card.padded", h("div.tools", h("h2.grows", title), origin), body);

function check([name, result], sentences) {
  const [mark, tone] = MARKS[result];
  return h(
    "li",
    { class: tone },
    h("b", { role: "img", "aria-label": result }, mark),
    sentences[name],
    result === "skipped" && " (not checked here)",
  );
}

function answer({ person, kind, step, yes, note }) {
  const said = yes === null ? pill("erased") : pill(yes ? "yes" : "no", yes ? "good" : "bad");
  return h(
    "p.said",
    said,
    " ",
    h("b", person),
    ` answered the ${kind} at `,
    h("code", step),
    note && `: ${note}`,
  );
}

const refusal = ({ kind, agent, reason }) =>
  h("p.said", pill(kind, "bad"), " published by ", h("b", agent), `: ${reason}`);

export function verdictTab({ verdict, checks, account }) {
  const { approvals = [] } = account?.graph ?? {};
  const { refusals = [], trace } = account ?? {};
  const proof = section(
    pill(verdict.verdict),
    verdict.reason ? null : signed(),
    h("p", MEANINGS[verdict.verdict]),
    verdict.reason &&
      h(
        "p.notice",
        { class: toneOf(verdict.verdict) },
        h("b", verdict.place),
        `: ${verdict.reason}`,
      ),
    h(
      "ol.checks",
      Object.entries(verdict.checks).map((each) => check(each, checks)),
    ),
    facts(
      [
        ["Journal entries", verdict.entries ? number(verdict.entries) : null],
        ["Erased", verdict.erased ? number(verdict.erased) : null],
        ["Log size", verdict.log_size ? number(verdict.log_size) : null],
        ["Signed two answers", verdict.equivocators.join(", ")],
      ],
      "inline",
    ),
    h(
      "p.quiet",
      prose(
        "This is the gateway's word. To check it elsewhere, `folkmoot export` the task, and `folkmoot verify` the file.",
      ),
    ),
  );
  const rest = [
    approvals.length > 0 && section("People's answers", signed(), approvals.map(answer)),
    refusals.length > 0 &&
      section("Refused messages that name this task", null, refusals.map(refusal)),
    trace &&
      section(
        "Trace",
        unsigned(),
        facts([
          ["Id", h("span.mono", trace.id)],
          ["Shape", `${trace.connected ? "connected" : "partial"}, ${count(trace.spans, "span")}`],
          ["Processes", trace.processes],
        ]),
        h("p.quiet", "Spans add timing. Losing them changes no verdict."),
      ),
  ];
  return { element: h("div.pairs", proof, h("div.stack", rest)) };
}
