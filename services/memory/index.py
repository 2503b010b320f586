"""Scores texts against a query, by BM25 and by the cosine of their embeddings. It is exact."""

import math
import re
import unicodedata
from array import array
from collections import Counter
from collections.abc import Collection
from functools import lru_cache

import numpy as np
import snowballstemmer
from numpy.typing import NDArray

from folkmoot.project.embedding import Vector

_K1, _B = 1.2, 0.75
_MOST_TERMS = 64
_HIDDEN = -1
_TERM_BYTES, _POSTING_BYTES = 400, 10
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
"""Thai, Japanese and Chinese, where each character counts as a word."""
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]{{1,40}}")
_ACCENT = re.compile("[\u0300-\u036f]")

_stem = lru_cache(maxsize=2**16)(snowballstemmer.stemmer("english").stemWord)


def terms_of(text: str) -> Counter[str]:
    plain = _ACCENT.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return Counter(map(_stem, _WORD.findall(plain)))


class Index:
    """Each text is a row, and is shown to the searches of one group or of none."""

    def __init__(self, keywords: float) -> None:
        self.keywords = keywords
        """Their share of a score."""
        self.bytes = Counter[str]()
        """What the terms take, by who pays. A word is paid for by whoever brought it first."""
        self._groups = array("i")
        self._lengths = array("i")
        self._postings: dict[str, tuple[array[int], array[int], str]] = {}
        """For each term, the rows that hold it, how often, and who pays for it."""
        self._vectors: NDArray[np.float32] = np.zeros((0, 0), np.float32)
        self._slots = array("i")
        """Where each row's vector lies. Slot 0 holds none, and a removed row's is used again."""
        self._slots_used = 1
        self._free: list[int] = []

    def add(self, text: str, payer: str = "") -> int:
        row, terms = len(self._groups), terms_of(text)
        self._groups.append(_HIDDEN)
        self._lengths.append(terms.total())
        self._slots.append(0)
        self.bytes[payer] += _POSTING_BYTES * len(terms)
        for term, count in terms.items():
            if term not in self._postings:
                self._postings[term] = array("i"), array("i"), payer
                self.bytes[payer] += _TERM_BYTES
            rows, counts, _ = self._postings[term]
            rows.append(row)
            counts.append(count)
        return row

    def embed(self, row: int, vector: Vector) -> None:
        slot = self._slots[row] or (self._free.pop() if self._free else self._slots_used)
        self._slots[row], self._slots_used = slot, max(self._slots_used, slot + 1)
        if slot >= (size := len(self._vectors)):
            grown = np.zeros((2 * slot + 16, len(vector)), np.float32)
            grown[:size, : self._vectors.shape[1]] = self._vectors
            self._vectors = grown
        self._vectors[slot] = _unit(vector)

    def show(self, row: int, group: int | None) -> None:
        self._groups[row] = _HIDDEN if group is None else group

    def remove(self, row: int, text: str, payer: str = "") -> None:
        self.show(row, None)
        if slot := self._slots[row]:
            self._vectors[slot] = 0
            self._free.append(slot)
        for term in terms_of(text):
            rows, counts, first = self._postings[term]
            self.bytes[payer] -= _POSTING_BYTES
            at = int(np.searchsorted(rows, row))
            del rows[at], counts[at]
            if not rows:
                del self._postings[term]
                self.bytes[first] -= _TERM_BYTES

    def search(
        self, query: str, vector: Vector | None, groups: Collection[int], most: int
    ) -> list[tuple[int, float]]:
        """Rows and their scores from 0 to 1, the best first, and of equals the newest."""
        shown = np.isin(self._groups, list(groups))
        if not len(rows := np.flatnonzero(shown)):
            return []
        scores = self.keywords * self._matches(query, shown)[rows]
        if vector is not None:
            scores += (1 - self.keywords) * self._cosines(vector, rows).clip(0, 1)
        scores = scores.round(4)
        bar = np.partition(scores, -most)[-most] if len(rows) > most else 0
        best = np.flatnonzero(scores >= bar)
        best = best[np.argsort(scores[best], kind="stable")][::-1][:most]
        return [(int(rows[each]), float(scores[each])) for each in best]

    def _matches(self, query: str, shown: NDArray[np.bool_]) -> NDArray[np.float64]:
        """BM25, as a share of the most that a text could score. Only the rows that are shown
        weigh the terms, so a score tells nothing about the others."""
        lengths, total = np.array(self._lengths), int(shown.sum())
        damping = _K1 * (1 - _B + _B * lengths / (lengths[shown].mean() or 1))
        scores, whole = np.zeros(len(lengths)), 0.0
        for term in list(terms_of(query))[:_MOST_TERMS]:
            rows, counts = np.array(self._postings.get(term, ((), ()))[:2], np.intp)
            holders = int(shown[rows].sum())
            weight = math.log(1 + (total - holders + 0.5) / (holders + 0.5))
            scores[rows] += weight * counts / (counts + damping[rows])
            whole += weight
        return scores / (whole or 1)

    def _cosines(self, vector: Vector, rows: NDArray[np.intp]) -> NDArray[np.float32]:
        """Copying a few rows out is quicker than a pass over all."""
        used = self._vectors[: self._slots_used]
        slots: NDArray[np.intp] = np.array(self._slots, np.intp)[rows]
        few = len(rows) < len(used) // 4
        return used[slots] @ _unit(vector) if few else (used @ _unit(vector))[slots]


def _unit(vector: Vector) -> NDArray[np.float32]:
    floats = vector.astype(np.float32)
    return floats / np.float32(np.linalg.norm(floats) or 1)
