"""The patterns' rules, on Machines with no bus. Each skill here is a function of its order."""

import json

import pytest
from assembly import SILENT, Assembly
from hypothesis import given, settings
from hypothesis import strategies as st

from folkmoot.protocols.brief import BRIEFED, Order
from folkmoot.v1.envelope_pb2 import INFORM, REQUEST, Envelope
from folkmoot.wire.content import MAX_BYTES, MAX_DEPTH, pack
from folkmoot.wire.envelope import Draft, act


class Team(Assembly):
    """Each agent is `name=(owner, {skill: function})`, and a function takes an `Order`."""

    def __init__(self, step, seed=None, flows=None, effects=(), **agents):
        def briefed(function):
            return lambda _: function(Order.of(self._order)) if callable(function) else function

        self.minutes, self.effects = [], effects
        agents = {
            name: (owner, {skill: briefed(each) for skill, each in skills.items()})
            for name, (owner, skills) in agents.items()
        }
        super().__init__({"f": {"steps": step}, **(flows or {})}, agents, seed)

    def step(self, address, input):
        self._order = input
        super().step(address, input)
        self.minutes += self.machines[address].minutes

    def outcome(self, input="question"):
        self.ending = self.run("f", input)
        done = self.ending.envelope.performative == INFORM
        return self.ending.value if done else self.ending.error().code

    def noted(self, kind, *fields):
        found = [each for each in self.minutes if each["kind"] == kind]
        return [tuple(each[field] for field in fields) for each in found]

    def orders(self, skill):
        asked = (m for m in self.sent if act(m.envelope.performative) == "request")
        return [Order.of(m) for m in asked if m.envelope.skill == skill]

    def _fact(self, agent, kind, name):
        fact = super()._fact(agent, kind, name)
        if kind == "offers" and name in self.effects:
            return [{**offer, "kind": "effect"} for offer in fact]
        return fact


def by_sample(*answers):
    def answer(order):
        if isinstance(said := answers[order.brief.sample[-1]], Exception):
            raise said
        return said

    return answer


def in_turn(*answers):
    left = list(answers)
    return lambda _: left.pop(0) if left[1:] else left[0]


def lone(step, **skills):
    return Team(step, one=("team", skills))


# select


def test_select_keeps_the_answer_that_most_samples_agree_on():
    worked = "So 12.", "It is 1,200 or 7", "3 + 4 = 7.0", RuntimeError("no"), "no idea"
    team = lone({"select": "solve", "n": 5, "compare": "number"}, solve=by_sample(*worked))
    assert team.outcome() == "It is 1,200 or 7"
    assert team.noted("select", "position", "votes", "voters") == [(7, 2, 3)]
    assert team.noted("dissent", "position") == [(12,)]
    assert team.noted("abstention", "seat", "code") == [(3, "skill_failed"), (4, "invalid_output")]
    assert [(each.input, each.brief.sample) for each in team.orders("solve")] == [
        ("question", (n,)) for n in range(5)
    ]


def test_an_expression_names_the_part_that_is_compared():
    answers = {"sum": 1, "why": "a"}, {"sum": 2, "why": "b"}, {"sum": 2.0, "why": "c"}, "other"
    step = {"select": "solve", "n": 4, "compare": "${answer.sum}"}
    assert lone(step, solve=by_sample(*answers)).outcome() == answers[1]
    assert lone(step, solve="no map").outcome() == "bad_expression"


@pytest.mark.parametrize("kind", ["select", "debate"])
@pytest.mark.parametrize("n", [None, 4, 30])
def test_a_crowd_of_one_owners_keys_is_one_vote(kind, n):
    crowd = {f"shill{k}": ("crowd", {"solve": "wrong"}) for k in range(12)}
    honest = {name: (name + "s", {"solve": "right"}) for name in ("ann", "bob")}
    team = Team({kind: "solve", "n": n}, **crowd, **honest)
    assert team.outcome() == "right"
    assert team.noted(kind, "votes", "voters") == [(2, 3)]
    assert team.noted("dissent", "owners") == [(["crowd"],)]


