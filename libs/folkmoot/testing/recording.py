"""Models that repeat what a real one once said."""

import asyncio
import contextlib
import json
import os
from collections import Counter
from pathlib import Path

from folkmoot.models import Endpoint, ModelClient, OnText
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError


class Recording:
    """A file of real answers, one JSON object a line. Several models may share one.

    With `record`, a request that the file lacks goes to the model's `url`, and is added.
    """

    def __init__(self, path: str | os.PathLike[str], *, record: bool = False) -> None:
        self.path = Path(path).resolve()
        self.record = record


class Replayed:
    """A request that is made again gets its next answer; with none left to get, its last."""

    def __init__(self, name: str, recording: Recording, endpoint: Endpoint | None) -> None:
        self._name = name
        self._recording = recording
        self._endpoint = endpoint
        self._answers = _read(recording.path, name) if recording.path.exists() else {}
        self._asked: Counter[str] = Counter()

    async def send(self, body: Json, on_text: OnText | None = None) -> Json:
        answers = self._answers.setdefault(key := _key(body), [])
        self._asked[key] += 1
        if self._recording.record and self._asked[key] > len(answers):
            answers.append(answer := await self._record(body, on_text))
            return answer
        if not answers:
            raise FolkmootError(
                Code.BAD_CONFIG,
                f"{self._recording.path.name} has no answer of {self._name!r} to this request",
                "Run once with Recording(..., record=True).",
            )
        answer = answers[min(self._asked[key], len(answers)) - 1]
        if on_text and (text := answer["choices"][0]["message"]["content"]):
            on_text(text)
        return answer

    async def _record(self, body: Json, on_text: OnText | None) -> Json:
        if self._endpoint is None:
            message = f"the model {self._name!r} has no `url` to record from"
            raise FolkmootError(Code.BAD_CONFIG, message, "A Sandbox starts no model server.")
        async with contextlib.aclosing(
            await asyncio.to_thread(ModelClient, self._endpoint)
        ) as real:
            answer = await real.send(body, on_text)
        line = {"model": self._name, "request": body, "answer": answer}
        self._recording.path.parent.mkdir(parents=True, exist_ok=True)
        with self._recording.path.open("a", encoding="utf-8") as file:
            print(json.dumps(line), file=file)
        return answer


def _read(path: Path, model: str) -> dict[str, list[Json]]:
    answers: dict[str, list[Json]] = {}
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        try:
            if line.strip() and (call := json.loads(line))["model"] == model:
                answers.setdefault(_key(call["request"]), []).append(call["answer"])
        except (ValueError, KeyError, TypeError):
            message = f"{path}:{number}: this is no recorded call"
            raise FolkmootError(Code.BAD_CONFIG, message, "Remove the line.") from None
    return answers


def _key(request: Json) -> str:
    return json.dumps(request, sort_keys=True)
