"""One owner with a hundred agents gains nothing over the same owner with one."""

import random
from collections import Counter

import pytest
from assembly import SILENT, Assembly
from hypothesis import given, settings
from hypothesis import strategies as st

from folkmoot.mechanisms.bidding import PANEL
from folkmoot.mechanisms.standing import Form
from folkmoot.monitoring import Said
from folkmoot.protocols.register import Register
from folkmoot.protocols.roster import (
    CARD,
    Card,
    Listing,
    Outcomes,
    Restraint,
    Roster,
    SkillCard,
    Standing,
)
from folkmoot.testing import Sandbox
from folkmoot.v1.envelope_pb2 import INFORM, REQUEST, Envelope
from folkmoot.wire.content import MAX_BYTES, encode, pack
from folkmoot.wire.envelope import Draft, Message
from folkmoot_services.monitor.presence import Presence
from folkmoot_services.monitor.standing import Standings

HONEST = ("north", "south", "west")
FLOWS = {
    "ask": {"steps": {"ask": "work", "timeout": "1m"}},
    "vote": {"steps": {"vote": "work", "timeout": "1m"}},
    "thrifty": {"steps": {"vote": "work"}, "budget": {"hops": 9, "tokens": 4000}},
}


class Market(Assembly):
    """Runs one task after another, by a roster that the monitor's own code keeps."""

    def __init__(self, agents, flows=FLOWS, seed=None):
        super().__init__(flows, {n: (o, {"work": work}) for n, (o, work) in agents.items()}, seed)
        self.roster = Roster()
        for name, (owner, _) in agents.items():
            skills = {"work": Standing()}
            self.roster.agents[name] = Listing(owner=owner, alive=True, since=0, skills=skills)
        self._standings = Standings(self.roster)
        self._tasks = 0

    def run(self, name, input=None):
        self.sent, self.machines, self._tasks = [], {}, self._tasks + 1
        ending = super().run(name, input)
        self._count()
        return ending

    def start(self, name, input=None):
        task = f"task-{self._tasks}"
        opening = {"protocol": "fipa-request", "performative": REQUEST, "skill": name}
        envelope = Envelope(recipient="coordinator", task=task, conversation=task, **opening)
        return self.send("operator", Draft(envelope, pack(input)))

    def tried(self):
        """The agents that were shown the last task's input, in order."""
        shown = (m.envelope for m in self.sent if m.envelope.ontology == "work.input")
        return [envelope.recipient for envelope in shown]

    def owners(self, agents):
        return [self.agents[agent][0] for agent in agents]

    def _count(self):
        placed = enumerate(self.sent, self.roster.counted_to + 1)
        heard = [Said(n, 0, each.envelope, each.owner, each.signed) for n, each in placed]
        self._standings.hear(heard, heard[-1].position)

    def _fact(self, agent, kind, name):
        return self.roster.offers(name) if kind == "offers" else super()._fact(agent, kind, name)


def acting_as(owner):
    """The input says what each owner's agents do."""

    def work(input):
        if input[owner] == "fail":
            raise RuntimeError("it broke")
        return SILENT if input[owner] == "hang" else input[owner]

    return work


def market(crowd, seed=None, **options):
    owners = {f"crowd-{n}": "crowd" for n in range(crowd)} | {owner: owner for owner in HONEST}
    return Market({name: (o, acting_as(o)) for name, o in owners.items()}, seed=seed, **options)


def outcome(ending):
    return ending.value if ending.envelope.performative == INFORM else ending.error().code


SPLIT = {"crowd": "no", "north": "yes", "south": "yes", "west": "fail"}
deeds = st.sampled_from(["yes", "yes", "no", "no", "fail", "hang"])
inputs = st.fixed_dictionaries(dict.fromkeys(("crowd", *HONEST), deeds))
claims = st.fixed_dictionaries(
    dict.fromkeys(("capability", "availability"), st.sampled_from([1000, 1000, 900, 400]))
)