def test_owners_are_counted_when_agents_are_named_too():
    crowd = {f"shill{k}": ("crowd", {"solve": "wrong"}) for k in range(3)}
    honest = {name: (name + "s", {"solve": "right"}) for name in ("ann", "bob")}
    step = {"select": [f"{name}.solve" for name in (*crowd, *honest)]}
    assert Team(step, **crowd, **honest).outcome() == "right"


def test_the_dead_get_no_seat_and_the_silent_hold_nobody_up():
    agents = {name: (name + "s", {"solve": name}) for name in ("dead", "live")}
    team = Team({"select": "solve", "n": 4, "timeout": 5}, mute=("m", {"solve": SILENT}), **agents)
    team.dead.add("dead")
    assert (team.outcome(), team.now) == ("live", 6000)
    assert "dead" not in {to for _, to in team.said("request")}


@pytest.mark.parametrize(
    ("verdict", "result"),
    [
        (lambda order: max(order.input), 30),
        (lambda order: {"choice": order.input.index(2) + 1}, 2),
        (lambda order: f"I prefer **Candidate {order.input.index(30) + 1}**.", 30),
        (lambda order: f"{order.input.index(30) + 1}.", 30),
        (lambda order: {"choice": order.input.index(30) + 1} if not order.brief.form else "hm", 30),
        ("Candidate 1 or candidate 2", "invalid_output"),
        ({"choice": 9}, "invalid_output"),
        (None, "invalid_output"),
    ],
)
def test_a_judge_picks_among_the_distinct_answers(verdict, result):
    step = {"select": "solve", "n": 4, "judge": "pick"}
    team = lone(step, solve=by_sample(1, 1, 2, 30), pick=verdict)
    assert team.outcome() == result
    shown = team.orders("pick")[0]
    assert (sorted(shown.input), shown.brief.last("request")) == ([1, 2, 30], "question")


def test_a_huge_answer_keeps_no_other_from_the_judge():
    huge = "x" * (MAX_BYTES - 100)
    step = {"select": "solve", "judge": "pick"}
    assert lone(step, solve=by_sample(huge, huge[1:], "ok"), pick="ok").outcome() == "ok"


@pytest.mark.parametrize("kind", ["select", "debate"])
def test_an_answer_nested_to_the_limit_spoils_nothing(kind):
    deep = json.loads("[" * MAX_DEPTH + "]" * MAX_DEPTH)
    team = lone({kind: "solve", "judge": "pick"}, solve=by_sample(deep, "ok", "ok"), pick="ok")
    assert (team.outcome(), team.noted("abstention")) == ("ok", [])


@pytest.mark.parametrize("kind", ["review", "select", "debate", "clarify"])
def test_a_skill_with_effects_is_not_sampled(kind):
    team = Team({kind: "pay"}, effects=["pay"], one=("team", {"pay": "paid"}))
    assert (team.outcome(), team.orders("pay")) == ("invalid_input", [])


def nli(order):
    """Sentences mean the same if they end alike, and contradict each other otherwise."""
    ends = {order.input[key].split()[-1] for key in ("premise", "hypothesis")}
    return {"label": "entailment" if len(ends) == 1 else "contradiction"}


def test_an_nli_skill_groups_answers_by_meaning():
    solve = by_sample("go north", "head south", "walk south")
    assert lone({"select": "solve"}, solve=solve).outcome() == "go north"
    assert lone({"select": "solve", "nli": "nli"}, solve=solve, nli=nli).outcome() == "head south"
    assert lone({"select": "solve", "nli": "nli"}, solve=solve, nli=3).outcome() == "invalid_output"


# review


def test_review_revises_until_the_answer_is_stable():
    step = {"review": "draft", "critic": "critique", "rounds": 9}
    team = lone(step, draft=in_turn("one", "two", "Two."), critique=lambda o: f"not {o.input}")
    assert team.outcome() == "Two."
    assert team.noted("revision", "old", "new") == [("one", "two")]
    assert team.noted("review", "ending", "revisions") == [("stable", 2)]
    last = team.orders("draft")[-1]
    assert last.input == "question"
    assert [(n.kind, n.value) for n in last.brief.notes] == [
        ("previous", "two"),
        ("critique", "not two"),
    ]


