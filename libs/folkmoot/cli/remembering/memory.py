"""`memory`: the operator asks its skills, as anyone does. So each command is a recorded task."""

import contextlib
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from folkmoot.cli.remembering.documents import files_in, notes_of
from folkmoot.cli.terminal import counted, say, show, show_json
from folkmoot.host.caller import Caller
from folkmoot.project.folder import Project
from folkmoot.protocols.memory import MAX_FACTS, MAX_WRITE_BYTES, Note
from folkmoot.protocols.offers import ADD_MEMORY
from folkmoot.sdk.client import about, operator
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import MEMORY

LOOKS = "folkmoot memory"
"""The subject of tasks that only look. They copy anybody's facts, so each `erase` takes them."""


@dataclass(frozen=True, slots=True)
class Visit:
    project: Project
    json: bool
    subject: str | None = LOOKS

    async def remember(self, **request: Json) -> None:
        async with self._open() as caller:
            self._show((await self._ask(caller, "remember", request))["facts"])

    async def recall(self, **request: Json) -> None:
        async with self._open() as caller:
            self._show(facts := (await self._ask(caller, "recall", request))["facts"])
        if not facts:
            say("nothing was found")

    async def browse(self, **request: Json) -> None:
        page = {**request, "after": 0, "limit": 1000}
        async with self._open() as caller:
            while facts := (await self._ask(caller, "list", page))["facts"]:
                self._show(facts)
                page["after"] = facts[-1]["number"]
        if not page["after"]:
            say("nothing was found")

    async def forget(self, **request: Json) -> None:
        async with self._open() as caller:
            answer = await self._ask(caller, "forget", request)
        if request["ids"] and not answer["forgotten"]:
            message = f"{request['scope']} has no fact {' or '.join(request['ids'])}"
            raise FolkmootError(
                Code.UNKNOWN_NAME, message, "Give whole ids, as `memory list` does."
            )
        if self.json:
            show_json(answer)
        else:
            show(f"forgot {counted(answer['forgotten'], 'fact')}")

    async def load(self, paths: Sequence[Path], column: str, **request: Json) -> None:
        """Every file is read before any is sent. What one held before goes once the new is in."""
        names = {self._name(path): path for path in files_in(paths)}
        documents = {name: notes_of(path, name, column) for name, path in names.items()}
        async with self._open() as caller:
            for name, notes in documents.items():
                first = 0
                for batch in _batches(notes):
                    stored = await self._ask(caller, "remember", {**request, "facts": batch})
                    first = first or stored["facts"][0]["number"]
                stale = {"scope": request["scope"], "prefix": f"{name}#", "before": first}
                await self._ask(caller, "forget", stale)
                if self.json:
                    show_json({"document": name, "facts": len(notes)})
                else:
                    show(f"{name}: {counted(len(notes), 'fact')}")

    def _name(self, path: Path) -> str:
        whole, folder = path.resolve(), self.project.folder
        return (whole.relative_to(folder) if whole.is_relative_to(folder) else whole).as_posix()

    @contextlib.asynccontextmanager
    async def _open(self) -> AsyncIterator[Caller]:
        try:
            async with operator(self.project) as caller:
                yield caller
        except FolkmootError as error:
            if error.code == Code.UNREACHABLE and not self.project.without_secrets().config.memory:
                raise FolkmootError(
                    Code.BAD_CONFIG, "this project has no memory", ADD_MEMORY
                ) from None
            raise

    async def _ask(self, caller: Caller, skill: str, request: Json) -> Json:
        origin = about(self.project, self.subject)
        task = await caller.run(f"{MEMORY}.{skill}", request, None, origin)
        if task.error:
            raise task.error
        return task.output

    def _show(self, facts: Sequence[Json]) -> None:
        for fact in facts:
            if self.json:
                show_json(fact)
                continue
            marks = [f"{fact['score']:.2f}"] if fact["score"] is not None else []
            marks += [fact["id"], fact["scope"], f"by {fact['author']} in {fact['task']}"]
            marks += [f"{fact['key']} v{fact['version']}"] if fact["key"] else []
            show("  ".join([*marks, *(["untrusted"] if fact["untrusted"] else [])]))
            show(f"    {' '.join(fact['text'].split())}")
            for other in fact["conflicts"]:
                show(f"    CONFLICT with v{other['version']} by {other['author']}: {other['text']}")


def _batches(notes: Sequence[Note]) -> Iterator[list[Json]]:
    batch: list[Json] = []
    size = 0
    for note in notes:
        weight = len(note.model_dump_json().encode())
        if len(batch) == MAX_FACTS or (batch and size + weight > MAX_WRITE_BYTES // 2):
            yield batch
            batch, size = [], 0
        batch.append(note.model_dump())
        size += weight
    yield batch
