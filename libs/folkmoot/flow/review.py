"""Every mistake that can be found in a configuration, given what its agents offer.

`checks` finds those that stop a stack from starting. The rest would only fail a task.
"""

import difflib
from collections.abc import Collection, Iterator, Mapping, Sequence

from folkmoot.flow.checks import flow_mistakes, placed_steps, skill_mistakes
from folkmoot.flow.dataflow import Contract, Dataflow
from folkmoot.flow.document import Document, Mistake, Place
from folkmoot.flow.fields import suggest
from folkmoot.flow.sittings import sitting_mistakes
from folkmoot.flow.steps.ask import Ask
from folkmoot.flow.steps.auto import Auto
from folkmoot.flow.steps.decision import Decision
from folkmoot.flow.steps.loop import Loop
from folkmoot.flow.steps.parallel import Parallel
from folkmoot.flow.steps.pattern import Pattern
from folkmoot.flow.steps.plan import Plan
from folkmoot.flow.steps.planning.menu import NAME_THEM, UNNAMED
from folkmoot.flow.steps.sequence import InOrder
from folkmoot.flow.steps.step import Step
from folkmoot.identity.trust import covers
from folkmoot.wire.subjects import CALLERS, MEMORY

Contracts = Mapping[str, Mapping[str, Contract]]
"""By agent and skill. An agent that could not be loaded is absent."""


def review(document: Document, contracts: Contracts, tokens: Collection[str] = ()) -> list[Mistake]:
    """`tokens` names the gateway's callers."""
    effects = {name for each in contracts.values() for name in each if each[name].effects}
    return [
        *flow_mistakes(document),
        *skill_mistakes(document, contracts),
        *Dataflow(document, contracts).mistakes(),
        *_votes_on_effects(document, effects),
        *_repeated_effects(document, effects),
        *_unnamed_skills(document),
        *_unknown_callers(document, contracts, tokens),
        *_unknown_payers(document),
        *_unknown_skills_in_policies(document, contracts),
        *_cycles(document),
        *sitting_mistakes(document, contracts),
    ]


def _votes_on_effects(document: Document, effects: set[str]) -> Iterator[Mistake]:
    for name, flow in document.config.flows.items():
        for step, place, _ in placed_steps(name, flow):
            if isinstance(step, Decision) and step.skill in effects:
                what = f"{step.skill} has effects, which every voter would cause"
                yield document.mistake((*place, step.kind), what, "Use `ask`.")


def _repeated_effects(document: Document, effects: set[str]) -> Iterator[Mistake]:
    """A pattern asks for its answer several times, and keeps one."""
    for name, flow in document.config.flows.items():
        for step, place, _ in placed_steps(name, flow):
            blocks = step.inner() if isinstance(step, Pattern) else ()
            roles = (role for block in blocks if block.key == step.kind for role in block.steps)
            asked = {t.rpartition(".")[2] for r in roles for s in r.walk() for t in s.needs()}
            for skill in sorted(asked & effects):
                what = f"{skill} has effects, which every answer would cause"
                yield document.mistake((*place, step.kind), what, "Ask it in a later step.")


def _unnamed_skills(document: Document) -> Iterator[Mistake]:
    triggered = {each.flow for each in document.config.triggers if not each.cron}
    for name, flow in document.config.flows.items():
        for step, place, _ in placed_steps(name, flow) if name in triggered else ():
            if isinstance(step, Plan | Auto) and not step.skills:
                yield document.mistake((*place, step.kind), UNNAMED, NAME_THEM)


def _unknown_skills_in_policies(document: Document, contracts: Contracts) -> Iterator[Mistake]:
    config = document.config
    if config.teams or not document.names("agents") <= contracts.keys():
        return
    known = {*document.names("flows"), *(skill for each in contracts.values() for skill in each)}
    for n, policy in enumerate(config.policies):
        for skill in sorted(set(policy.skills or ()) - known):
            what = f"there is no flow or skill {skill!r}"
            yield document.mistake(("policies", n, "skills"), what, suggest(skill, known))