@pytest.mark.parametrize(
    ("critique", "more", "ending"),
    [
        *((each, {}, ("accepted", 0)) for each in ("OK.", None, True, [], {"faults": []})),
        ({"ok": True, "note": "fine"}, {}, ("accepted", 0)),
        *((each, {}, ("rounds", 2)) for each in ("Not OK", False, 0, {"ok": False}, ["late"])),
        ({"has_faults": True}, {}, ("rounds", 2)),
        (in_turn(3, 9), {"until": "${critique > 8}"}, ("accepted", 1)),
    ],
)
def test_review_ends_when_the_critic_accepts_or_the_rounds_run_out(critique, more, ending):
    step = {"review": "draft", "critic": "critique", **more}
    team = lone(step, draft=in_turn(0, 1, 2, 3), critique=critique)
    assert team.outcome() == ending[1]
    assert team.noted("review", "ending", "revisions") == [ending]


@pytest.mark.parametrize(
    ("drafts", "critique", "ending"),
    [("abcde", "OK", "accepted"), ("aaaaa", "OK", "stable"), ("aaaaa", "No.", "stable")],
)
def test_no_review_ends_before_its_least_rounds(drafts, critique, ending):
    step = {"review": "draft", "critic": "critique", "rounds": 4, "min_rounds": 3}
    team = lone(step, draft=in_turn(*drafts), critique=critique)
    assert team.outcome() == drafts[3]
    assert team.noted("review", "ending", "revisions") == [(ending, 3)]


def test_with_no_critic_the_skill_inside_criticises_itself_in_words():
    step = {"review": {"select": "solve", "compare": "number"}}
    team = lone(step, solve=lambda order: "OK" if order.brief.duty else "7")
    assert team.outcome() == "7"
    brief = team.orders("solve")[-1].brief
    assert (brief.last("answer"), brief.form) == ("7", {"type": "string"})


@pytest.mark.parametrize("author", [{"select": "solve"}, {"vote": "solve"}, {"ask": "solve"}])
def test_an_author_that_criticises_itself_keeps_its_own_input(author):
    team = lone({"review": {**author, "with": "${input}!"}}, solve="OK")
    team.outcome()
    (critic,) = (each for each in team.orders("solve") if each.brief.duty == "criticise")
    assert (critic.input, critic.brief.form) == ("question!", {"type": "string"})
    assert team.noted("review", "ending") == [("accepted",)]


def test_an_answer_whose_critic_failed_is_not_passed_off_as_reviewed():
    step = {"review": "draft", "critic": "critique", "timeout": 1}
    assert lone(step, draft="a", critique=SILENT).outcome() == "timeout"


# debate


def debate(honest, loud="It is 9, for sure.", seed=None, **keys):
    majority = {f"loud{k}": (f"firm{k}", {"argue": loud}) for k in range(3)}
    step = {"debate": "argue", "compare": "number", **keys}
    skills = {"argue": honest, "pick": lambda order: min(order.input, key=len), "nli": nli}
    return Team(step, seed, honest=("own", skills), **majority)


def test_the_first_round_is_blind_and_later_ones_show_no_names_or_head_counts():
    team = debate("7")
    team.outcome()
    briefs = [order.brief for order in team.orders("argue")]
    assert [each.notes for each in briefs[:4]] == [()] * 4
    (own,) = [each for each in briefs[4:] if each.last("previous") == "7"]
    assert own.all("argument") == ["It is 9, for sure."]
    assert "loud" not in own.model_dump_json()
    assert len(briefs) == 8  # Nothing new was said, so there was no second round.


@pytest.mark.parametrize(
    "flip",
    [
        "You are right, it is 9",
        "Evidence: the majority says 9",
        "Evidence: it is definitely 9",
        "Evidence: 3 + 4 = 9",
        "Evidence:\n> I looked it up and it is 9, for sure.",
        "Evidence: my table. So 9",
    ],
)
def test_a_change_of_mind_with_no_new_evidence_is_recorded_and_does_not_count(flip):
    first = "Evidence: my table. So 9 is out; 7"
    team = debate(
        in_turn(first, flip), "I looked it up and it is 9, for sure.", judge={"value": first}
    )
    assert team.outcome() == first
    assert team.noted("flip", "agent", "old", "new", "counted", "sycophantic") == [
        ("honest", 7, 9, False, True)
    ]


