"""Continuous batching: requests join and leave between any two passes through the model."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

import torch

from .cache import Store
from .network import Feed
from .weights import limit_threads

T = TypeVar("T")

Steps: TypeAlias = Generator[Feed | None, bool, T]
"""A request's work. It yields what it needs computed, if anything, and is told whether that was."""

PIECE = 256
"""About how many tokens of prompts a pass reads, so that a long one holds up no answer for long."""
MOST_AT_ONCE = 32


@dataclass(eq=False)
class _Request:
    steps: Steps[Any]
    result: Future[Any] = field(default_factory=Future)
    feed: Feed | None = None


class Batch:
    """The requests to one model, and the one thread that serves them while there are any."""

    def __init__(self, run: Callable[[Sequence[Feed]], None], store: Store) -> None:
        self._run = run
        self._store = store
        self._waiting: deque[_Request] = deque()
        self._running: list[_Request] = []
        self._arrival = threading.Condition()
        threading.Thread(target=self._serve, name="model", daemon=True).start()

    def submit(self, steps: Steps[T]) -> Future[T]:
        """Cancelling the future stops the work."""
        request = _Request(steps)
        with self._arrival:
            self._waiting.append(request)
            self._arrival.notify()
        return request.result

    @torch.inference_mode()
    def _serve(self) -> None:
        limit_threads()
        while True:
            with self._arrival:
                self._arrival.wait_for(lambda: self._waiting or self._running)
            self._admit()
            self._pass()

    def _admit(self) -> None:
        """Running requests push kept caches out, and new ones wait while they fill the memory."""
        while self._waiting and len(self._running) < MOST_AT_ONCE and self._room() > 0:
            self._running.append(request := self._waiting.popleft())
            self._resume(request)
        self._store.shrink(self._room())

    def _room(self) -> int:
        return self._store.cap - sum(r.feed.cache.nbytes for r in self._running if r.feed)

    def _pass(self) -> None:
        feeds = [request.feed for request in self._running if request.feed]
        # Answers grow. Once they take twice the cap, only the oldest goes on, and so makes room.
        chosen = _chosen(feeds if self._room() > -self._store.cap else feeds[:1])
        outcomes = self._outcomes(chosen) if chosen else {}
        # Those that ran go first, and so leave their blocks for those that waited for them.
        for request in sorted(self._running, key=lambda each: each.feed not in outcomes):
            self._resume(request, outcomes.get(request.feed, False))

    def _outcomes(self, feeds: Sequence[Feed]) -> dict[Feed | None, Exception | bool]:
        """If a pass fails, as when a GPU's memory runs out, each feed is tried alone."""
        try:
            self._run(feeds)
            return dict.fromkeys(feeds, True)
        except Exception as error:
            if len(feeds) == 1:
                return {feeds[0]: error}
        return {feed: self._outcomes([feed])[feed] for feed in feeds}

    def _resume(self, request: _Request, outcome: Exception | bool | None = None) -> None:
        """With no outcome, it begins."""
        steps: Generator[Feed | None, Any, Any] = request.steps
        with suppress(InvalidStateError):  # It may be cancelled at any moment.
            try:
                if not request.result.cancelled():
                    request.feed = (
                        steps.throw(outcome)
                        if isinstance(outcome, Exception)
                        else steps.send(outcome)
                    )
                    return
            except StopIteration as end:
                request.result.set_result(end.value)
            except Exception as error:
                request.result.set_exception(error)
            except BaseException as panic:  # Of a library in Rust. It would end this thread.
                request.result.set_exception(RuntimeError(repr(panic)))
        self._running.remove(request)


def _chosen(feeds: Sequence[Feed]) -> list[Feed]:
    """Every answer's next token, and the oldest prompts, each beginning only once."""
    chosen, marks, read = [], set(), 0
    for feed in feeds:
        if not feed.mark:
            chosen.append(feed)
        elif read < PIECE and feed.mark not in marks:
            chosen.append(feed)
            marks.add(feed.mark)
            read += len(feed.positions)
    return chosen
