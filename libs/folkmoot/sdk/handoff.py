"""A skill's part in `handoff: kv`: its model calls take caches and leave one."""

import re

from folkmoot.flow.config import Model
from folkmoot.host.calls import Calls
from folkmoot.models.passes import AT_WORK, show
from folkmoot.project.authority import INFERENCE
from folkmoot.protocols.brief import Brief, Handed
from folkmoot.wire.content import Json
from folkmoot.wire.envelope import notice
from folkmoot.wire.errors import Code, FolkmootError

_REMEDY = "Give the skill a prompt for a `local` model, or use `handoff: text`."


class Thought(BaseException):
    """The model took latent steps, and has no answer for the skill to go on with.

    Like a cancellation, it passes through `except Exception`.
    """


def handing(body: Json, brief: Brief) -> Json:
    """Ask for the brief's hand-off. Where the messages hold a note's handle, its cache is read."""
    if brief.handoff is None:
        return body
    reads = list(dict.fromkeys(note.handle for note in brief.notes if note.handle))
    messages = [_quoting(message, reads) for message in body["messages"]]
    handoff = {**brief.handoff.model_dump(mode="json"), "reads": reads}
    return {**body, "messages": messages, "handoff": handoff}


def _quoting(message: Json, handles: list[str]) -> Json:
    text = message.get("content")
    if not (isinstance(text, str) and any(handle in text for handle in handles)):
        return message
    parts = [
        {"type": "cache", "index": handles.index(piece)}
        if n % 2
        else {"type": "text", "text": piece}
        for n, piece in enumerate(re.split(f"({'|'.join(map(re.escape, handles))})", text))
    ]
    return {**message, "content": parts}


async def with_pass(body: Json, name: str, model: Model, calls: Calls) -> Json:
    """The request as it is sent: with the order that it serves, and this agent's word for that."""
    if "handoff" not in body:
        return body
    if model.url or model.vllm:
        message = f"`handoff: kv` needs a local model, and {name!r} is served by another program"
        raise FolkmootError(Code.BAD_CONFIG, message, _REMEDY)
    me = calls.member
    word = await me.message(me.sign(notice(INFERENCE, AT_WORK, calls.order.id.hex(), me.now())))
    return {**body, "handoff": {**body["handoff"], "pass": show([word, calls.order], me.trust)}}


def handed(output: Json, left: Json, skill: str) -> Json:
    """A skill's answer with the cache that its last model call left."""
    if left is None:
        message = f"`handoff: kv` needs a cache from {skill}, and no model gave it one"
        raise FolkmootError(Code.BAD_CONFIG, message, _REMEDY)
    return Handed(output=output, handle=left["handle"], summary=left["summary"]).model_dump()
