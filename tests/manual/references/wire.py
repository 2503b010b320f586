import inspect
import re

from manual.references.markdown import table

from folkmoot.protocols.fipa import PROTOCOLS
from folkmoot.v1.envelope_pb2 import Performative
from folkmoot.wire.errors import Code


def paragraphs():
    yield "# Protocols and error codes"
    yield (
        "[`proto/`](../../proto/folkmoot/v1) defines the messages. A conversation may make only "
        "these moves, besides the initiator's `cancel` and either party's `not-understood`."
    )
    for protocol in PROTOCOLS.values():
        yield f"## {protocol.name}"
        rows = [
            (stage.value, party.value, f"`{spoken(move)}`", then.value)
            for (stage, party, move), then in protocol.moves.items()
        ]
        yield table(["When it", "the", "may say", "and then it"], rows)
    yield "## Error codes"
    yield "Any other code is one that a skill raised as its answer."
    groups = re.findall(r"# (.*)\.\n((?: +\w+ = .*\n)+)", inspect.getsource(Code))
    rows = [(why, ", ".join(f"`{c}`" for c in re.findall('"(.*)"', of))) for why, of in groups]
    yield table(["What happened", "Codes"], rows)


def spoken(performative):
    return Performative.Name(performative).lower().replace("_", "-")
