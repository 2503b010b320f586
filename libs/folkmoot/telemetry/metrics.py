"""This process's metrics, in Prometheus's text format.

One event loop counts and any thread may read, so there is no lock on the way of a message.
"""

import time
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
MAX_SERIES = 64
"""Of one metric. Further sets of labels are counted together, as `other`."""

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120, 600)
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
_LONGEST_LABEL = 128

Labels = tuple[str, ...]


class Metric:
    kind: str
    _width = 1

    def __init__(self, name: str, help: str, *labels: str) -> None:
        self.name, self._help, self._labels = name, help, labels
        self._series: dict[Labels, list[float]] = {}

    def lines(self) -> Iterator[str]:
        if series := self._series.copy():
            yield f"# HELP {self.name} {self._help}"
            yield f"# TYPE {self.name} {self.kind}"
        for values, cells in series.items():
            named = zip(self._labels, values, strict=True)
            pairs = [f'{label}="{value.translate(_ESCAPES)}"' for label, value in named]
            yield from self._samples(pairs, cells.copy())

    def _samples(self, pairs: list[str], cells: list[float]) -> Iterator[str]:
        yield _sample(self.name, pairs, cells[0])

    def _cells(self, values: Labels) -> list[float]:
        if cells := self._series.get(values):
            return cells
        full = len(self._series) >= MAX_SERIES
        values = tuple("other" if full else each[:_LONGEST_LABEL] for each in values)
        return self._series.setdefault(values, [0] * self._width)


class Counter(Metric):
    kind = "counter"

    def add(self, *labels: str, count: float = 1) -> None:
        self._cells(labels)[0] += count


class Gauge(Metric):
    kind = "gauge"

    def set(self, value: float, *labels: str) -> None:
        self._cells(labels)[0] = value


class Histogram(Metric):
    """Its cells are a count for each bound, the count beyond the last, and the sum."""

    kind = "histogram"
    _width = len(_SECONDS) + 2

    def observe(self, seconds: float, *labels: str) -> None:
        cells = self._cells(labels)
        cells[bisect_left(_SECONDS, seconds)] += 1
        cells[-1] += seconds

    def _samples(self, pairs: list[str], cells: list[float]) -> Iterator[str]:
        counts = list(accumulate(cells[:-1]))
        for bound, count in zip((*_SECONDS, "+Inf"), counts, strict=True):
            yield _sample(f"{self.name}_bucket", [*pairs, f'le="{bound}"'], count)
        yield _sample(f"{self.name}_sum", pairs, cells[-1])
        yield _sample(f"{self.name}_count", pairs, counts[-1])


def _sample(name: str, pairs: list[str], value: float) -> str:
    return f"{name}{{{','.join(pairs)}}} {value}" if pairs else f"{name} {value}"


ready = Gauge("folkmoot_ready", "1 while the process takes work.", "service")
in_hand = Gauge("folkmoot_deliveries_in_hand", "Deliveries that are not yet acknowledged.")
deliveries = Counter("folkmoot_deliveries_total", "Messages, timers and events taken.", "attempt")
faults = Counter("folkmoot_delivery_faults_total", "Deliveries put back after an error.")
refusals = Counter("folkmoot_refusals_total", "Messages refused.", "code")
steps = Histogram("folkmoot_step_seconds", "From a Machine's input to its stored entry.")
calls = Histogram("folkmoot_call_seconds", "Skills, and the calls that they made.", "kind")
tokens = Counter("folkmoot_tokens_total", "Tokens of recorded model calls.", "model", "direction")
events = Counter("folkmoot_events_total", "Events at the gateway.", "outcome")
problems = Counter("folkmoot_http_problems_total", "The gateway's HTTP errors.", "code")
lag = Gauge("folkmoot_auditor_lag", "Items on the bus that the archive lacks.", "stream")
held_back = Gauge("folkmoot_owner_held_back", "1 while it is over a quota.", "owner", "quota")

_ALL = [each for each in globals().values() if isinstance(each, Metric)]


def delivered(count: int) -> None:
    deliveries.add("first" if count == 1 else "again")


def exposition() -> bytes:
    cpu = Counter("process_cpu_seconds_total", "User and system time.")
    cpu.add(count=time.process_time())
    lines = (f"{line}\n" for metric in (*_ALL, cpu) for line in metric.lines())
    return "".join(lines).encode(errors="replace")
