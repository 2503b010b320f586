"""Mistakes that stop a stack from starting: names that mean nothing, and text that is no CEL."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from folkmoot.flow.document import Document, Mistake, Place
from folkmoot.flow.engine import Flow
from folkmoot.flow.expressions import expressions_in
from folkmoot.flow.fields import suggest
from folkmoot.flow.schema import fault_in
from folkmoot.flow.skills import SkillSpec
from folkmoot.flow.steps.approve import Approve
from folkmoot.flow.steps.decision import Decision
from folkmoot.flow.steps.hold import Hold
from folkmoot.flow.steps.step import Block, Step
from folkmoot.flow.steps.wait import Awaited, Wait
from folkmoot.flow.steps.wake import Wake
from folkmoot.protocols.memory import SKILLS
from folkmoot.protocols.offers import ADD_MEMORY
from folkmoot.wire.content import Json
from folkmoot.wire.errors import FolkmootError
from folkmoot.wire.subjects import COORDINATOR, GATEWAY, MEMORY

_IN_FLOW = ("input", "steps")


def check_flows(document: Document) -> None:
    for mistake in flow_mistakes(document):
        raise mistake


def check_skills(document: Document, offered: Mapping[str, Collection[str]]) -> None:
    for mistake in skill_mistakes(document, offered):
        raise mistake


def flow_mistakes(document: Document) -> Iterator[Mistake]:
    """Schemas, step ids, expressions and triggers."""
    for name, flow in document.config.flows.items():
        yield from _in_schemas(document, ("flows", name), flow)
        team = document.config.agents.get(flow.coordinator)
        excused = (
            flow.coordinator == COORDINATOR or ("agents", flow.coordinator) in document.left_out
        )
        if not (excused or (team and team.coordinator)):
            yield document.mistake(
                ("flows", name, "coordinator"),
                f"there is no coordinator {flow.coordinator!r}",
                "Add it to `agents`, with `coordinator: true`.",
            )
        ids: set[str] = set()
        for step, place, sight in placed_steps(name, flow):
            if step.id in ids:
                yield document.mistake((*place, "id"), f"another step is called {step.id!r}")
            ids.update([step.id] if step.id else [])
            yield from _in_step(document, step, place, sight)
        sight = Sight(frozenset(_IN_FLOW), frozenset(id for s in flow.steps for id in s.ids()))
        yield from _in_template(document, ("flows", name, "return"), flow.return_, sight)

    for place, skill in placed_skills(document):
        yield from _in_schemas(document, place, skill)
        for inner, template, names in skill.templates():
            yield from _in_template(document, (*place, *inner), template, Sight(frozenset(names)))

    for n, trigger in enumerate(document.config.triggers):
        if trigger.flow and trigger.flow not in document.names("flows"):
            yield document.mistake(
                ("triggers", n, "flow"),
                f"there is no flow {trigger.flow!r}",
                suggest(trigger.flow, document.config.flows),
            )
        yield from _in_template(
            document, ("triggers", n), trigger.templates(), Sight(frozenset(["event"]))
        )
    yield from _unwakeable(document)
    yield from _at_the_edge(document)


def _at_the_edge(document: Document) -> Iterator[Mistake]:
    config, flows = document.config, document.names("flows")
    inside = {*config.agents, *(agent.owner for agent in config.agents.values()), *flows}
    for name in sorted(inside & config.sources.keys()):
        what = "an agent, owner or flow has this name, and `callers` could not tell them apart"
        yield document.mistake(("sources", name), what, "Rename one.")
    for name, destination in config.destinations.items():
        for flow in sorted(set(destination.flows or ()) - flows):
            place = ("destinations", name, "flows")
            yield document.mistake(place, f"there is no flow {flow!r}", suggest(flow, flows))
    for n, trigger in enumerate(config.triggers):
        ticked = config.flows.get(trigger.flow or "") if trigger.cron else None
        if ticked and ticked.callers is not None and GATEWAY not in ticked.callers:
            what = f"the `callers` of {trigger.flow} would turn every tick away"
            yield document.mistake(("triggers", n, "flow"), what, f"Add {GATEWAY} to them.")


def _unwakeable(document: Document) -> Iterator[Mistake]:
    """Waits for an event that nothing would ever pass on."""
    config = document.config
    steps = [each for name, flow in config.flows.items() for each in placed_steps(name, flow)]
    waking = [trigger for trigger in config.triggers if trigger.wake]
    woken = {step.wake.event for step, _, _ in steps if isinstance(step, Wake)}
    for step, place, _ in () if document.left_out else steps:
        awaited = step.wait if isinstance(step, Wait) else None
        if not isinstance(awaited, Awaited) or awaited.event in woken:
            continue
        if not any(trigger.takes(awaited.event) for trigger in waking):
            yield document.mistake(
                (*place, "wait", "event"),
                f"no trigger wakes the tasks that wait for {awaited.event!r}",
                f'Add one, such as {{event: {awaited.event}, wake: "${{event.data.id}}"}}.',
            )


def skill_mistakes(document: Document, offered: Mapping[str, Collection[str]]) -> Iterator[Mistake]:
    """`offered` gives each agent's skills. One that is absent might offer anything."""
    agents, flows = document.config.agents, document.config.flows
    unknown = document.names("agents") - {*offered, *(a for a in agents if agents[a].coordinator)}
    skills = {skill for names in offered.values() for skill in names}
    direct = (f"{agent}.{skill}" for agent in offered for skill in offered[agent])
    targets = {*document.names("flows"), *skills, *direct}
    teams = document.config.teams
    owners = {agent.owner for agent in agents.values()} | teams.keys()

    def unoffered(place: Place, target: str, known: set[str]) -> Iterator[Mistake]:
        agent, _, skill = target.rpartition(".")
        if agent == MEMORY:
            yield from _of_memory(document, place, skill)
            return
        if any(team.may_offer(agent, skill) for team in teams.values()):
            return
        if target not in known and not (agent in unknown if agent else unknown):
            yield document.mistake(place, f"no agent offers {target!r}", suggest(target, known))

    for place, skill in placed_skills(document):
        for key in sorted(skill.model_fields_set & SKILLS.keys()):
            yield from _of_memory(document, (*place, key), key)
        for n, tool in enumerate(skill.tools):
            yield from unoffered((*place, "tools", n), tool, targets)
    for name, flow in flows.items():
        if name in skills:
            yield document.mistake(("flows", name), "a skill has this name too", "Rename one.")
        for step, place, _ in placed_steps(name, flow):
            known = targets if step.kind in ("ask", "auto", "plan") else skills
            for target in step.needs():
                yield from unoffered((*place, step.kind), target, known)
            for key, owner in step.owners_named() if isinstance(step, Decision) else ():
                if owner not in owners and not unknown - agents.keys():
                    yield document.mistake(
                        (*place, key), f"there is no owner {owner!r}", suggest(owner, owners)
                    )


