"""The register's rules, and the quotas' arithmetic, with no server."""

import random

import pytest

from folkmoot import FolkmootError
from folkmoot.protocols.quota import BURST_MS, DAY_MS, Bucket
from folkmoot.protocols.register import Register
from folkmoot.v1.identity_pb2 import Certificate
from folkmoot_services.registrar.quotas import FREE_UPKEEP, Meter

NOW = 1_800_000_000_000


def admit(register, name, key, generation=5, **limits):
    limits = {"names": [f"{name}-*"], "count": 2, **limits}
    owner = Certificate(name=name, signing_key=key, generation=generation, **limits)
    register.admit(owner, NOW, local=False)
    return register.owners[name]


def enrol(register, name, key, generation):
    owner = name.partition("-")[0]
    agent = Certificate(name=name, signing_key=key, generation=generation)
    agent.certified_by = bytes.fromhex(register.owners[owner].key)
    register.enrol(agent, agent.SerializeToString(), owner, NOW)


@pytest.fixture
def register():
    register = Register()
    admit(register, "acme", b"acme")
    admit(register, "rival", b"rival")
    enrol(register, "acme-1", b"first", 10)
    return register


@pytest.mark.parametrize(
    ("change", "arguments", "says"),
    [
        (enrol, ("acme-1", b"first", 11), "with another certificate"),
        (enrol, ("acme-1", b"second", 10), "older than its last"),
        (enrol, ("acme-1", b"second", 2**61), "in the future"),
        (enrol, ("rival-1", b"first", 10), "under another name"),
        (enrol, ("rival-1", b"rival", 10), "under another name"),
        (admit, ("third", b"first"), "under another name"),
        (admit, ("third", b"third", 0), "out of order"),
        (admit, ("third", b"third", 2**64 - 1), "in the future"),
        (admit, ("acme", b"acme", 6), "out of order"),
        (admit, ("acme-1", b"third"), "there is an agent"),
    ],
)
def test_a_key_has_one_holder_and_one_date(register, change, arguments, says):
    before = register.model_dump()
    with pytest.raises(FolkmootError, match=says):
        change(register, *arguments)
    assert register.model_dump() == before


def test_a_new_owner_of_a_name_does_not_let_the_last_back_in(register):
    register.revoke(b"acme".hex(), NOW, by_issuer=True)
    with pytest.raises(FolkmootError, match="out of order"):
        admit(register, "acme", b"heir", 4)


@pytest.mark.parametrize("seed", range(20))
def test_no_revoked_key_can_log_in_and_the_newest_can(register, seed):
    dice, agent, revoked = random.Random(seed), register.agents["acme-1"], []
    for generation in range(11, 40):
        if len(agent.keys) < 4 and dice.random() < 0.6:
            enrol(register, "acme-1", b"%d" % generation, generation)
            assert agent.cut_up_to < generation
        elif agent.keys:
            key = dice.choice(list(agent.keys))
            revoked.append(agent.keys[key].generation)
            register.revoke(key, NOW, by_issuer=False)
        assert all(each <= agent.cut_up_to for each in revoked)


def spend(meter, use, size, every_ms, seconds):
    """Try all the while, as an honest agent does. Return how many messages passed."""
    free, passed = Bucket(1000 / FREE_UPKEEP, BURST_MS), 0
    for now in range(NOW, NOW + seconds * 1000, every_ms):
        if meter.saved.reach == "all":
            meter.count(use, size, free, now)
            passed += 1
        meter.saved = meter.news(now) or meter.saved
    return passed


@pytest.mark.parametrize(("use", "each_second"), [("stored", 50), ("upkeep", 50 + FREE_UPKEEP)])
def test_an_eager_owner_gets_its_rate_and_a_burst(register, use, each_second):
    meter = Meter(admit(register, "acme", b"acme", rate=50))
    assert 60 * each_second <= spend(meter, use, 100, 5, 60) <= 62 * each_second + 1


def test_upkeep_uses_no_quota(register):
    meter = Meter(admit(register, "acme", b"acme", rate=10, storage=10**6))
    assert spend(meter, "upkeep", 8000, 50, 60) == 1200


def test_a_debt_outlives_the_registrar_but_not_new_quotas(register):
    owner = admit(register, "acme", b"acme", storage=10**6)
    meter = Meter(owner)
    assert spend(meter, "stored", 300_000, 1000, 10) == 4
    owner.usage = meter.saved
    assert (owner.usage.over, owner.usage.reach) == ("storage", "nothing")
    again = Meter(admit(register, "acme", b"acme", storage=10**6, count=3))
    assert again.news(NOW + DAY_MS // 6) is None
    assert again.news(NOW + DAY_MS // 4).reach == "all"
    assert admit(register, "acme", b"acme", storage=10**7).usage.reach == "all"
