// An approval or a doubt, and the form that answers it.

import { post } from "./api.js";
import { fill, h } from "./dom.js";
import { either, moment } from "./format.js";
import { jsonView } from "./json.js";
import { pill, prose, taskLink, trouble } from "./parts.js";

const WORDS = {
  approval: {
    asks: "May this go ahead?",
    field: "note",
    label: "Note for the record (optional)",
    yes: { button: "Approve", done: "Approved" },
    no: { button: "Reject", done: "Rejected" },
  },
  doubt: {
    asks: "Did this effect happen?",
    field: "result",
    label: "If it did, its result as JSON",
    hint: "Its agent cannot tell. Look before you answer: if you say no, it is caused again.",
    yes: { button: "It happened", done: "Settled as happened" },
    no: { button: "It did not happen", done: "Settled as not happened" },
  },
};

function answerForm({ task, kind, step }, onAnswered) {
  const words = WORDS[kind];
  const field = h("input.grows", { "aria-label": words.label, placeholder: words.label });
  const yes = h("button.primary", { onclick: () => answer(true) }, words.yes.button);
  const no = h("button.danger", { onclick: () => answer(false) }, words.no.button);
  const [controls, notice] = [h("fieldset.tools", field, yes, no), h("div")];

  async function answer(yes) {
    controls.disabled = true;
    try {
      await post("answers", { task, kind, step, yes, [words.field]: field.value });
      onAnswered((yes ? words.yes : words.no).done);
    } catch (problem) {
      controls.disabled = false;
      fill(notice, trouble(problem));
      field.focus();
    }
  }
  return [controls, notice];
}

function card(question, foot) {
  const { kind, task, name, step, by, asked, until } = question;
  const { asks, hint } = WORDS[kind];
  return h(
    "article.card.padded.question",
    { tabindex: -1, "data-row": true, "aria-label": `${kind} in ${task}` },
    h("div.tools", pill(kind, "warn"), h("h2.grows", asks), taskLink(task)),
    h(
      "p.quiet.said",
      [`${name}, at `, h("code", step), ` · asked by ${by}, ${moment(asked)}`],
      until ? ` · open until ${moment(until)}` : null,
    ),
    jsonView(question.about),
    hint && h("p.quiet", hint),
    foot,
  );
}

/** A card that closes keeps its place, or a click that was meant for it would answer the next. */
export function questionList({ person }) {
  const [element, cards] = [h("div.stack"), new Map()];

  function add(question) {
    const { id, who } = question;
    const own = { foot: h("div.foot", { "aria-live": "polite" }), open: true };
    function onAnswered(how) {
      close(own, `${how}, and signed by ${person}.`, "good");
      own.foot.parentNode.focus();
    }
    const how = `This is for ${either(who)} to answer: \`folkmoot console --as ${who[0]}\``;
    fill(
      own.foot,
      who.includes(person) ? answerForm(question, onAnswered) : h("p.quiet", prose(how)),
    );
    element.append(card(question, own.foot));
    cards.set(id, own);
  }

  function close(own, why, tone) {
    own.open = false;
    fill(own.foot, h("p.notice", { class: tone }, why));
  }

  function show(questions) {
    const open = new Set(questions.map((question) => question.id));
    for (const [id, own] of cards) {
      if (own.open && !open.has(id)) close(own, "This was answered, or withdrawn.", "faint");
    }
    questions.filter((question) => !cards.has(question.id)).forEach(add);
  }
  return { element, show };
}