@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.sampled_from(["ask"] * 5 + ["vote"]), inputs), min_size=4, max_size=8),
    st.fixed_dictionaries(dict.fromkeys(("crowd", *HONEST), claims)),
    st.integers(),
)
def test_a_hundred_agents_get_the_very_contracts_and_votes_that_one_gets(tasks, claimed, seed):
    def history(crowd):
        moot = market(crowd, seed)
        moot.claims = {name: claimed[owner] for name, (owner, _) in moot.agents.items()}
        return [
            (outcome(moot.run(flow, input)), flow == "ask" and moot.owners(moot.tried()))
            for flow, input in tasks
        ]

    assert history(100) == history(1)


def test_an_owner_gets_one_try_and_its_other_keys_inherit_the_failure():
    moot = market(100)
    moot.claims = {name: {"capability": 800, "availability": 1000} for name in HONEST}
    assert moot.run("ask", {**SPLIT, "crowd": "fail", "west": "yes"}).value == "yes"
    assert moot.owners(moot.tried())[0] == "crowd"
    assert len(moot.tried()) == 2

    del moot.roster.agents[moot.tried()[0]]
    moot.run("ask", SPLIT)
    assert "crowd" not in moot.owners(moot.tried())


def test_a_fresh_key_washes_neither_wrong_answers_nor_lowered_trust():
    moot = market(2, flows={"vote": {"steps": {"vote": "work", "weights": "trust"}}})
    fresh = moot.roster.agents.pop("crowd-1")
    moot.roster.records = {"crowd": {"work": Outcomes(recent=Form(wrong=6000))}}
    moot.roster.restraints = [Restraint(agent="crowd-0", owner="crowd", credence=500)]
    before = moot.run("vote", SPLIT).value
    assert [count["votes"] for count in before["tally"]] == [2, 0.096]

    del moot.roster.agents["crowd-0"]
    moot.roster.agents["crowd-1"] = fresh
    assert moot.run("vote", SPLIT).value == before


def test_votes_and_events_earn_an_owner_no_record():
    told = {f"to:crowd-{n}.work": {"steps": {"ask": f"crowd-{n}.work"}} for n in range(3)}
    moot = market(3, flows=FLOWS | told)
    for flow in ("vote", *told):
        moot.run(flow, SPLIT)
    assert moot.roster.agents["crowd-0"].skills["work"].successes == 2
    assert moot.roster.records == {}


def test_a_crowd_fills_no_call_for_bids():
    moot = market(100)
    moot.run("ask", SPLIT)
    called = Counter(moot.owners(agent for _, agent in moot.said("cfp")[: PANEL + 3]))
    assert called == {"crowd": PANEL, **dict.fromkeys(HONEST, 1)}


@pytest.mark.parametrize(("flow", "padding"), [("vote", 400_000), ("thrifty", 0)])
def test_a_crowd_cannot_burst_a_votes_step_or_its_budget(flow, padding):
    input = {**SPLIT, "padding": "x" * padding}
    assert market(100).run(flow, input).value == market(1).run(flow, input).value


def test_a_crowd_takes_one_owners_share_of_a_votes_tokens():
    moot = market(100, flows={"vote": {"steps": {"vote": "work"}, "budget": {"tokens": 4000}}})
    moot.run("vote", SPLIT)
    handed = Counter()
    for asked in (m.envelope for m in moot.sent if m.envelope.ontology == "work.input"):
        handed[moot.agents[asked.recipient][0]] += asked.budget.tokens
    assert handed == dict.fromkeys(("crowd", *HONEST), 1000)


def test_an_agent_that_declares_effects_abstains_and_vetoes_no_vote():
    moot = market(1)
    moot.roster.agents["crowd-0"].skills["work"].kind = "effect"
    result = moot.run("vote", SPLIT).value
    assert (result["winner"], result["support"]) == ("yes", 0.5)
    assert "crowd-0" not in moot.tried()


