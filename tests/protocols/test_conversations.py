import pytest
from assembly import SILENT, Assembly

from folkmoot.protocols.conversation import journal_key
from folkmoot.protocols.fipa import INITIATOR, PARTICIPANT, PROTOCOLS, START, Stage
from folkmoot.protocols.machine import OutOfTurn
from folkmoot.v1 import envelope_pb2 as acts
from folkmoot.wire.envelope import Draft


def walk(protocol, *moves):
    stage = START
    for party, performative in moves:
        stage = stage and PROTOCOLS[protocol].after(stage, party, performative)
    return stage


def asks(performative):
    return INITIATOR, performative


def says(performative):
    return PARTICIPANT, performative


AWARDED = asks(acts.CFP), says(acts.PROPOSE), asks(acts.ACCEPT_PROPOSAL)


@pytest.mark.parametrize(
    ("protocol", "moves", "stage"),
    [
        ("fipa-request", [asks(acts.REQUEST), says(acts.AGREE), says(acts.INFORM)], Stage.CLOSED),
        ("fipa-request", [asks(acts.REQUEST), says(acts.REFUSE)], Stage.CLOSED),
        ("fipa-request", [asks(acts.CANCEL), asks(acts.REQUEST)], Stage.CANCELLED),
        (
            "fipa-request",
            [asks(acts.REQUEST), asks(acts.CANCEL), says(acts.INFORM)],
            Stage.CANCELLED,
        ),
        ("fipa-request", [asks(acts.REQUEST), says(acts.INFORM), says(acts.INFORM)], None),
        ("fipa-request", [asks(acts.REQUEST), says(acts.AGREE), says(acts.REFUSE)], None),
        ("fipa-request", [asks(acts.REQUEST), asks(acts.INFORM)], None),
        ("fipa-request", [asks(acts.QUERY_REF)], None),
        ("fipa-query", [asks(acts.QUERY_IF), says(acts.INFORM)], Stage.CLOSED),
        ("fipa-query", [asks(acts.QUERY_REF), says(acts.PROPOSE)], None),
        ("fipa-contract-net", [*AWARDED, says(acts.FAILURE)], Stage.CLOSED),
        ("fipa-contract-net", [asks(acts.CFP), says(acts.INFORM)], None),
        ("fipa-contract-net", [asks(acts.CFP), asks(acts.ACCEPT_PROPOSAL)], None),
        ("fipa-contract-net", [*AWARDED, asks(acts.REJECT_PROPOSAL)], None),
    ],
)
def test_the_tables_allow_the_legal_moves_and_no_others(protocol, moves, stage):
    assert walk(protocol, *moves) is stage


@pytest.mark.parametrize(
    ("sender", "change", "reason"),
    [
        ("rival", {}, "rival is no party"),
        ("asked", {"performative": acts.PROPOSE}, "may not say propose"),
        ("asked", {"task": "another"}, "another task"),
        ("asked", {"skill": "other"}, "another protocol or skill"),
        ("asked", {}, None),
    ],
)
def test_only_the_agent_that_was_asked_can_answer_and_only_in_turn(sender, change, reason):
    skills = {"work": lambda _: SILENT}
    moot = Assembly(
        {"f": {"steps": [{"ask": "asked.work"}]}}, {"asked": ("a", skills), "rival": ("b", skills)}
    )
    moot.start("f")
    moot.advance()
    request = moot.sent[-1].envelope
    fields = {"task": "task", "skill": "work", "performative": acts.INFORM, **change}
    envelope = acts.Envelope(
        recipient="coordinator",
        conversation=request.conversation,
        protocol=request.protocol,
        reply=True,
        **fields,
    )
    answer = moot.send(sender, Draft(envelope, b'"mine"'))
    address = "coordinator", journal_key(envelope)

    if reason:
        with pytest.raises(OutOfTurn, match=reason):
            moot.step(address, answer)
    else:
        moot.step(address, answer)
    assert bool(moot.machines[address].ending) == (reason is None)


def test_a_conversations_name_cannot_reach_into_a_subject():
    assert journal_key(acts.Envelope(reply=True, conversation="a.> b.1")).isalnum()
