"""From a file's bytes to a run."""

import json
import re
from collections.abc import Iterator

from folkmoot.audit.foreign.chat import read_chat
from folkmoot.audit.foreign.otlp import read_traces
from folkmoot.audit.foreign.run import Run
from folkmoot.wire.content import MAX_DEPTH, Json
from folkmoot.wire.errors import Code, FolkmootError

MAX_FILE_BYTES = 32 * 1024 * 1024

_FORMATS = "Give a bundle, a chat log or OTLP JSON."
_SIGNALS = {"resourceSpans", "resource_spans", "resourceLogs", "resourceMetrics"}
_VISIBLE = re.compile(r"[^\s\ufeff]")


def read_run(data: bytes) -> Run:
    """`data` is one JSON document, or several in a row, as in JSON Lines."""
    if len(data) > MAX_FILE_BYTES:
        message = f"it is over {MAX_FILE_BYTES >> 20} MiB"
        raise FolkmootError(Code.TOO_LARGE, message, "Give a file with only the run to blame.")
    documents = list(_documents(data))
    if len(documents) == 1 and isinstance(documents[0], list):
        documents = documents[0]
    if not documents:
        raise FolkmootError(Code.INVALID_INPUT, "it is empty", _FORMATS)
    if any(isinstance(each, dict) and each.keys() & _SIGNALS for each in documents):
        return read_traces(documents)
    return read_chat(documents)


def _documents(data: bytes) -> Iterator[Json]:
    decoder, end = json.JSONDecoder(strict=False), 0
    try:
        text = data.decode(json.detect_encoding(data))
        while start := _VISIBLE.search(text, end):
            document, end = decoder.raw_decode(text, start.start())
            yield _sound(document, MAX_DEPTH)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        message = f"line {line} is not {error.encoding.upper()}"
        raise FolkmootError(Code.INVALID_INPUT, message, "Save the file as UTF-8.") from None
    except ValueError as error:
        raise FolkmootError(Code.INVALID_INPUT, f"it is not JSON: {error}", _FORMATS) from None
    except RecursionError:
        raise FolkmootError(Code.TOO_LARGE, f"it is nested more than {MAX_DEPTH} deep") from None


def _sound(value: Json, depth: int) -> Json:
    """Loggers cut text in mid-character, and nothing else takes half of a surrogate pair."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()
    if not isinstance(value, list | dict):
        return value
    if not depth:
        raise RecursionError
    if isinstance(value, list):
        return [_sound(each, depth - 1) for each in value]
    return {_sound(key, 0): _sound(each, depth - 1) for key, each in value.items()}
