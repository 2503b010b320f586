"""One signature over many statements gives no more than one for each would."""

import hashlib
from dataclasses import replace

import pytest
from assembly import ROOT, chain, key, signer

from folkmoot import FolkmootError
from folkmoot.identity import batch
from folkmoot.identity.trust import Trust
from folkmoot.v1.envelope_pb2 import Envelope, Signed
from folkmoot.v1.journal_pb2 import Entry

ANN, BOB = signer("ann", "search"), signer("bob", "sales")
TRUST = Trust(ROOT)
TRUST.admit(chain("ann", "search"))
TRUST.admit(chain("bob", "sales"))


def together(who, count):
    drawn_up = [who.draw_up(Envelope(task=str(n)), b"%d" % n) for n in range(count)]
    who.sign_drawn_up()
    return drawn_up


def assert_forged(signed, signature, check=TRUST.message):
    with pytest.raises(FolkmootError) as refused:
        check(
            Signed(body=signed.body, signature=signature, salt=signed.salt, content=signed.content)
        )
    assert refused.value.code == "forged"


@pytest.mark.parametrize("count", [1, 2, 3, 5, 6, 7, 33, 63, 64, 65, 130])
def test_each_of_a_batch_verifies_alone(count):
    signed = together(ANN, count)
    assert [TRUST.message(each).value for each in signed] == list(range(count))
    assert len({each.signature[:64] for each in signed}) == -(-count // batch.MOST)
    assert len({each.signature for each in signed}) == count


def test_a_batch_can_be_checked_from_the_words_of_the_contract():
    for signed in together(ANN, 11):
        node = hashlib.sha256(b"folkmoot.v1.Envelope\0" + signed.body).digest()
        for at in range(64, len(signed.signature), 32):
            pair = sorted([node, signed.signature[at : at + 32]])
            node = hashlib.sha256(b"\1" + b"".join(pair)).digest()
        ANN.key.verify_key.verify(b"folkmoot.v1.Batch\0" + node, signed.signature[:64])


def test_no_change_to_a_signature_passes_even_once_its_batch_is_known():
    first, *others = together(ANN, 5)
    TRUST.message(first)
    good = first.signature
    for at in range(len(good)):
        assert_forged(first, good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :])
        assert_forged(first, good[:at])
    for other in (*(each.signature for each in others), good + good[-32:], good + bytes(10**6)):
        assert_forged(first, other)


def test_a_known_batch_vouches_for_nothing_under_another_name():
    mask = replace(BOB, name="ann", certificate=ANN.certificate)
    as_ann = mask.sign(Envelope(), b"1")
    as_bob = BOB.sign(Envelope(), b"1")
    statements = [b"folkmoot.v1.Envelope\0" + each.body for each in (as_ann, as_bob)]
    stolen, as_bob.signature = batch.sign_all(statements, BOB.key)
    assert TRUST.message(as_bob).envelope.sender == "bob"
    assert_forged(as_ann, stolen)


def test_a_message_does_not_pass_for_an_entry_of_its_batch():
    message, entry = ANN.draw_up(Envelope(), b"1"), ANN.draw_up(Entry(), b"1")
    ANN.sign_drawn_up()
    assert TRUST.entry(entry).sender == TRUST.message(message).envelope.sender == "ann"
    assert_forged(message, message.signature, TRUST.entry)


def test_what_was_drawn_up_before_a_rotation_is_signed_by_the_key_that_it_names():
    ann = replace(ANN)
    drawn_up = ann.draw_up(Envelope(), b"1")
    ann.rotate(to=replace(ANN, certificate=b"next", key=key("next")))
    ann.sign_drawn_up()
    assert TRUST.message(drawn_up).value == 1
