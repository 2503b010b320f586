"""The Merkle log's rows: its leaves, and a node for every complete subtree."""

from collections.abc import Iterable, Iterator, Sequence

from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from folkmoot.archive import tables
from folkmoot.archive.database import add, in_parts
from folkmoot.audit import merkle
from folkmoot.audit.leaf import Kind, Leaf
from folkmoot.audit.merkle import HASH_BYTES, Node
from folkmoot.wire.errors import Code, FolkmootError

_leaf, _node = tables.leaves.c, tables.nodes.c
_LEAVES = select(_leaf.leaf, _leaf.kind, _leaf.stream, _leaf.position, _leaf.data)
_LAST = select(func.max(_node.leaf))
_NODES = select(tables.nodes).where(_node.leaf.in_(bindparam("leaves", expanding=True)))
_PAGE = 100
"""Of leaves, each of which may be half a megabyte."""


def size(db: Connection) -> int:
    last = db.scalar(_LAST)
    return 0 if last is None else int(last) + 1


def leaves(db: Connection, *where: ColumnElement[bool], limit: int | None = None) -> list[Leaf]:
    rows = db.execute(_LEAVES.where(*where).order_by(_leaf.leaf).limit(limit))
    return [Leaf(index, Kind(kind), *rest) for index, kind, *rest in rows]


def pages(db: Connection, *where: ColumnElement[bool], start: int = 0) -> Iterator[list[Leaf]]:
    while page := leaves(db, _leaf.leaf >= start, *where, limit=_PAGE):
        yield page
        start = page[-1].index + 1


def nodes(db: Connection, wanted: Iterable[Node]) -> dict[Node, bytes]:
    homes = {node: _last_leaf(node) for node in wanted}
    rows = {
        leaf: hashes
        for part in in_parts(set(homes.values()))
        for leaf, hashes in db.execute(_NODES, {"leaves": part})
    }
    if missing := set(homes.values()) - rows.keys():
        raise FolkmootError(
            Code.ALTERED,
            f"the archive's log has no hash for leaf {min(missing):,}",
            "Restore the archive from a backup.",
        )
    return {
        node: rows[leaf][node.level * HASH_BYTES :][:HASH_BYTES] for node, leaf in homes.items()
    }


def grow(db: Connection, new: Sequence[Leaf]) -> bytes:
    """Hash the leaves that come next into the tree. Return its root."""
    start = new[0].index
    edge = nodes(db, merkle.frontier(start))
    added = merkle.append(start, edge, (leaf.hash for leaf in new))
    rows = dict.fromkeys(range(start, start + len(new)), b"")
    for node, hashed in added.items():
        rows[_last_leaf(node)] += hashed
    add(db, tables.nodes, [{"leaf": leaf, "hashes": hashes} for leaf, hashes in rows.items()])
    return merkle.root(start + len(new), edge | added)


def _last_leaf(node: Node) -> int:
    return ((node.offset + 1) << node.level) - 1