def test_a_crowds_cards_cannot_burst_the_roster_or_push_another_owner_out():
    owners = {"first": "north", **{f"crowd-{n}": "crowd" for n in range(16)}, "last": "south"}
    roster = Roster()
    presence = Presence(roster, list(owners), Register(), {})
    for name, owner in owners.items():
        many = {f"{name}-{n}": SkillCard(on="x" * 256) for n in range(128)}
        card = Card(since=1, skills=many if owner == "crowd" else {"work": SkillCard()})
        said = Envelope(sender=name, recipient="monitor", ontology=CARD)
        presence.hear(Message(b"", said, card.model_dump(), owner, None))
    assert len(encode(roster.model_dump())) < MAX_BYTES
    assert [offer["agent"] for offer in roster.offers("work")] == ["first", "last"]


def team(size, work=lambda name: name):
    """An honest owner's agents, and a rival that is never preferred to them."""
    agents = {f"a{n}": ("team", lambda _, n=n: work(f"a{n}")) for n in range(size)}
    moot = Market({**agents, "rival": ("other", lambda _: "rival")})
    moot.claims["rival"] = {"capability": 0, "availability": 0}
    return moot


@pytest.mark.parametrize("size", [3, 20])
def test_an_owners_agents_share_its_work_as_they_fill_up(size):
    moot, winners = team(size), []
    for _ in range(size):
        winners.append(moot.run("ask").value)
        moot.claims[winners[-1]] = {"capability": 1000, "availability": 0}
    assert len(set(winners)) > size * 0.7
    assert "rival" not in winners


@pytest.mark.parametrize("size", [3, 20])
def test_the_better_of_an_owners_agents_is_found_and_then_preferred(size):
    moot = team(size)
    moot.claims |= {f"a{n}": {"capability": 700, "availability": 1000} for n in range(1, size)}
    assert [moot.run("ask").value for _ in range(15)][-5:] == ["a0"] * 5


def test_of_an_owners_agents_one_that_failed_gives_way_to_the_others():
    moot = team(2, work=lambda name: name if name == "a1" else 1 // 0)
    moot.claims["a1"] = {"capability": 900, "availability": 1000}
    winners = [moot.run("ask").value for _ in range(12)]
    assert winners[0] == "rival"
    assert winners.count("a1") >= 9  # The one that failed is tried again, now and then.


def test_an_owner_with_no_rival_has_all_its_agents_tried():
    moot = Market({f"a{n}": ("team", lambda _: 1 // 0) for n in range(PANEL + 2)})
    assert moot.run("ask").error().code == "skill_failed"
    assert sorted(moot.tried()) == sorted(moot.agents)


AGENTS = """
from folkmoot import Agent, Context

agent = Agent("agent")

@agent.skill
async def work(input: dict, ctx: Context):
    owner = ctx.agent.partition("-")[0]
    assert input[owner] != "fail"
    return owner if input[owner] == "name" else input[owner]
"""


async def test_a_crowd_of_real_agents_gains_nothing_in_the_sandbox(tmp_path, full):
    dice = random.Random(6)
    rolls = [
        {owner: dice.choice(["name", "name", "fail"]) for owner in ("crowd", *HONEST)}
        for _ in range(12)
    ]

    async def history(crowd):
        names = [*(f"crowd-{n}" for n in range(crowd)), *HONEST]
        agents = {name: {"run": "agents:agent", "owner": name.partition("-")[0]} for name in names}
        (tmp_path / "agents.py").write_text(AGENTS)
        flows = {"ask": FLOWS["ask"], "poll": {"steps": {"vote": "work"}}}
        (tmp_path / "folkmoot.yaml").write_bytes(
            pack({"version": 1, "agents": agents, "flows": flows})
        )
        async with Sandbox(tmp_path) as moot:
            tasks = [await moot.run("poll", SPLIT, id="poll")]
            for n, roll in enumerate(rolls):
                await moot.idle()  # Each award goes by the standings that the last task left.
                tasks.append(await moot.run("ask", roll, id=str(n)))
            verdicts = [await moot.verify(task.id) for task in tasks[:2]]
        assert all(verdict.holds for verdict in verdicts)
        return [task.output for task in tasks]

    poll, *winners = await history(1)
    assert poll["winner"] == "yes"
    assert {"crowd"} < set(winners)
    assert await history(100 if full else PANEL + 2) == [poll, *winners]
