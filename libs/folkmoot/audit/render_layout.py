"""Where each part of an accountability graph goes on a page: callers left, models right."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean

from folkmoot.audit.graph import Edge, Graph, Node
from folkmoot.wire.subjects import COORDINATOR

BOX_WIDTH, BOX_HEIGHT = 164, 46

_COLUMNS = {"caller": 0, "service": 2, "agent": 3, "person": 3, "model": 4, "tool": 4}
_GAP, _ROW, _PORT = 168, 62, 15


@dataclass(frozen=True, slots=True)
class Box:
    node: Node
    x: float
    y: float
    height: float
    caption: str
    """Its owner, or else what it is."""


@dataclass(frozen=True, slots=True)
class Link:
    """All that passed between two nodes, either way. `source` is the one on the left."""

    source: str
    target: str
    forth: bool
    back: bool
    path: str
    """As SVG writes one."""
    label: str
    x: float
    y: float
    """Where the label ends."""
    tokens: int


@dataclass(frozen=True, slots=True)
class Layout:
    width: float
    height: float
    boxes: list[Box]
    links: list[Link]


def lay_out(graph: Graph) -> Layout:
    column = {n.id: 1 if n.id == COORDINATOR else _COLUMNS[n.kind] for n in graph.nodes}
    used = sorted(set(column.values()))
    pairs: dict[tuple[str, str], list[Edge]] = defaultdict(list)
    for edge in (edge for edge in graph.edges if edge.source != edge.target):
        left, right = sorted((edge.source, edge.target), key=lambda id: (column[id], id))
        pairs[left, right].append(edge)
    before, after = defaultdict(list), defaultdict(list)
    for left, right in pairs:
        before[right].append(left)
        after[left].append(right)

    heights = {id: max(BOX_HEIGHT, _PORT * (len(before[id]) + 1)) for id in column}
    middle: dict[str, float] = {}

    def stack(wanted: dict[str, float]) -> None:
        floor = 0.0
        for id in sorted(wanted, key=wanted.__getitem__):
            middle[id] = max(wanted[id], floor + heights[id] / 2)
            floor = middle[id] + heights[id] / 2 + _ROW - BOX_HEIGHT

    # Voters come first, so that the lines to other agents pass under the negotiator.
    agents = [node for node in graph.nodes if column[node.id] == 3]
    agents.sort(key=lambda n: (sorted(-column[id] for id in before[n.id]), n.kind, n.owner, n.name))
    stack({node.id: 0 for node in agents})
    for index, neighbours in (4, before), (2, after), (1, after), (0, after):
        near = {id: [middle[n] for n in neighbours[id] if n in middle] for id in column}
        place = min if index == 2 else fmean
        stack({id: place(near[id] or [0]) for id in column if column[id] == index})

    boxes = {
        node.id: Box(
            node,
            used.index(column[node.id]) * (BOX_WIDTH + _GAP),
            middle[node.id] - heights[node.id] / 2,
            heights[node.id],
            caption(graph, node),
        )
        for node in graph.nodes
    }
    links = []
    for (left, right), edges in pairs.items():
        ports = sorted(before[right], key=lambda id: (-column[id], middle[id]))
        port = middle[right] + _PORT * (ports.index(left) - (len(ports) - 1) / 2)
        links.append(_link(boxes[left], boxes[right], port, edges))
    width = len(used) * (BOX_WIDTH + _GAP) - _GAP
    return Layout(width, max(b.y + b.height for b in boxes.values()), list(boxes.values()), links)


def caption(graph: Graph, node: Node) -> str:
    if node.id == graph.messages[0].sender and graph.caller != node.name:
        return f"for {graph.caller}"
    return f"owner: {node.owner}" if node.kind == "agent" and node.owner else node.kind


def traffic(edges: list[Edge]) -> str:
    """Such as `2 messages, 15 tokens`."""
    count, tokens = sum(edge.count for edge in edges), sum(edge.tokens for edge in edges)
    what = "call" if ":" in edges[0].target else "message"
    return f"{count:,} {what}{'s' * (count != 1)}" + (f", {tokens:,} tokens" if tokens else "")


def _link(left: Box, right: Box, port: float, edges: list[Edge]) -> Link:
    x, y = left.x + BOX_WIDTH, left.y + left.height / 2
    level = right.x - _GAP * 0.72  # From here on it is level, and bears its label.
    if left.x == right.x:
        path = f"M{left.x:g},{y:g} C{level:g},{y:g} {level:g},{port:g} {right.x:g},{port:g}"
    else:
        turn = x + _GAP * 0.28  # It turns at once, to keep clear of any column in between.
        half = (x + turn) / 2
        path = f"M{x:g},{y:g} C{half:g},{y:g} {half:g},{port:g} {turn:g},{port:g} H{right.x:g}"
    return Link(
        source=left.node.id,
        target=right.node.id,
        forth=any(edge.source == left.node.id for edge in edges),
        back=any(edge.source == right.node.id for edge in edges),
        path=path,
        label=traffic(edges),
        x=right.x - 10,
        y=port - 4,
        tokens=sum(edge.tokens for edge in edges),
    )