def _of_memory(document: Document, place: Place, skill: str) -> Iterator[Mistake]:
    if document.config.memory is None and ("memory",) not in document.left_out:
        yield document.mistake(place, "this project has no memory", ADD_MEMORY)
    elif skill not in SKILLS:
        yield document.mistake(place, f"memory does not offer {skill!r}", suggest(skill, SKILLS))


@dataclass(frozen=True, slots=True)
class Sight:
    """What an expression may name."""

    variables: frozenset[str]
    steps: frozenset[str] = frozenset()

    def widened(self, variables: Iterable[str] = (), steps: Iterable[str] = ()) -> "Sight":
        return Sight(self.variables.union(variables), self.steps.union(steps))


def placed_steps(name: str, flow: Flow) -> Iterator[tuple[Step, Place, Sight]]:
    """Every step of a flow, with its place and what it can see."""
    sight = Sight(frozenset(_IN_FLOW))
    yield from _placed(Block("steps", flow.steps), ("flows", name), sight)
    sight = sight.widened(["error"], (id for step in flow.steps for id in step.ids()))
    yield from _placed(Block("finally", flow.finally_ or ()), ("flows", name), sight)


def _placed(block: Block, outer: Place, sight: Sight) -> Iterator[tuple[Step, Place, Sight]]:
    own = [id for step in block.steps for id in step.ids()] if block.repeats else []
    sight = sight.widened(block.names, own)
    for n, step in enumerate(block.steps, block.first):
        place = (*outer, block.key, n)
        yield step, place, sight
        for inner in step.blocks():
            yield from _placed(inner, place, sight.widened(steps=_before(inner, step)))
        sight = sight.widened(steps=step.ids())


def _before(block: Block, step: Step) -> list[str]:
    """A `catch` sees how far the steps inside got."""
    inside = (id for inner in step.inner() for each in inner.steps for id in each.ids())
    return list(inside) if block.key == "catch" else []


def placed_skills(document: Document) -> Iterator[tuple[Place, SkillSpec]]:
    """The skills that are written in the configuration."""
    for agent, spec in document.config.agents.items():
        for name, skill in spec.skills.items():
            yield ("agents", agent, "skills", name), skill


def _in_schemas(document: Document, place: Place, owner: Flow | SkillSpec) -> Iterator[Mistake]:
    for side, schema in (("input", owner.input), ("output", owner.output)):
        if schema is not None and (fault := fault_in(schema)):
            yield document.mistake((*place, side), fault)


def _in_step(document: Document, step: Step, place: Place, sight: Sight) -> Iterator[Mistake]:
    for template in step.templates():
        at = (*place, template.key)
        is_text = isinstance(template.value, str) and not template.value.startswith("${")
        if template.key in ("if", "until", "over") and is_text:
            what = "a list" if template.key == "over" else "a condition"
            yield document.mistake(at, f'{what} is written "${{…}}"')
        seen = sight.widened(template.names, step.ids() if template.after else ())
        yield from _in_template(document, at, template.value, seen)
    resources = document.names("resources")
    for pool in step.pools if isinstance(step, Hold) else ():
        if pool not in resources:
            remedy = suggest(pool, resources) if resources else f"Add resources: {{{pool}: 1}}."
            yield document.mistake((*place, "hold"), f"there is no resource {pool!r}", remedy)
    if isinstance(step, Approve):
        if step.escalate and not step.timeout:
            yield document.mistake(place, "`escalate` needs a `timeout` to act on")
        groups = document.names("groups")
        for group in step.groups:
            if groups and group not in groups:
                yield document.mistake(
                    place, f"there is no group {group!r}", suggest(group, groups)
                )


def _in_template(
    document: Document, place: Place, template: Json, sight: Sight
) -> Iterator[Mistake]:
    if isinstance(template, dict | list):
        for key, value in template.items() if isinstance(template, dict) else enumerate(template):
            yield from _in_template(document, (*place, key), value, sight)
        return
    try:
        expressions = expressions_in(template)
    except FolkmootError as error:
        yield document.mistake(place, error.message, error.remedy)
        return
    for expression in expressions:
        for name in sorted(expression.variables - sight.variables):
            remedy = suggest(name, sight.variables)
            yield document.mistake(place, f"{name!r} is not known here", remedy)
        named = {path[1] for path in expression.paths if path[0] == "steps" and path[1:]}
        for name in sorted(named - sight.steps):
            remedy = suggest(name, sight.steps)
            yield document.mistake(place, f"no step called {name!r} has ended by then", remedy)
