"""What a configuration says of sittings: who may use a private skill, and what cannot succeed."""

from collections.abc import Collection, Iterator, Mapping

from folkmoot.flow.checks import placed_steps
from folkmoot.flow.config import Config
from folkmoot.flow.document import Document, Mistake
from folkmoot.flow.fields import suggest
from folkmoot.flow.steps.decision import Decision
from folkmoot.flow.steps.sitting import Convened
from folkmoot.flow.steps.step import Step
from folkmoot.wire.errors import FolkmootError
from folkmoot.wire.subjects import COORDINATOR, OPERATOR


def private_callers(config: Config) -> dict[str, list[str]]:
    """For each skill that some flow uses under seal, the `callers` that it has unless it names its
    own: the operator, and the flows that name it. So no agent gets its answer by asking."""
    steps = [(n, step) for n, flow in config.flows.items() for step, _, _ in placed_steps(n, flow)]
    sealed = {step.skill for _, step in steps if isinstance(step, Decision) and step.sealed}
    ours = {name for name, flow in config.flows.items() if flow.coordinator == COORDINATOR}
    return {
        skill: sorted({OPERATOR, *(n for n, step in steps if n in ours and _uses(step, skill))})
        for skill in sealed
    }


def sitting_mistakes(
    document: Document, offered: Mapping[str, Collection[str]]
) -> Iterator[Mistake]:
    config = document.config
    for name, agent in config.agents.items():
        for skill in agent.keeps if name in offered else ():
            if skill not in offered[name]:
                what, remedy = f"{name} does not offer {skill!r}", suggest(skill, offered[name])
                yield document.mistake(("agents", name, "keeps", skill), what, remedy)
    working = {name for name, agent in config.agents.items() if not agent.coordinator}
    if config.teams or not working <= offered.keys():  # Nobody can tell how many owners there are.
        return
    for name, flow in config.flows.items():
        for step, place, _ in placed_steps(name, flow):
            for target in step.needs():
                if fault := _fault(config, offered, step, target, flow.coordinator):
                    yield document.mistake((*place, step.kind), fault)


def _uses(step: Step, skill: str) -> bool:
    return any(target.rpartition(".")[2] == skill for target in step.needs())


def _fault(
    config: Config, offered: Mapping[str, Collection[str]], step: Step, target: str, by: str
) -> str:
    only, _, skill = target.rpartition(".")
    agents = {
        name: agent
        for name, agent in config.agents.items()
        if skill in offered.get(name, ()) and only in ("", name)
    }
    owners = {agent.owner for agent in agents.values()}
    try:
        terms = step.terms_for(len(owners)) if isinstance(step, Convened) and owners else None
    except FolkmootError as error:
        return error.message
    for name, agent in agents.items():
        if skill in agent.keeps and (objection := agent.keeps[skill].objection(terms, owners)):
            return f"{name} keeps {skill} private: {objection}"
        if terms and by != COORDINATOR and agent.callers_of(skill) is None:
            return f"{by} may convene {name} only if {name}'s `callers` name it"
    return ""
