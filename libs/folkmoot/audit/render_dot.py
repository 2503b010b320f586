"""The accountability graph in Graphviz's language."""

from itertools import groupby

from folkmoot.audit.graph import Graph
from folkmoot.audit.render_layout import caption, traffic

_SHAPES = {"person": "ellipse", "model": "cylinder", "tool": "component"}


def dot(graph: Graph) -> str:
    title = f"{graph.name}, for {graph.caller}", f"task {graph.task}", "signed facts only"
    lines = [f"digraph {{\n  rankdir=LR; labelloc=t; label={_quoted(*title)}"]
    ids = {node.id: f"n{number}" for number, node in enumerate(graph.nodes)}
    by_owner = groupby(sorted(graph.nodes, key=lambda n: n.owner), lambda n: n.owner)
    for number, (owner, nodes) in enumerate(by_owner):
        lines.append(f"  subgraph cluster_{number} {{ label={_quoted(owner)}" if owner else "  {")
        for node in nodes:
            label = _quoted(node.name, node.kind if node.kind == "agent" else caption(graph, node))
            lines.append(
                f"    {ids[node.id]} [label={label} shape={_SHAPES.get(node.kind, 'box')}]"
            )
        lines.append("  }")
    for edge in graph.edges:
        money = [f"costing {edge.money:g}"] if edge.money else []
        label = _quoted(", ".join(edge.acts), traffic([edge]), *money)
        lines.append(f"  {ids[edge.source]} -> {ids[edge.target]} [label={label}]")
    return "\n".join([*lines, "}\n"])


def _quoted(*lines: str) -> str:
    escapes = {"\\": "\\\\", '"': '\\"', "&": "&amp;"}
    safe = ("".join(escapes.get(c, c) if c.isprintable() else "\ufffd" for c in s) for s in lines)
    return '"' + "\\n".join(safe) + '"'
