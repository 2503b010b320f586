from assembly import ROOT, chain, key
from fuzz.mutations import damaged, scramble

from folkmoot import FolkmootError
from folkmoot.identity.quorum import chain_text, vouched_for
from folkmoot.identity.signing import domain, revoke
from folkmoot.identity.trust import Trust, parse
from folkmoot.v1.envelope_pb2 import Signed
from folkmoot.v1.identity_pb2 import Certificate, Chain, Revocation
from folkmoot.wire.envelope import NEVER

TRUE = chain("ann", "search", allowed=["ann", "search-*"])
ANN = Trust(ROOT).admit(TRUE)


def signed_by(name, statement):
    body = statement.SerializeToString()
    return Signed(body=body, signature=key(name).sign(domain(statement) + body).signature)


def test_a_damaged_chain_is_refused_or_names_the_same_agent(fuzz):
    def trial(dice):
        try:
            if dice.random() < 0.2:
                text = damaged(chain_text(TRUE).encode(), dice).decode(errors="replace")
                admitted = vouched_for(text, "ann", "search", ROOT)
            else:
                admitted = Trust(ROOT).admit(parse(Chain, damaged(TRUE.SerializeToString(), dice)))
        except FolkmootError as error:
            return error.code
        assert admitted == ANN
        return "same"

    assert {"malformed", "forged"} <= fuzz(trial, 300)


def test_whatever_an_owner_signs_it_stays_within_its_names(fuzz):
    def trial(dice):
        scramble(agent := parse(Certificate, TRUE.agent.body), dice)
        if dice.random() < 0.3:
            agent.name = damaged(b"search-1", dice).decode(errors="replace")
        offered = Chain(issuer=TRUE.issuer, owner=TRUE.owner, agent=signed_by("search", agent))
        try:
            admitted = Trust(ROOT).admit(offered)
        except FolkmootError as error:
            return error.code
        assert admitted.owner == "search" and admitted.lineage[:3] == ANN.lineage[:3]
        assert admitted.name == "ann" or admitted.name.startswith("search-")
        assert admitted.name.isascii() and not set(admitted.name) & set(" .*>\0\r\n")
        return "admitted"

    assert fuzz(trial, 300) == {"admitted", "malformed", "forged"}


def test_only_those_above_a_key_revoke_it(fuzz):
    def trial(dice):
        by = dice.choice(("search", "ann", "sales"))
        scramble(said := parse(Revocation, revoke(ANN.lineage[-1], key(by)).body), dice)
        try:
            (trust := Trust(ROOT)).revoke(signed_by(by, said), 7)
        except FolkmootError as error:
            return error.code
        since = trust.revoked_from(ANN)
        assert since == NEVER or (by == "search" and since <= 7)
        return since == NEVER

    assert {True, False, "malformed"} <= fuzz(trial, 200)
