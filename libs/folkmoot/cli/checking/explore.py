"""`check --explore`: can a flow hang, or reach a step without an approval?"""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial

from folkmoot.cli.terminal import FAILED, counted, show, show_json
from folkmoot.explore.questions import Explorer, Finding, is_approval, is_target
from folkmoot.flow.fields import suggest
from folkmoot.flow.review import Contracts
from folkmoot.flow.steps.approve import Approve
from folkmoot.flow.steps.step import Step
from folkmoot.project.folder import Project
from folkmoot.wire.errors import Code, FolkmootError


@dataclass(frozen=True, slots=True)
class Question:
    flow: str | None
    reach: str | None
    """Without it, the question is whether a flow can hang."""
    without: str | None
    states: int

    def __str__(self) -> str:
        approval = f"the approval {self.without}" if self.without else "an approval"
        return f"reach {self.reach} without {approval}" if self.reach else "hang"


def explore(project: Project, question: Question, contracts: Contracts, *, json: bool) -> int:
    offered = [each for skills in contracts.values() for each in skills.items()]
    plain = sorted({name for name, contract in offered if not contract.effects})
    explorer = Explorer(project.document, plain, question.states)
    safe = True
    for flow in _flows(project, explorer, question):
        if question.reach:
            finding = explorer.reach(flow, question.reach, question.without)
        else:
            finding = explorer.hang(flow)
        safe &= finding.can is False
        if json:
            show_json({"flow": flow, "question": str(question), **asdict(finding)})
        else:
            _show(project, flow, question, finding)
    return 0 if safe else FAILED


def _flows(project: Project, explorer: Explorer, question: Question) -> list[str]:
    """Those that the question is about. A slip in a name must not pass for a clean bill."""
    flows = list(project.config.flows)
    if question.flow and question.flow not in flows:
        message = f"there is no flow {question.flow!r}"
        raise FolkmootError(Code.UNKNOWN_NAME, message, suggest(question.flow, flows))
    steps = {f: list(explorer.steps_of(f)) for f in flows if question.flow in (None, f)}
    everywhere = [step for each in steps.values() for step in each]

    def require(what: str, name: str, test: Callable[[Step, str], bool], known: set[str]) -> None:
        if not any(test(step, name) for step in everywhere):
            message = f"{question.flow or project.file.name} has no {what} {name!r}"
            raise FolkmootError(Code.UNKNOWN_NAME, message, suggest(name, known))

    if not question.reach:
        return list(steps)
    names = {name for step in everywhere for name in (step.id, *step.needs()) if name}
    require("step that is called, or asks for,", question.reach, is_target, names)
    if question.without:
        approvals = (step for step in everywhere if isinstance(step, Approve))
        names = {name for step in approvals for name in (step.id, *step.groups) if name}
        require("approval that is called, or asks,", question.without, is_approval, names)
    return [f for f in steps if any(map(partial(is_target, name=question.reach), steps[f]))]


def _show(project: Project, flow: str, question: Question, finding: Finding) -> None:
    states = counted(finding.states, "state")
    if finding.can is None:
        show(f"{flow} may or may not {question}: {states} did not tell. Raise `--states`.")
    elif not finding.can:
        show(f"{flow} cannot {question} ({states})")
    else:
        show(f"{flow} can {question}:")
        places = [f"{project.file.name}:{each.line}" for each in finding.path]
        for place, each in zip(places, finding.path, strict=True):
            show(f"  {place:{max(map(len, places))}}  {each.says}")
