"""The Merkle tree of RFC 6962, over a store that keeps the hash of each complete subtree.

Nothing here reads the store. `frontier`, `inclusion` and `consistency` say which of its nodes are
needed, O(log n) for each leaf, so that they can be fetched in one query.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from folkmoot.wire.content import digest

HASH_BYTES = 32


class Node(NamedTuple):
    """The complete subtree over `2**level` leaves, from leaf `offset * 2**level`."""

    level: int
    offset: int


class BadProof(Exception):
    """The hashes do not prove what they are offered for."""


def leaf_hash(data: bytes) -> bytes:
    return digest(b"\0", data)


def node_hash(left: bytes, right: bytes) -> bytes:
    return digest(b"\1", left, right)


def frontier(size: int) -> list[Node]:
    """The nodes that `root` and `append` read, in a tree of this size."""
    return nodes_of([range(size)])


def root(size: int, store: Mapping[Node, bytes]) -> bytes:
    return hashes_of([range(size)], store)[0] if size else digest()


def append(size: int, store: Mapping[Node, bytes], leaves: Iterable[bytes]) -> dict[Node, bytes]:
    """The nodes that these leaf hashes add to a tree of `size` leaves. No node ever changes."""
    edge = [store[node] for node in frontier(size)]
    added = {}
    for index, leaf in enumerate(leaves, size):
        node, hashed = Node(0, index), leaf
        added[node] = hashed
        while node.offset % 2:
            node = Node(node.level + 1, node.offset // 2)
            added[node] = hashed = node_hash(edge.pop(), hashed)
        edge.append(hashed)
    return added


def inclusion(indices: Iterable[int], size: int) -> list[range]:
    """The subtrees whose hashes prove these leaves together. For one, its RFC 6962 audit path."""

    def beside(tree: range, inside: list[int]) -> list[range]:
        if len(inside) == tree.stop - tree.start:
            return []
        left, right = _halves(tree)
        cut = bisect_left(inside, right.start)
        if cut == len(inside):
            return [*beside(left, inside), right]
        if cut == 0:
            return [*beside(right, inside), left]
        return beside(left, inside[:cut]) + beside(right, inside[cut:])

    wanted = sorted(set(indices))
    if not wanted or wanted[0] < 0 or wanted[-1] >= size:
        raise BadProof(f"the leaves are not among the {size:,} of the log")
    return beside(range(size), wanted)


def consistency(old: int, new: int) -> list[range]:
    """The subtrees whose hashes prove that the tree of `new` leaves extends that of `old`."""
    if not 0 < old <= new:
        raise BadProof(f"a log of {new:,} leaves cannot be shown to extend one of {old:,}")
    tree, path = range(new), []
    while tree.stop != old:
        left, right = _halves(tree)
        tree, other = (left, right) if old <= left.stop else (right, left)
        path.append(other)
    if tree.start:  # Otherwise it is the old tree, whose root the verifier has.
        path.append(tree)
    return path[::-1]


def nodes_of(subtrees: Iterable[range]) -> list[Node]:
    return [node for tree in subtrees for node in _complete(tree)]


def hashes_of(subtrees: Iterable[range], store: Mapping[Node, bytes]) -> list[bytes]:
    hashes = []
    for tree in subtrees:
        *lefts, hashed = (store[node] for node in _complete(tree))
        for left in reversed(lefts):
            hashed = node_hash(left, hashed)
        hashes.append(hashed)
    return hashes


def check_inclusion(
    leaves: Mapping[int, bytes], size: int, root: bytes, proof: Sequence[bytes]
) -> None:
    """`leaves` are leaf hashes, by their index."""
    known = _labelled(inclusion(leaves, size), proof)
    known |= {range(index, index + 1): hashed for index, hashed in leaves.items()}
    if _fold(range(size), known) != root:
        raise BadProof("the leaves and their proof do not lead to the log's root")


def check_consistency(
    old: int, old_root: bytes, new: int, new_root: bytes, proof: Sequence[bytes]
) -> None:
    known = _labelled(consistency(old, new), proof)
    if old == new:
        extends = old_root == new_root
    else:
        if old.bit_count() == 1:
            known[range(old)] = old_root
        extends = (_fold(range(old), known), _fold(range(new), known)) == (old_root, new_root)
    if not extends:
        raise BadProof(f"the log's first {old:,} leaves are not those of the earlier log")


def _labelled(subtrees: list[range], proof: Sequence[bytes]) -> dict[range, bytes]:
    if len(proof) != len(subtrees):
        raise BadProof(f"the proof has {len(proof):,} hashes, and needs {len(subtrees):,}")
    return dict(zip(subtrees, proof, strict=True))


def _fold(tree: range, known: Mapping[range, bytes]) -> bytes:
    if (hashed := known.get(tree)) is None:
        left, right = _halves(tree)
        return node_hash(_fold(left, known), _fold(right, known))
    if len(hashed) != HASH_BYTES:  # Or bytes could be moved from one hash to its neighbour.
        raise BadProof(f"a hash is {len(hashed):,} bytes long")
    return hashed


def _halves(tree: range) -> tuple[range, range]:
    middle = tree.start + (1 << (tree.stop - tree.start - 1).bit_length() - 1)
    return range(tree.start, middle), range(middle, tree.stop)


def _complete(tree: range) -> Iterator[Node]:
    start = tree.start
    while start < tree.stop:
        level = (tree.stop - start).bit_length() - 1
        yield Node(level, start >> level)
        start += 1 << level
