// Owners and their agents, with the standing that the monitor has signed.

import { get } from "./api.js";
import { h, sync } from "./dom.js";
import { count, moment, number, percent } from "./format.js";
import { empty, figure, live, meter, pill, searchLink, table } from "./parts.js";

const HEADINGS = ["Agent", "State", "Started", "Skill", ">Done", ">Failed", "Standing"];

function standing({ successes, failures }) {
  const share = successes / (successes + failures);
  return [
    figure(number(successes)),
    figure(number(failures)),
    h(
      "td.unbroken",
      Number.isNaN(share)
        ? h("span.quiet", "no work yet")
        : [meter(share, share < 0.5 ? "bad" : share < 0.9 ? "warn" : "good"), percent(share)],
    ),
  ];
}

function agentRows(agent) {
  const skills = agent.skills.length ? agent.skills : [{ name: "", successes: 0, failures: 0 }];
  const rowspan = skills.length;
  const who = [
    h("td", { rowspan }, searchLink("agent", agent.name, { "data-row": true })),
    h("td", { rowspan }, pill(agent.state)),
    h("td.quiet.unbroken", { rowspan }, agent.since ? moment(agent.since) : null),
  ];
  return skills.map((skill, n) =>
    h("tr", n === 0 && who, h("td.mono.cut", skill.name), standing(skill)),
  );
}

function ownerRows(owner) {
  const skills = owner.agents.flatMap((agent) => agent.skills);
  const total = (key) => skills.reduce((sum, skill) => sum + skill[key], 0);
  const size = `${count(owner.agents.length, "agent")}, in ${count(owner.tasks, "task")}`;
  return h(
    "tbody",
    h(
      "tr.group",
      h(
        "th",
        { colspan: 4, scope: "rowgroup" },
        searchLink("owner", owner.name),
        h("span.quiet", size),
      ),
      standing({ successes: total("successes"), failures: total("failures") }),
    ),
    owner.agents.map(agentRows),
  );
}

export function agentsPage({ signal }) {
  const card = table(HEADINGS, null);
  const [grid, head] = [card.querySelector("table"), card.querySelector("thead")];
  async function look() {
    const owners = await get("owners", {}, signal);
    sync(
      grid,
      [null, ...owners],
      (owner) => owner?.name,
      (owner) => (owner ? ownerRows(owner) : head),
    );
    return owners.length
      ? card
      : empty("No agents", "List them under `agents` in `folkmoot.yaml`.");
  }
  return h(
    "div.page",
    h("h1", "Agents"),
    h(
      "p.quiet",
      "By owner. Standing counts work done for callers, not what agents ask of each other.",
    ),
    live(signal, look),
  );
}