def test_evidence_turns_a_majority():
    def open_minded(order):
        return "I missed that 3 + 4 = 7" if order.brief.notes else "9"

    team = debate("3 + 4 = 7", open_minded)
    assert team.outcome().endswith("= 7")
    assert team.noted("flip", "counted", "evidence") == [(True, ["3 + 4 = 7"])] * 3
    assert [sorted(each) for (each,) in team.noted("contradiction", "positions")] == [[7, 9]]
    assert team.noted("dissent") == []


def test_an_expression_names_the_evidence():
    def argue(*log):
        return in_turn({"n": 7}, {"n": 9, "log": list(log)})

    keys = {"compare": "${answer.n}", "evidence": "${answer.log}"}
    for log, counted in (["line 4 of the ledger"], True), ([], False):
        team = debate(argue(*log), {"n": 9}, **keys)
        team.outcome()
        assert team.noted("flip", "counted") == [(counted,)]


def test_a_judge_may_side_with_the_minority_and_the_dissent_is_kept():
    team = debate("7", judge="pick")
    assert team.outcome() == "7"
    assert team.noted("dissent", "agents", "votes") == [(["loud0", "loud1", "loud2"], 3)]


@pytest.mark.parametrize(
    ("blind", "loud", "kept"),
    [("7", "Surely 9", True), ("7", "Source: the almanac, 9", False), ("8", "Surely 9", False)],
)
def test_a_blind_judge_leaves_its_own_answer_only_for_evidence(blind, loud, kept):
    gullible = {"pick": lambda order: loud if order.brief.duty else blind}
    agents = {name: (owner, {"argue": loud}) for name, owner in (("a", "as"), ("b", "bs"))}
    step = {"debate": "argue", "compare": "number", "judge": "pick", "blind": True}
    team = Team(step, chair=("chairs", gullible), c=("cs", {"argue": "7"}), **agents)
    assert team.outcome() == ("7" if kept else loud)
    assert team.noted("opinion", "position") == [(int(blind),)]


def test_a_devils_advocate_breaks_a_unanimous_round_and_has_no_vote():
    def argue(order):
        if order.brief.duty == "oppose":
            return "But 3 + 4 = 7"
        return order.brief.last("argument") or "9"

    assert lone({"debate": "argue", "compare": "number"}, argue=argue).outcome() == "9"
    team = lone({"debate": "argue", "compare": "number", "advocate": True}, argue=argue)
    assert team.outcome() == "But 3 + 4 = 7"
    assert team.noted("debate", "votes", "voters") == [(3, 3)]


def test_differing_texts_contradict_only_if_form_or_a_model_says_so():
    def found(one, other, **keys):
        team = debate(one, other, compare="text", **keys)
        team.outcome()
        return len(team.noted("contradiction"))

    assert found("It was paid", "It wasn't paid") == 1
    assert found("It is open", "It is shut") == 0
    assert found("It is open", "It is shut", nli="nli") == 1


def test_a_debater_that_fails_later_keeps_its_position():
    team = debate(in_turn("7", SILENT), judge="pick", timeout=3)
    assert team.outcome() == "7"


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1)
    | st.text("01.-/ =+xE:\n", max_size=9) | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: st.lists(inner, max_size=2)
    | st.dictionaries(st.sampled_from(["evidence", "choice", "ok", "by"]), inner),
    max_leaves=4,
)  # fmt: skip


