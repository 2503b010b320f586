"""Memory's part in a changed replay, in which it is never asked anything."""

from collections.abc import Collection

from pydantic import ValidationError

from folkmoot.audit.recalls import WRITING
from folkmoot.audit.replay.performance import Performance, Question
from folkmoot.protocols.memory import Fact, Facts, Remember, tokens_in
from folkmoot.wire.content import Json, decode, encode
from folkmoot.wire.subjects import MEMORY


def is_write(question: Question) -> bool:
    return question.agent == MEMORY and question.skill in WRITING


def unwritten(question: Question) -> list[Performance]:
    """An answer of the right shape for a write that is not made. None if memory would refuse."""
    outputs: dict[str, Json] = {"forget": {"forgotten": 0}, "compact": {"facts": []}}
    if question.skill == "remember":
        try:
            outputs["remember"] = decode(encode(_as_told(Remember.model_validate(question.input))))
        except ValidationError:
            return []
    return [Performance.giving(question, {"output": outputs.get(question.skill)})]


def without_facts_of(authors: Collection[str], read: Performance) -> list[Performance]:
    """The same answer, less those authors' facts. None where it cannot be told what is left."""
    if not any(fact.author in authors for fact in read.recalled):
        return [read]
    output = read.outcome["output"]
    facts = output["facts"]
    disputed = (each for fact in facts if fact["conflicts"] for each in (fact, *fact["conflicts"]))
    if output.get("backlog") or any(each["author"] in authors for each in disputed):
        return []
    left = {**output, "facts": [fact for fact in facts if fact["author"] not in authors]}
    if "text" in output:  # It has a line for each fact.
        lines = zip(facts, output["text"].split("\n"), strict=False)
        text = "\n".join(line for fact, line in lines if fact["author"] not in authors)
        left |= {"text": text, "tokens": tokens_in(text)}
    return [Performance.giving(read.question, {"output": left})]


def _as_told(told: Remember) -> Facts:
    """What only memory could say of a fact is left blank."""
    blank: Json = dict.fromkeys(("id", "author", "owner", "task", "source"), "")
    blank |= {"version": 1, "at": 0, "number": 0, "untrusted": told.untrusted}
    scope = told.scope or ""
    return Facts(
        [Fact(scope=scope, key=n.key, text=n.text, data=n.data, **blank) for n in told.notes]
    )
