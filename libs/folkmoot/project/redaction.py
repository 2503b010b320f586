"""Taking secrets and personal data out of a value. If that cannot be done, nothing is given back.

Finding personal data depends on what is installed, so no Machine redacts: what is redacted is
journaled or stored, and never worked out again.
"""

import asyncio
import re
from collections.abc import Callable, Collection, Iterator
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, TypeAlias

from folkmoot.flow.document import Mistake
from folkmoot.mechanisms.credentials import credentials_in, names_a_credential
from folkmoot.project.folder import Project
from folkmoot.wire.content import Json, encode, unpack
from folkmoot.wire.errors import Code, FolkmootError

if TYPE_CHECKING:
    from folkmoot.project.presidio import Analyzer

_Span: TypeAlias = tuple[int, int, str]

_SECRET = "SECRET"
_ENTITIES = {
    "names": "PERSON",
    "places": "LOCATION",
    "emails": "EMAIL_ADDRESS",
    "phones": "PHONE_NUMBER",
    "cards": "CREDIT_CARD",
    "ibans": "IBAN_CODE",
    "ips": "IP_ADDRESS",
    "ssns": "US_SSN",
}
_BY_MODEL = {"PERSON", "LOCATION"}
_SPACY_MODELS = ("en_core_web_lg", "en_core_web_md", "en_core_web_sm")
_ESCAPE = re.compile(r"\\[nrt]")
_IDENTIFIER = re.compile(r"[a-z_][A-Za-z_]*\d{0,2}")
_SETTINGS = {"tools", "tool_choice", "response_format", "handoff", "stop", "logit_bias"}
"""Of a chat request. They are the programmer's words, and a server needs them as they are."""
_FRAME = {"role", "type", "id", "tool_call_id"}


class Redactor:
    """With no `kinds` it is false, and changes nothing."""

    def __init__(self, kinds: Collection[str] = ()) -> None:
        self._secrets = "secrets" in kinds
        self._entities = {_ENTITIES[k] for k in _ENTITIES if k in kinds or "personal" in kinds}

    def __bool__(self) -> bool:
        return self._secrets or bool(self._entities)

    async def value(self, value: Json) -> Json:
        """Each find in its text, keys included, becomes a placeholder such as `<PERSON>`."""
        return await self._safely(self._walk, value) if self else value

    async def chat(self, body: Json) -> Json:
        """The same for an OpenAI chat request, whose frame must stay whole."""
        return await self._safely(self._chat, body) if self else body

    def lack(self) -> FolkmootError | None:
        """What it needs, and is not installed."""
        if self._entities and not find_spec("presidio_analyzer"):
            what = "redacting personal data needs Presidio, which is not installed"
            return FolkmootError(Code.BAD_CONFIG, what, "Install Folkmoot's `redaction` extra.")
        if self._entities & _BY_MODEL and not _spacy_model():
            what = "redacting names and places needs a spaCy model, and none is installed"
            remedy = f"Run `python -m spacy download {_SPACY_MODELS[0]}`, or list other kinds."
            return FolkmootError(Code.BAD_CONFIG, what, remedy)
        return None

    async def _safely(self, redact: Callable[[Json], Json], value: Json) -> Json:
        if error := self.lack():
            raise error
        try:
            return await asyncio.to_thread(redact, value)
        except FolkmootError:
            raise
        except Exception as error:  # Its words could quote the text.
            message = f"redaction failed with {type(error).__name__}, so nothing was sent"
            raise FolkmootError(Code.INTERNAL, message) from None

    def _walk(self, value: Json, *, secret: bool = False) -> Json:
        match value:
            case dict():
                redacted: dict[str, Json] = {}
                for n, (key, each) in enumerate(value.items()):
                    name = self._text(key, personal=not _IDENTIFIER.fullmatch(key))
                    hidden = secret or (self._secrets and names_a_credential(key))
                    redacted[f"{name} {n}" if name in redacted else name] = self._walk(
                        each, secret=hidden
                    )
                return redacted
            case list() | tuple():
                return [self._walk(each, secret=secret) for each in value]
            case None | bool() | "":
                return value
            case _ if secret:
                return f"<{_SECRET}>"
        return self._text(value) if isinstance(value, str) else value

    def _chat(self, body: Json) -> Json:
        said = {key: each for key, each in body.items() if key not in {"messages", *_SETTINGS}}
        return {**body, **self._walk(said), "messages": list(map(self._said, body["messages"]))}

    def _said(self, part: Json) -> Json:
        """A message, or a part of one."""
        if isinstance(part, list):
            return list(map(self._said, part))
        if not isinstance(part, dict):
            return self._walk(part)
        if (kind := part.get("type", "text")) not in ("text", "refusal", "function", "cache"):
            message = f"a message holds {str(kind)[:40]!r}, which cannot be redacted"
            raise FolkmootError(Code.BAD_CONFIG, message, "Send this model only text.")
        if "arguments" in part:
            return {**part, "arguments": self._arguments(part["arguments"])}
        return {key: each if key in _FRAME else self._said(each) for key, each in part.items()}

    def _arguments(self, text: str) -> str:
        """Servers parse those of past calls, so they must stay JSON."""
        try:
            return encode(self._walk(unpack(text.encode()))).decode()
        except FolkmootError:
            return self._text(text)

    def _text(self, text: str, *, personal: bool = True) -> str:
        pieces: list[str] = []
        end = 0
        for start, stop, kind in sorted(self._finds(text, personal), key=lambda s: (s[0], -s[1])):
            if start >= end:
                pieces += text[end:start], f"<{kind}>"
            end = max(end, stop)
        return "".join([*pieces, text[end:]])

    def _finds(self, text: str, personal: bool) -> Iterator[_Span]:
        # JSON that is quoted in a prompt has `\n` where a word ends.
        for each in dict.fromkeys([text, _ESCAPE.sub("  ", text)]):
            if self._secrets:
                yield from ((*span, _SECRET) for span in credentials_in(each))
            if self._entities and personal:
                model = _spacy_model() if self._entities & _BY_MODEL else None
                yield from _analyzer(model).find(each, self._entities)


NO_REDACTION = Redactor()


def missing_redaction(project: Project) -> Iterator[Mistake]:
    for section in "models", "agents", "destinations":
        for name, spec in getattr(project.config, section).items():
            if error := Redactor(spec.redact).lack():
                yield project.document.mistake(
                    (section, name, "redact"), error.message, error.remedy
                )


def _spacy_model() -> str | None:
    return next(filter(find_spec, _SPACY_MODELS), None)


@cache
def _analyzer(model: str | None) -> "Analyzer":
    from folkmoot.project.presidio import Analyzer

    return Analyzer(model)
