"""The auditor's signed word that a task's content was erased, and not merely withheld."""

from folkmoot.wire.envelope import Draft, Message, notice
from folkmoot.wire.subjects import AUDITOR

ERASURE = "folkmoot.erasure"

_VERSION = 1


def receipt(task: str, log_size: int, now: int) -> Draft:
    """For the auditor to sign. It covers the task's part of the log's first `log_size` leaves."""
    draft = notice(AUDITOR, ERASURE, {"version": _VERSION, "log_size": log_size}, now)
    draft.envelope.task = task
    return draft


def covered_by(message: Message) -> int:
    """The log size that a receipt names, or 0 if the message is none."""
    said, value = message.envelope, message.value
    if (said.sender, said.ontology) != (AUDITOR, ERASURE) or not isinstance(value, dict):
        return 0
    size = value.get("log_size")
    return size if value.get("version") == _VERSION and isinstance(size, int) else 0