def _unknown_callers(
    document: Document, contracts: Contracts, tokens: Collection[str]
) -> Iterator[Mistake]:
    config = document.config
    if document.names("agents") != config.agents.keys():
        return
    owners = (agent.owner for agent in config.agents.values())
    guests = [name for team in config.teams.values() for name in team.agents]
    known = {*CALLERS, *tokens, *owners, *config.owners, *config.agents, *document.names("flows")}

    def unknown(place: Place, callers: Sequence[str] | None) -> Iterator[Mistake]:
        for n, caller in enumerate(callers or ()):
            # A flow may be for a gateway token that is yet to be made, so only a slip counts.
            sure = place[0] == "agents" or difflib.get_close_matches(caller, known, cutoff=0.75)
            if caller not in known and sure and not covers(guests, caller):
                what = f"there is no agent, owner, flow or token {caller!r}"
                yield document.mistake((*place, n), what, suggest(caller, known))

    for name, flow in config.flows.items():
        yield from unknown(("flows", name, "callers"), flow.callers)
    for scope, rule in config.memory.access.items() if config.memory else ():
        for right, names in ("read", rule.read), ("write", rule.write):
            plain = ["*" if name.endswith("*") else name for name in names]
            yield from unknown(("memory", "access", scope, right), plain)
    for n, trigger in enumerate(config.triggers):
        yield from unknown(("triggers", n, "callers"), trigger.callers)
    for name, agent in config.agents.items():
        place = ("agents", name, "callers")
        if not isinstance(agent.callers, dict):
            yield from unknown(place, agent.callers)
            continue
        for skill, callers in agent.callers.items():
            if name in contracts and skill not in contracts[name]:
                what = f"{name} does not offer {skill!r}"
                yield document.mistake((*place, skill), what, suggest(skill, contracts[name]))
            yield from unknown((*place, skill), callers)


def _unknown_payers(document: Document) -> Iterator[Mistake]:
    config = document.config
    if document.names("agents") != config.agents.keys():
        return
    payers = {*(a.owner for a in config.agents.values()), *config.owners, *document.names("flows")}
    for name in config.memory.quotas if config.memory else ():
        # A team that is yet to join need not be under `owners`.
        if name not in payers and (
            name in config.agents or difflib.get_close_matches(name, payers, cutoff=0.75)
        ):
            what = f"a quota is for an owner or a flow, and there is none called {name!r}"
            yield document.mistake(("memory", "quotas", name), what, suggest(name, payers))


def _cycles(document: Document) -> Iterator[Mistake]:
    asks = {
        name: dict(_certain_asks(flow.steps, ("flows", name, "steps")))
        for name, flow in document.config.flows.items()
    }
    seen: set[str] = set()

    def visit(trail: list[str]) -> Iterator[Mistake]:
        seen.add(trail[-1])
        for target, place in asks[trail[-1]].items():
            if target in trail:
                cycle = " → ".join([*trail[trail.index(target) :], target])
                what = f"these flows ask each other without end: {cycle}"
                yield document.mistake(place, what, "Give one of the steps an `if`.")
            elif target in asks and target not in seen:
                yield from visit([*trail, target])

    for name in asks:
        if name not in seen:
            yield from visit([name])


def _certain_asks(steps: Sequence[Step], outer: Place) -> Iterator[tuple[str, Place]]:
    """What is asked for, and must succeed, whatever the input."""
    for n, step in enumerate(steps):
        if step.if_ is not True or step.catch:
            continue
        match step:
            case Ask() if not step.ask.startswith(f"{MEMORY}."):
                yield step.ask.rpartition(".")[2], (*outer, n, step.kind)
            case InOrder() | Loop() | Parallel(over=None, need="all"):
                inner = [each for block in step.inner() for each in block.steps]
                yield from _certain_asks(inner, (*outer, n, step.kind))
