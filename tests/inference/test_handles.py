"""Who may use a handle."""

import pytest
from assembly import ROOT, chain, signer

from folkmoot.identity.trust import Trust
from folkmoot.models.passes import AT_WORK, FORGET, Pass, show
from folkmoot.project.keys import Keys
from folkmoot.v1.envelope_pb2 import CFP, REQUEST, Envelope
from folkmoot.wire.content import pack
from folkmoot_services.inference.handles import Notary
from folkmoot_services.inference.recipe import Recipe, Text
from folkmoot_services.inference.request import Refusal

RECIPE = Recipe((Text((5, 6, 7)),))
OWNERS = {"coordinator": "folkmoot", "auditor": "folkmoot", "ann": "a", "bob": "b"}
TRUST = Trust(ROOT)
for name, owner in OWNERS.items():
    TRUST.admit(chain(name, owner))


def notary(folder, name="inference", root=ROOT):
    keys = Keys(signer(name, "folkmoot"), chain(name, "folkmoot"), root, "", b"", None)
    return Notary(keys, folder / "erased")


def said(sender, value, **fields):
    return TRUST.message(signer(sender, OWNERS[sender]).sign(Envelope(**fields), pack(value)))


def at_work(agent="bob", skill="check", task="t", asker="coordinator", shown_by=None, **more):
    more = {"performative": REQUEST, "trace_id": b"1", **more}
    order = said(asker, "secret", recipient=agent, skill=skill, task=task, **more)
    word = said(shown_by or agent, order.id.hex(), recipient="inference", ontology=AT_WORK)
    return Pass.model_validate(show([word, order], TRUST))


def forgetting(sender, *tasks):
    word = said(sender, tasks, recipient="inference", ontology=FORGET)
    return Pass.model_validate(show([word], TRUST))


def handle(notary):
    return notary.give(RECIPE, notary.order(at_work("ann", "solve")), "w", ["check", "ann.pick"])


@pytest.mark.parametrize("reader", [("bob", "check"), ("ann", "pick")])
def test_its_recipient_opens_it_even_after_a_restart(tmp_path, reader):
    given, restarted = handle(notary(tmp_path)), notary(tmp_path)
    assert restarted.open(given, restarted.order(at_work(*reader)), "w").parts == RECIPE.parts


@pytest.mark.parametrize(
    ("shown", "weights", "words"),
    [
        ({"task": "u"}, "w", "another task"),
        ({"trace_id": b"2"}, "w", "another task"),
        ({"performative": CFP}, "w", "not given to bob"),
        ({"asker": "bob"}, "w", "another's part"),
        ({"skill": "pick"}, "w", "not bob.pick"),
        ({"shown_by": "ann"}, "w", "not given to ann"),
        ({}, "x", "other weights"),
    ],
)
def test_nobody_else_does(tmp_path, shown, weights, words):
    service = notary(tmp_path)
    with pytest.raises(Refusal, match=words):
        service.open(handle(service), service.order(at_work(**shown)), weights)


def test_a_handle_or_a_pass_from_elsewhere_is_refused(tmp_path):
    service = notary(tmp_path)
    good, order = handle(service), service.order(at_work())
    altered = good[:120] + ("A" if good[120] != "A" else "B") + good[121:]
    for bad in (altered, good[:-8], good[4:], "kv1.é", "", handle(notary(tmp_path, "other"))):
        with pytest.raises(Refusal, match="not signed by this service"):
            service.open(bad, order, "w")
    with pytest.raises(Refusal, match="not from this root"):
        notary(tmp_path, root=bytes(32)).order(at_work())
    with pytest.raises(Refusal, match="shows no order"):
        service.order(Pass(shown=[at_work().shown[0], at_work(task="u").shown[1]]))


def test_an_erased_task_has_no_use_of_handles_for_good(tmp_path):
    service = notary(tmp_path)
    with pytest.raises(Refusal, match="Only the auditor"):
        service.forget(forgetting("ann", "t"))
    service.order(at_work())
    service.forget(forgetting("auditor", "t"))
    for each in (service, notary(tmp_path)):
        assert each.order(at_work(task="u"))
        with pytest.raises(Refusal, match="erased"):
            each.order(at_work())
