import asyncio
import json
from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import pytest
from help_desk import Desk, erased
from prov.model import ProvActivity, ProvAgent, ProvDerivation, ProvDocument, ProvEntity

from folkmoot import FolkmootError
from folkmoot.audit.account import explain
from folkmoot.audit.graph import Graph, Node, Said
from folkmoot.audit.history import History
from folkmoot.audit.measures import measure
from folkmoot.audit.render_dot import dot
from folkmoot.audit.render_layout import BOX_WIDTH, lay_out
from folkmoot.audit.render_prov import prov
from folkmoot.audit.render_svg import svg
from folkmoot.audit.replay.transcript import Transcript

HOSTILE = '"]; </text><script>alert(1)</script>\\N & \x00\x1b'


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    async def run():
        async with Desk(tmp_path_factory.mktemp("desk")) as desk:
            task = await desk.submit("case", "all of my money back")
            waiting = await desk.record(task)
            await desk.approve(task.id, by="ana", note="a good customer")
            return desk.root, waiting, await desk.record(await desk.wait(task.id))

    return asyncio.run(run())


@pytest.fixture(scope="module")
def account(records):
    root, _, ended = records
    return explain(ended, root)


def test_the_graph_has_owners_people_calls_and_approvals(account):
    nodes = {(node.id, node.kind, node.owner) for node in account.graph.nodes}
    assert nodes >= {
        ("operator", "caller", "folkmoot"),
        ("negotiator", "service", "folkmoot"),
        ("words", "agent", "search"),
        ("ben", "person", "people"),
        ("model:default", "model", ""),
        ("tool:transfer", "tool", ""),
    }
    (approval,) = account.graph.approvals
    assert (approval.person, approval.yes, approval.note) == ("ana", True, "a good customer")


def test_cost_lies_on_the_edges_to_the_agent_and_to_its_model(account):
    (call,) = (call for call in account.graph.calls if call.kind == "model")
    used = call.result["completion"]
    money = (1000 * used["input_tokens"] + 2000 * used["output_tokens"]) / 10**6
    costs = {(e.source, e.target): (e.tokens, e.money) for e in account.graph.edges if e.tokens}
    assert costs == {
        ("coordinator", call.agent): (account.tokens, money),
        (call.agent, "model:default"): (account.tokens, money),
    }


def test_no_measure_or_edge_rests_on_a_span(records, account):
    root, _, ended = records
    bare = explain(replace(ended, spans=[]), root)
    assert account.graph.spans
    assert (bare.graph, bare.measures) == (replace(account.graph, spans=[]), account.measures)


def test_an_unfinished_task_is_told_as_far_as_it_got(records):
    root, waiting, _ = records
    account = explain(waiting, root)
    assert (account.state, account.output, account.took_ms) == ("waiting", None, None)
    assert account.events[-1].did == "asked ben to approve"


def test_erased_content_leaves_who_what_and_cost_but_no_replay(records, account):
    root, _, ended = records
    left = explain(erased(ended), root)
    assert (left.state, left.tokens, left.graph.edges) == (
        "done",
        account.tokens,
        account.graph.edges,
    )
    assert all(event.erased and event.content is None for event in left.events)
    assert (left.graph.approvals[0].yes, left.measures.transparency.share) == (None, 0)
    assert "signed (erased)" in svg(left.graph)
    with pytest.raises(FolkmootError, match="has been erased"):
        Transcript(History(erased(ended), root))


def said(id, sender, recipient, act, content, *causes):
    return Said(
        id, 0, sender, recipient, act, "", "", id, act == "inform", [*causes], content, False
    )


def test_influence_and_transparency_on_a_graph_worked_out_by_hand():
    messages = [
        said("1", "boss", "echo", "request", "red green"),
        said("2", "boss", "deaf", "request", "red green"),
        said("3", "echo", "boss", "inform", {"say": "red", "reason": "blue"}, "1"),
        said("4", "deaf", "boss", "inform", "black", "2"),
        said("5", "boss", "user", "inform", "red blue", "3", "4", "lost"),
    ]
    measures = measure(Graph("t", "f", "user", 0, [], [], messages, [], [], []))
    # Each edge has a fifth of the messages. Of boss's, one is half echoed, and echo's is in full.
    assert measures.influence == {"boss": 0.1, "echo": 0.2, "deaf": 0}
    by_agent = {agent: each.share for agent, each in measures.transparency_by_agent.items()}
    assert by_agent == {"echo": 1, "deaf": 0, "boss": 0}
    assert measures.transparency.share == 0.3333
    assert measures.information_flow.eigenvalues == [0, 1, 1, 4]
    assert measures.information_flow.bottlenecks == ["boss"]


def test_prov_json_is_read_by_the_prov_package_and_marks_spans_as_unsigned(account):
    graph = replace(account.graph, caller="shop", task=HOSTILE)
    document = ProvDocument.deserialize(content=json.dumps(prov(graph)), format="json")
    assert ProvDocument.deserialize(content=document.serialize(), format="json") == document
    assert len(list(document.get_records(ProvEntity))) == len(graph.messages)
    derivations = list(document.get_records(ProvDerivation))
    assert len(derivations) == sum(len(each.causes) for each in graph.messages)
    signed = [each.get_attribute("fm:signed") for each in document.get_records(ProvActivity)]
    assert (signed.count({False}), signed.count({True})) == (len(graph.spans), len(graph.calls) + 1)
    assert {"shop", "finance", "ana"} <= {each.label for each in document.get_records(ProvAgent)}

    declared = {each.identifier for each in document.get_records() if each.is_element()}
    ends = {end for each in document.get_records() if each.is_relation() for end in each.args}
    assert {end for end in ends if hasattr(end, "uri")} <= declared
    assert "money back" not in document.serialize()


def test_no_box_covers_another_and_every_edge_is_drawn(account):
    layout = lay_out(account.graph)
    for one, other in combinations(layout.boxes, 2):
        apart = one.y + one.height < other.y or other.y + other.height < one.y
        assert apart or abs(one.x - other.x) > BOX_WIDTH
    drawn = {(link.source, link.target) for link in layout.links if link.forth}
    drawn |= {(link.target, link.source) for link in layout.links if link.back}
    assert drawn == {(e.source, e.target) for e in account.graph.edges if e.source != e.target}


def test_names_stay_text_in_svg_and_dot(account):
    nodes = [Node(n.id, n.kind, HOSTILE, n.owner) for n in account.graph.nodes]
    graph = replace(account.graph, task=HOSTILE, name=HOSTILE, caller=HOSTILE, nodes=nodes)
    picture = ElementTree.fromstring(svg(graph))
    assert not [each for each in picture.iter() if each.tag.endswith("script")]
    assert "<script>alert(1)" in "".join(picture.itertext())
    assert r'label="\"]; </text><script>alert(1)</script>\\N &amp; ' in dot(graph)
    assert dot(graph).count(" -> ") == len(graph.edges)
