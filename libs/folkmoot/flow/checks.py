"""Mistakes that can be found before anything runs."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from folkmoot.flow.document import Document, Place
from folkmoot.flow.expressions import expressions_in
from folkmoot.flow.fields import suggest
from folkmoot.flow.schema import fault_in
from folkmoot.flow.steps.step import Step
from folkmoot.wire.content import Json
from folkmoot.wire.errors import FolkmootError

_IN_FLOW = ("input", "steps")


def check_flows(document: Document) -> None:
    """Schemas, step ids, expressions and triggers."""
    for name, flow in document.config.flows.items():
        for side, schema in (("input", flow.input), ("output", flow.output)):
            if schema is not None and (fault := fault_in(schema)):
                raise document.mistake(("flows", name, side), fault)
        ids: set[str] = set()
        for step, place, earlier in _placed(flow.steps, ("flows", name, "steps"), set()):
            if step.id in ids:
                raise document.mistake((*place, "id"), f"another step is called {step.id!r}")
            ids.update([step.id] if step.id else [])
            if isinstance(step.if_, str) and not step.if_.startswith("${"):
                raise document.mistake((*place, "if"), 'a condition is written "${…}"')
            _check_template(document, (*place, "if"), step.if_, _IN_FLOW, earlier)
            _check_template(document, (*place, "with"), step.with_, _IN_FLOW, earlier)
        _check_template(document, ("flows", name, "return"), flow.return_, _IN_FLOW, ids)

    for n, trigger in enumerate(document.config.triggers):
        if trigger.flow not in document.config.flows:
            raise document.mistake(
                ("triggers", n, "flow"),
                f"there is no flow {trigger.flow!r}",
                suggest(trigger.flow, document.config.flows),
            )
        _check_template(document, ("triggers", n, "with"), trigger.with_, ("event",), ())


def check_skills(document: Document, offered: Mapping[str, Collection[str]]) -> None:
    """Every skill that a flow asks for is offered. `offered` gives each agent's skills."""
    flows = document.config.flows
    skills = {skill for names in offered.values() for skill in names}
    targets = {*flows, *skills, *(f"{a}.{skill}" for a in offered for skill in offered[a])}
    owners = {agent.owner for agent in document.config.agents.values()}
    for name, flow in flows.items():
        if name in skills:
            raise document.mistake(("flows", name), "a skill has this name too", "Rename one.")
        for step, place, _ in _placed(flow.steps, ("flows", name, "steps"), set()):
            known = targets if step.kind == "ask" else skills
            for target in step.needs():
                if target not in known:
                    raise document.mistake(
                        (*place, step.kind), f"no agent offers {target!r}", suggest(target, known)
                    )
            for owner in getattr(step, "ties", ()):
                if owner not in owners:
                    raise document.mistake(
                        (*place, "ties"), f"there is no owner {owner!r}", suggest(owner, owners)
                    )


def _placed(
    steps: Sequence[Step], place: Place, earlier: set[str], first: int = 0
) -> Iterator[tuple[Step, Place, set[str]]]:
    """Every step, with its place and the ids of the steps whose results it can see."""
    for n, step in enumerate(steps, first):
        yield step, (*place, n), earlier
        position = 0
        for branch in step.branches():
            yield from _placed(branch, (*place, n, step.kind), earlier, position)
            position += len(branch)
        earlier = earlier | {inner.id for inner in step.walk() if inner.id}


def _check_template(
    document: Document,
    place: Place,
    template: Json,
    variables: Collection[str],
    steps: Collection[str],
) -> None:
    try:
        expressions = expressions_in(template)
    except FolkmootError as error:
        raise document.mistake(place, error.message, error.remedy) from None
    for expression in expressions:
        for name in sorted(expression.variables - set(variables)):
            raise document.mistake(place, f"{name!r} is not known here", suggest(name, variables))
        for name in sorted(expression.steps - set(steps)):
            raise document.mistake(
                place, f"no step called {name!r} has ended by then", suggest(name, steps)
            )
