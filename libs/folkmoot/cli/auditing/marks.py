"""Whom a piece of feedback marks, worked out as the auditor does."""

from collections.abc import Iterator, Sequence

from folkmoot.audit.history import History
from folkmoot.audit.marking import marks_for
from folkmoot.audit.recalls import recalls_in
from folkmoot.cli.auditing.record import caught_up, record_of
from folkmoot.cli.auditing.settled import unsound
from folkmoot.cli.terminal import compact, say, show
from folkmoot.mechanisms.standing import WHOLE
from folkmoot.project.folder import Project
from folkmoot.project.keys import load_root, root_file
from folkmoot.protocols.credit import Mark
from folkmoot.protocols.feedback import Feedback
from folkmoot.wire.envelope import Message
from folkmoot.wire.errors import FolkmootError

_NOBODY = (
    "marks no agent: what it judges is no agent's own answer, "
    "as when the flow computes it, or agents bargain for it"
)


async def tell_marks(project: Project, feedback: Feedback) -> None:
    """The feedback stands already, so an archive that is out of reach is no failure."""
    try:
        async with caught_up(project) as (archive, _):
            record = record_of(archive, feedback.task)
        with unsound(feedback.task):
            history = History(record, load_root(root_file(project)))
    except FolkmootError as error:
        say(f"whom it marks cannot be told from here: {error.message}")
        return
    for line in consequences(list(history.messages.values()), feedback):
        show(f"  {line}")


def consequences(messages: Sequence[Message], feedback: Feedback) -> Iterator[str]:
    marks = [mark for mark in marks_for(messages, feedback) if mark.agent]
    yield from map(marked, sorted(marks, key=lambda mark: mark.agent)) if marks else [_NOBODY]
    if feedback.score < 1 and any(recalls_in(messages)):
        yield "the authors of recalled facts are not marked; `folkmoot explain` names them"


def marked(mark: Mark) -> str:
    answered = f"{mark.agent} ({mark.owner}) gave {compact(mark.answer)}"
    return f"{answered} for {mark.skill}: {judged(mark.score / WHOLE)}"


def judged(score: float) -> str:
    return {0.0: "wrong", 1.0: "right"}.get(score, f"score {score:g}")