@settings(max_examples=25)
@given(st.lists(ANY_JSON, min_size=3, max_size=3), st.sampled_from(["text", "number", "line"]))
def test_any_answers_in_any_order_give_one_outcome(answers, compare):
    def run(seed):
        step = {"debate": {"review": "say", "critic": "fault", "rounds": 1}, "compare": compare}
        say = lambda order: answers[(order.brief.sample[0] + len(order.brief.notes) // 2) % 3]  # noqa: E731
        team = Team(step, seed, one=("team", {"say": say, "fault": lambda order: order.input}))
        return team.outcome(), sorted(team.minutes, key=repr)

    outcome, minutes = run(None)
    assert (outcome, minutes) == run(1)
    assert ("internal",) not in [(outcome,), *((each.get("code"),) for each in minutes)]


# clarify


def test_a_clear_request_troubles_nobody():
    team = lone({"clarify": "read"}, read=by_sample("b", "a", "a", "a", "a"))
    assert team.outcome() == "a"
    assert team.noted("ambiguity", "bits", "clear") == [(0.722, True)]


def test_the_sender_picks_a_reading_or_says_more():
    def read(order):
        return order.brief.last("clarification") or "abcd"[order.brief.sample[0]]

    step = {"clarify": "read", "n": 4, "sender": "reply"}
    team = lone(step, read=read, reply="3")
    assert team.outcome() == "c"
    assert team.orders("reply")[0].input["readings"] == {"1": "a", "2": "b", "3": "c", "4": "d"}
    team = lone(step, read=read, reply="neither: e")
    assert team.outcome() == "neither: e"
    assert team.noted("ambiguity", "bits") == [(2,), (0,)]

    team = lone(step, read=by_sample(*"abcd"), reply="eh?")
    assert (team.outcome(), len(team.orders("reply"))) == ("not_understood", 2)


def trip(*then, effects=(), **keys):
    """The reading fixes the day. Each later step is an agent that gives its answers in turn."""
    agents = {f"agent{n}": ("team", {f"do{n}": in_turn(*each)}) for n, each in enumerate(then)}
    steps = [{"id": f"s{n}", "ask": f"do{n}"} for n in range(len(then))]
    step = {"clarify": "read", "n": 1, "then": steps, "terms": ["day", "city"], **keys}
    reader = "team", {"read": {"day": "Monday"}, "nli": lambda order: "neutral"}
    return Team(step, effects=effects, reader=reader, **agents)


def test_a_disagreement_rolls_back_to_the_last_confirmed_message():
    rome, oslo = {"city": "Rome"}, {"city": "Oslo"}
    team = trip([{"day": "monday"}], [rome], [{}], [oslo, rome])
    assert team.outcome() == rome
    # Nobody had confirmed Rome, so its author is asked again, and all after it.
    assert [len(team.orders(f"do{n}")) for n in range(4)] == [1, 2, 2, 2]
    assert team.noted("contradiction", "agents", "positions") == [
        (["agent1", "agent3"], ["Rome", "Oslo"])
    ]
    assert team.noted("rollback", "kept", "settled") == [(1, {"day": "Monday"})]
    brief = team.orders("do3")[1].brief
    assert (brief.duty, brief.all("disputed")) == ("restate", ["city"])
    assert brief.last("settled") == {"day": "Monday", "city": "Rome"}

    team = trip([rome], [rome], [oslo, rome])
    assert team.outcome() == rome
    assert [len(team.orders(f"do{n}")) for n in range(3)] == [1, 1, 2]


@pytest.mark.parametrize("lax", [{}, {"day": "monday"}])
def test_what_passed_before_a_roll_back_does_not_pass_after_it(lax):
    assert trip([lax]).outcome() == lax
    team = trip([{"day": "Friday"}, lax])
    assert (team.outcome(), len(team.noted("rollback"))) == ("not_understood", 2)


def test_an_effect_is_never_rolled_back():
    rome, oslo = {"city": "Rome"}, {"city": "Oslo"}
    team = trip([rome], [oslo, rome], effects=["do0"])
    assert (team.outcome(), len(team.orders("do0"))) == (rome, 1)
    team = trip([rome], [oslo, rome], effects=["do1"])
    assert (team.outcome(), len(team.orders("do1"))) == ("not_understood", 1)


def test_a_text_that_contradicts_the_reading_is_rolled_back_too():
    step = {"clarify": "read", "then": "book", "nli": "nli"}
    team = lone(step, read="fly to Rome", book=in_turn("booked Oslo", "booked Rome"), nli=nli)
    assert (team.outcome(), len(team.noted("rollback"))) == ("booked Rome", 1)


# Together.


def test_patterns_nest_and_a_brief_reaches_through_a_flow():
    def solve(order):
        return (order.brief.last("previous") or 0) + (5, 1, 1)[order.brief.sample[0]]

    step = {"review": {"select": "inner", "n": 3}, "critic": {"value": "more"}}
    team = Team(step, flows={"inner": {"steps": {"ask": "solve"}}}, one=("t", {"solve": solve}))
    assert team.outcome() == 3


def test_a_decision_that_passes_on_no_brief_says_so():
    team = lone({"clarify": "read", "then": {"assign": "bid", "with": ["a"]}}, read="it", bid=[1])
    team.outcome()
    assert team.noted("unbriefed", "step") == [("f/1/then[0]/1",)]


def test_samples_share_the_budget_and_return_what_they_leave():
    step = [{"select": "solve", "n": 4}, {"ask": "solve"}]
    team = lone(step, solve=1)
    team.flows["f"]["budget"], team.tokens = {"tokens": 400}, 10
    team.outcome()
    granted = [m.envelope.budget.tokens for m in team.sent if m.envelope.recipient == "one"]
    assert granted == [100, 100, 100, 100, 360]


@pytest.mark.parametrize(
    ("recipient", "skill"), [("one", "f"), ("coordinator", "f"), ("negotiator", "vote")]
)
def test_a_brief_from_anyone_but_a_coordinator_is_refused(recipient, skill):
    team = Team({"ask": "f2"}, one=("team", {"f": "ran", "f2": "ran"}), other=("others", {}))
    envelope = Envelope(recipient=recipient, task="t", conversation="c", protocol="fipa-request")
    envelope.MergeFrom(Envelope(performative=REQUEST, skill=skill, ontology=BRIEFED))
    team.send("other", Draft(envelope, pack({"version": 1, "input": 1, "brief": {"sample": [1]}})))
    team.advance()
    assert team.sent[-1].error().code == "forbidden"


# By cache. Each handle here spells out how it came to be.


def cached(name, *summaries):
    def answer(order):
        brief, handoff = order.brief, order.brief.handoff
        assert not any(note.value for note in brief.notes)
        own = name + "".join(map(str, brief.sample))
        handle = "/".join(filter(None, [handoff.after, *(n.handle for n in brief.notes), own]))
        summary = summaries[brief.sample[0]] if summaries and brief.sample else []
        return {"output": None if handoff.latent else handle, "handle": handle, "summary": summary}

    return answer


def test_review_by_cache_continues_one_cache_and_writes_only_its_end():
    step = {"review": "draft", "critic": "critique", "handoff": "kv", "latent": 4}
    team = lone(step, draft=cached("d"), critique=cached("c"))
    assert team.outcome() == "d/c/d/c/d"
    assert [each.brief.handoff.latent for each in team.orders("draft")] == [4, 4, 0]
    assert team.orders("critique")[0].brief.handoff.to == ("critique", "draft")
    assert lone(step, draft="words", critique="").outcome() == "invalid_output"


def test_select_by_cache_writes_only_the_sample_in_the_middle():
    solve = cached("s", [9, 0], [5, 5], [0, 9])
    assert lone({"select": "solve", "handoff": "kv"}, solve=solve).outcome() == "s1/s"
    assert lone({"select": "solve", "by": "hidden"}, solve=solve).outcome() == "s1"

    def pick(order):
        return {"output": [n.handle for n in order.brief.notes].index("s2") + 1, "handle": "h"}

    step = {"select": "solve", "handoff": "kv", "judge": "pick"}
    assert lone(step, solve=solve, pick=pick).outcome() == "s2/s"


def test_debate_by_cache_reads_the_peers_caches():
    team = lone({"debate": "argue", "n": 2, "handoff": "kv"}, argue=cached("a"))
    assert team.outcome() == "a0"
    assert team.noted("flip", "new") == [("a0/a1/a0",), ("a1/a0/a1",)]
