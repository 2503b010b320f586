"""The accountability graph as a picture that stands alone: no script, and nothing fetched."""

from html import escape

from folkmoot.audit.graph import Graph
from folkmoot.audit.render_layout import BOX_WIDTH, Box, Link, lay_out

_MARGIN, _HEAD, _FOOT, _LEAST_WIDTH = 24, 72, 44, 620
_STYLE = """
svg { --paper: #fff; --ink: #1c2330; --faint: #5b6575; --line: #98a2b3; --cost: #b4530a;
  --caller: #e8ecf2; --service: #e8ecf2; --agent: #dcebff; --person: #dcf5e3; --model: #ffe9d2;
  --tool: #f0e4ff; font: 13px system-ui, sans-serif }
@media (prefers-color-scheme: dark) { svg { --paper: #14181f; --ink: #e8ecf2; --faint: #a3adbd;
  --line: #5b6575; --cost: #f0a35c; --caller: #2a313d; --service: #2a313d; --agent: #1d3557;
  --person: #1c4029; --model: #523311; --tool: #3a2a57 } }
text { fill: var(--ink) } .name { font-weight: 600 } .title { font-size: 17px; font-weight: 600 }
.faint { fill: var(--faint); font-size: 11px } .box { stroke: var(--line) }
.link { fill: none; stroke: var(--line); stroke-width: 1.2 } .link.cost { stroke: var(--cost) }
.label { text-anchor: end; paint-order: stroke; stroke: var(--paper); stroke-width: 3 }
"""


def svg(graph: Graph) -> str:
    layout = lay_out(graph)
    width, height = max(layout.width, _LEAST_WIDTH) + 2 * _MARGIN, layout.height + _HEAD + _FOOT
    title = f"{graph.name}, for {graph.caller}"
    legend = (
        "All that is drawn comes from signed messages and journals. "
        f"The task's {len(graph.spans):,} unsigned spans are left out."
    )
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:g}" height="{height:g}" '
        f'viewBox="0 0 {width:g} {height:g}" role="img">',
        f"<title>{_text(title)}</title><style>{_STYLE}</style>",
        '<marker id="tip" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" '
        'orient="auto-start-reverse"><path d="M0,0 8,4 0,8z" fill="var(--faint)"/></marker>',
        '<rect width="100%" height="100%" fill="var(--paper)"/>',
        f'<text class="title" x="{_MARGIN}" y="32">{_text(title, 60)}</text>',
        f'<text class="faint" x="{_MARGIN}" y="50">task {_text(graph.task, 90)}</text>',
        f'<g transform="translate({_MARGIN} {_HEAD})">',
        *map(_line, layout.links),
        *map(_label, layout.links),
        *(_box(box, _verdicts(graph, box.node.id)) for box in layout.boxes),
        f'</g><text class="faint" x="{_MARGIN}" y="{height - 16:g}">{legend}</text></svg>',
    ]
    return "\n".join(parts) + "\n"


def _line(link: Link) -> str:
    tips = ' marker-end="url(#tip)"' * link.forth + ' marker-start="url(#tip)"' * link.back
    return f'<path class="link{" cost" * bool(link.tokens)}" d="{link.path}"{tips}/>'


def _label(link: Link) -> str:
    return f'<text class="faint label" x="{link.x:g}" y="{link.y:g}">{link.label}</text>'


def _box(box: Box, verdicts: str) -> str:
    node, middle, caption = box.node, box.height / 2, verdicts or box.caption
    return (
        f'<g transform="translate({box.x:g} {box.y:g})"><title>{_text(node.name)}</title>'
        f'<rect class="box" width="{BOX_WIDTH}" height="{box.height:g}" '
        f'rx="{20 if node.kind == "person" else 6}" fill="var(--{node.kind})"/>'
        f'<text class="name" x="14" y="{middle - 3:g}">{_text(node.name, 17)}</text>'
        f'<text class="faint" x="14" y="{middle + 13:g}">{_text(caption, 24)}</text></g>'
    )


def _verdicts(graph: Graph, person: str) -> str:
    words = {True: "yes", False: "no", None: "(erased)"}
    said = [words[each.yes] for each in graph.approvals if each.person == person]
    return f"signed {', '.join(said)}" if said and person != graph.messages[0].sender else ""


def _text(text: str, most: int = 200) -> str:
    """XML has no way to hold a control character."""
    text = "".join(each if each.isprintable() else "\ufffd" for each in text[: most + 1])
    return escape(text if len(text) <= most else f"{text[: most - 1]}…")
