// Approvals and doubts that wait for a person.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { empty, live } from "./parts.js";
import { questionList } from "./question.js";

export function inboxPage({ session, signal }) {
  const [list, rest] = [questionList(session), h("p.quiet")];
  const whole = h("div.stack", list.element, rest);
  const mine = (question) => question.who.includes(session.person);

  async function look() {
    const { questions, more } = await get("questions", {}, signal);
    list.show(questions.toSorted((a, b) => mine(b) - mine(a)));
    fill(rest, more && "These are the oldest. More will show as they are answered.");
    return list.element.hasChildNodes()
      ? whole
      : empty("Nothing waits for a person", "Approvals, and effects in doubt, show here.");
  }
  return h("div.page.narrow", h("h1", "Inbox"), live(signal, look));
}
