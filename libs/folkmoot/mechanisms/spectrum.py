"""Information flow: how well a graph of who talks to whom hangs together, and where it parts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

_DIGITS = 6


@dataclass(frozen=True, slots=True)
class Spectrum:
    eigenvalues: list[float]
    """Of the unweighted Laplacian, in rising order."""
    connectivity: float
    """The second of them, λ₂. It is 0 for a graph in pieces, and rises with the ways across."""
    bottlenecks: list[str]
    """Those without whom some others could not reach each other."""
    clusters: list[list[str]]
    """The two sides of the weakest cut. Empty if no cut is weaker than the rest, as in a star."""


def spectrum(links: Iterable[tuple[str, str]]) -> Spectrum:
    import numpy  # Slow to import.

    neighbours: dict[str, set[str]] = {}
    for one, other in links:
        if one != other:
            neighbours.setdefault(one, set()).add(other)
            neighbours.setdefault(other, set()).add(one)
    if not neighbours:
        return Spectrum([], 0.0, [], [])
    names = sorted(neighbours)
    adjacency = numpy.array([[other in neighbours[one] for other in names] for one in names], float)
    values, vectors = numpy.linalg.eigh(numpy.diag(adjacency.sum(axis=1)) - adjacency)
    eigenvalues = [abs(round(float(value), _DIGITS)) for value in values]

    clusters = []
    if len(names) > 3 and eigenvalues[0] < eigenvalues[1] < eigenvalues[2]:
        fiedler = vectors[:, 1].round(_DIGITS)
        side = fiedler * fiedler[fiedler.nonzero()][0] > 0  # An eigenvector's sign is arbitrary.
        clusters = [[n for n, s in zip(names, side, strict=True) if s == it] for it in (1, 0)]
    whole = _pieces(neighbours)
    bottlenecks = [n for n in names if len(neighbours[n]) > 1 and _pieces(neighbours, n) > whole]
    return Spectrum(eigenvalues, eigenvalues[1], bottlenecks, clusters)


def _pieces(neighbours: Mapping[str, set[str]], without: str | None = None) -> int:
    unreached, pieces = neighbours.keys() - {without}, 0
    while unreached:
        piece, pieces = [unreached.pop()], pieces + 1
        for name in piece:
            piece += neighbours[name] & unreached
            unreached -= neighbours[name]
    return pieces
