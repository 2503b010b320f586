"""Shamir's secret sharing, over the integers modulo a prime. A share is a point of a polynomial,
so the sum of several secrets' shares is a share of their sum."""

from collections.abc import Callable, Iterable, Mapping, Sequence

PRIME = 2**127 - 1


def split(
    secret: int, threshold: int, xs: Iterable[int], below: Callable[[int], int], prime: int = PRIME
) -> list[int]:
    """The share at each of `xs`. `below(n)` must give a secret, uniform number under n."""
    polynomial = [secret, *(below(prime) for _ in range(threshold - 1))]
    return [_at(polynomial, x, prime) for x in xs]


def recover(
    shares: Mapping[int, Sequence[int]], threshold: int, prime: int = PRIME
) -> tuple[list[int], set[int]] | None:
    """A vector of secrets from vectors of shares by x, and the xs whose shares are wrong.

    Two shares beyond the threshold correct one wrong one. None if more than that are wrong.
    """
    wrong: set[int] = set()
    while 2 * len(wrong) <= len(shares) - threshold:
        xs = [x for x in sorted(shares) if x not in wrong]
        base, spare = xs[:threshold], xs[threshold:]
        rows = [shares[x] for x in base]
        misfits = (
            place
            for x in spare
            for place, y in enumerate(_interpolated(base, rows, x, prime))
            if y != shares[x][place]
        )
        if (place := next(misfits, None)) is None:
            return _interpolated(base, rows, 0, prime), wrong
        if not (found := _outliers({x: shares[x][place] for x in xs}, threshold, prime)):
            break
        wrong |= found
    return None


def _at(polynomial: Sequence[int], x: int, prime: int) -> int:
    y = 0
    for coefficient in reversed(polynomial):
        y = (y * x + coefficient) % prime
    return y


def _interpolated(xs: list[int], rows: list[Sequence[int]], at: int, prime: int) -> list[int]:
    """Lagrange's formula, for each column of `rows`."""
    weights = []
    for x in xs:
        above = below = 1
        for other in (other for other in xs if other != x):
            above, below = above * (at - other), below * (x - other)
        weights.append(above * pow(below, -1, prime) % prime)
    columns = zip(*rows, strict=True)
    return [sum(w * y for w, y in zip(weights, ys, strict=True)) % prime for ys in columns]


def _outliers(points: Mapping[int, int], threshold: int, prime: int) -> set[int]:
    """Berlekamp and Welch: the points are off the polynomial Q / E, where Q(x) = y E(x) at all."""
    errors = (len(points) - threshold) // 2
    equations = [
        [x**n for n in range(threshold + errors)]
        + [-y * x**n for n in range(errors)]
        + [y * x**errors]
        for x, y in points.items()
    ]
    if (unknowns := _solved(equations, prime)) is None:
        return set()
    rest, locator = unknowns[: threshold + errors], [*unknowns[threshold + errors :], 1]
    quotient = [0] * threshold
    for n in reversed(range(threshold)):
        quotient[n] = rest[n + errors]
        for m, coefficient in enumerate(locator):
            rest[n + m] = (rest[n + m] - quotient[n] * coefficient) % prime
    return set() if any(rest) else {x for x, y in points.items() if _at(quotient, x, prime) != y}


def _solved(rows: list[list[int]], prime: int) -> list[int] | None:
    """Any solution of linear equations, each given with its right side last."""
    width = len(rows[0]) - 1
    pivots: dict[int, list[int]] = {}
    for column in range(width):
        if (pivot := next((row for row in rows if row[column] % prime), None)) is None:
            continue
        rows.remove(pivot)
        inverse = pow(pivot[column], -1, prime)
        pivot = [each * inverse % prime for each in pivot]
        for row in (*rows, *pivots.values()):
            row[:] = [(a - row[column] * b) % prime for a, b in zip(row, pivot, strict=True)]
        pivots[column] = pivot
    if any(row[-1] % prime for row in rows):
        return None
    return [pivots[column][-1] if column in pivots else 0 for column in range(width)]
