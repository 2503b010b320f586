from dataclasses import replace

import pytest
from assembly import ROOT, chain, key, signer
from hypothesis import given
from hypothesis import strategies as st

from folkmoot import FolkmootError
from folkmoot.identity.trust import Trust, parse
from folkmoot.v1.envelope_pb2 import Envelope, Signed
from folkmoot.v1.journal_pb2 import Entry

ANN, BOB = signer("ann", "search"), signer("bob", "sales")


def trust():
    trust = Trust(ROOT)
    trust.admit(chain("ann", "search"))
    trust.admit(chain("bob", "sales"))
    return trust


def refusal(check, *arguments):
    with pytest.raises(FolkmootError) as refused:
        check(*arguments)
    return refused.value.code


def test_a_signed_message_names_its_sender_and_owner():
    message = trust().message(ANN.sign(Envelope(recipient="bob"), b'{"a":1}'))
    assert (message.envelope.sender, message.owner, message.value) == ("ann", "search", {"a": 1})


@pytest.mark.parametrize(
    "impostor",
    [
        replace(BOB, name="ann"),
        replace(BOB, name="ann", certificate=ANN.certificate),
        replace(ANN, key=key("stranger")),
        signer("ann", "elsewhere"),
    ],
    ids=["own certificate", "her certificate", "another key", "unknown owner"],
)
def test_nobody_speaks_under_anothers_name(impostor):
    assert refusal(trust().message, impostor.sign(Envelope(), b"1")) == "forged"


def test_an_owner_certifies_only_the_names_that_it_was_given():
    assert refusal(trust().admit, chain("coordinator", "sales", allowed=["bob"])) == "forged"


def test_a_chain_from_another_root_is_refused():
    assert refusal(trust().admit, chain("eve", "sales", root="another")) == "forged"


def test_an_agent_cannot_act_as_an_owner():
    real = chain("ann", "search")
    real.owner.CopyFrom(real.agent)
    assert refusal(trust().admit, real) == "forged"


def test_a_journal_entry_cannot_pass_for_a_message():
    assert refusal(trust().message, ANN.sign(Entry(), b"1")) == "forged"


def test_bytes_cannot_be_moved_from_the_content_to_the_salt():
    signed = ANN.sign(Envelope(), b"1000")
    signed.salt, signed.content = signed.salt + b"100", b"0"
    assert refusal(trust().message, signed) == "altered"


@given(st.sampled_from(["body", "signature", "salt", "content"]), st.integers(0), st.integers(0, 7))
def test_any_flipped_bit_is_refused(part, place, bit):
    signed = ANN.sign(Envelope(recipient="bob", task="refund"), b'{"pay":10}')
    data = bytearray(getattr(signed, part))
    data[place % len(data)] ^= 1 << bit
    setattr(signed, part, bytes(data))
    assert refusal(trust().message, signed) in ("forged", "altered", "malformed")


@given(st.binary())
def test_any_bytes_are_refused_with_a_reason(data):
    assert refusal(lambda: trust().message(parse(Signed, data))) in ("forged", "malformed")
