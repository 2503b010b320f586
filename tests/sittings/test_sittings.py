"""`aggregate`, `agree` and `solve`, through the services in one Sandbox."""

import asyncio
import json
import random
from base64 import b64decode
from dataclasses import replace
from importlib.util import find_spec
from itertools import product

import pytest

from folkmoot import FolkmootError
from folkmoot.cli.proving import proofs
from folkmoot.host import journal
from folkmoot.identity.quorum import Resolution, chain_text, digest_of
from folkmoot.mechanisms import robust
from folkmoot.project import files
from folkmoot.project.keys import Secrets, identity_file, load_keys
from folkmoot.protocols import secure_sum
from folkmoot.protocols.privacy import Privacy
from folkmoot.testing.link import Link
from folkmoot.v1.envelope_pb2 import INFORM, QUERY_REF, REQUEST, Envelope
from folkmoot.wire.content import pack
from folkmoot.wire.envelope import Draft, Message
from folkmoot_services.worker.noise import Noise
from folkmoot_services.worker.safe import Safe

pytestmark = pytest.mark.asyncio(loop_scope="module")
needs_opendp = pytest.mark.skipif(not find_spec("opendp"), reason="needs the `privacy` extra")

OWNERS = ["ash", "beech", "cedar", "dogwood", "elm"]
LOADS = [[12.3, -1], [4.5, -2], [100, -3], [0.000000001, -4], [7, -5]]
BROKEN = RuntimeError("the meter said 31337.5")

MYCIEL3 = [(1, 2), (1, 4), (1, 7), (1, 9), (2, 3), (2, 6), (2, 8), (3, 5), (3, 7), (3, 10)]
MYCIEL3 += [(4, 5), (4, 6), (4, 10), (5, 8), (5, 9), (6, 11), (7, 11), (8, 11), (9, 11), (10, 11)]


def colouring(colours, **cost):
    """Each of five parties has some vertices, and knows the edges that start at them."""
    return [
        {
            "variables": {f"v{v}": list(range(colours)) for v in range(1, 12) if v % 5 == n},
            "constraints": [
                {"differ": [f"v{a}", f"v{b}"], **cost} for a, b in MYCIEL3 if a % 5 == n
            ],
        }
        for n in range(5)
    ]


# In the open.


async def test_two_poisoners_among_nine_drag_the_mean_away_and_not_krum(moot):
    dice = random.Random(1)
    honest = [[dice.gauss(1, 0.1) for _ in range(8)] for _ in range(7)]
    updates = [[-50.0] * 8, *honest, [-50.0] * 8]

    def among_the_honest(vector):
        return all(min(c) <= x <= max(c) for x, *c in zip(vector, *honest, strict=True))

    krum = await moot.decide("krum", *updates)
    assert krum.output["value"] in honest
    assert krum.output["chosen"] not in ("ash", "ivy")
    assert len(krum.output["owners"]) == 9  # Though elm has two agents.
    assert await moot.proves(krum)
    assert max((await moot.run("mean")).output["value"]) < -10
    assert among_the_honest((await moot.run("median")).output["value"])
    assert among_the_honest((await moot.run("trimmed")).output["value"])


async def test_unfit_answers_are_left_out_and_krum_counts_only_the_rest(moot):
    answers = [[1, 2], [3, 4], [5, 6], [7, 8], [1], "7", [True, 1], [1e300, 0], BROKEN]
    mean = await moot.decide("mean", *answers)
    assert mean.output["value"] == [4, 5]
    assert mean.output["absent"] == {
        **dict.fromkeys(["elm", "fir", "gum", "holly"], "invalid_output"),
        "ivy": "skill_failed",
    }
    krum = await moot.run("krum")
    assert krum.error.code == "no_quorum"
    assert "krum needs 7 owners, and has 4" in krum.error.message


async def test_a_negotiator_that_signs_a_wrong_result_is_caught(moot, monkeypatch):
    with monkeypatch.context() as crooked:
        crooked.setattr(robust, "median", lambda rows: rows[0])
        task = await moot.decide("median", *range(9))
        await moot.idle()
    verdict = await moot.verify(task.id)
    assert (task.output["value"], verdict.verdict) == (0, "invalid")
    assert "negotiator's journal" in verdict.place


# The secure sum.


async def test_a_secure_sum_is_exact_and_says_whom_it_withstands(moot):
    task = await moot.decide("secure", *LOADS)
    assert task.output == {
        "value": [123.800000001, -15],
        "owners": OWNERS,
        "absent": {},
        "withstands": 2,
        "spare": 2,
        "disputed": [],
    }
    assert await moot.proves(task)
    story = [("negotiator", "convened a on reading"), ("a", "told b: share"), ("b", "answered")]
    told = [(event.agent, event.did) for event in (await moot.explain(task)).events]
    assert [each for each in told if each in story] == story
    # Other shares would have been dealt, and nobody can know which.
    assert (await moot.replay(task, without=["b"])).state == "unknown"


async def test_a_party_that_drops_out_counts_if_it_has_dealt(moot, tamper):
    tamper.silence("a", "share")
    tamper.silence("b", "holds")
    task = await moot.decide("secure", 1, 20, 300, 4000, 50000)
    assert (task.output["value"], task.output["absent"]) == (54320, {"ash": "timeout"})

    tamper.silence("c", "answer")
    task = await moot.run("secure")
    assert "the secure sum needs 3 owners, and has 2" in task.error.message


async def test_a_failure_under_seal_does_not_quote_the_skill(moot):
    task = await moot.decide("secure", 1, 20, 300, BROKEN, [1, 2])
    assert (task.output["value"], task.output["withstands"]) == (321, 1)
    assert task.output["absent"] == {"dogwood": "skill_failed", "elm": "invalid_output"}
    assert not any(b"31337.5" in leaf.data for leaf in (await moot.record(task)).leaves)
    assert await moot.proves(task)


async def test_under_seal_only_an_error_with_the_skills_own_code_keeps_its_words(moot):
    errors = FolkmootError("too_large", "31337.5 is too much"), FolkmootError("shut", "on holiday")
    task = await moot.decide("secure", *errors, BROKEN, BROKEN, BROKEN)
    assert "ash: a.reading failed; beech: on holiday" in task.error.message


async def test_what_was_sealed_outlasts_one_rotation_and_not_two(moot):
    keys, path = load_keys(moot.project, "f"), identity_file(moot.project, "f")
    sealed = Safe(moot.project, "f").keep(7, "label")

    def rotate():
        secrets = replace(
            Secrets.of(files.load(path)), encryption_key=Secrets.make().encryption_key
        )
        for _ in range(2):  # `up` saves the same keys again.
            secrets.save(moot.project, keys.chain, keys.root, None)
        return Safe(moot.project, "f")

    assert rotate().kept(sealed, "label") == 7
    with pytest.raises(FolkmootError, match="not sealed to f's key"):
        rotate().kept(sealed, "label")


async def test_a_private_skills_prompt_and_its_models_answer_are_sealed_too(moot):
    task = await moot.decide("estimated", *[6001.75] * 5)
    assert task.output["value"] == 7001.25
    entries = [leaf.data for leaf in (await moot.record(task)).leaves if "JOURNAL_" in leaf.stream]
    assert not any(b"6001.75" in each or b"7001.25" in each for each in entries)
    assert sum(event.act == "generate" for event in (await moot.explain(task)).events) == 5


async def test_a_false_sum_of_shares_is_corrected_and_its_owner_named(moot, tamper, monkeypatch):
    def off_by_one(to, topic, value):
        if topic != "answer":
            return value
        first, second = secure_sum.from_bytes(b64decode(value), 2)
        return secure_sum.to_text([first, second + 1])

    tamper("b", off_by_one)
    task = await moot.decide("secure", *LOADS)
    assert (task.output["value"], task.output["disputed"]) == ([123.800000001, -15], ["beech"])
    tamper("c", lambda to, topic, it: secure_sum.to_text([7, 7]) if topic == "answer" else it)
    assert (await moot.run("secure")).error.code == "invalid_output"
    with monkeypatch.context() as honest:
        await moot.idle()
        honest.setattr(tamper, "jobs", {})
        honest.setattr(tamper, "hosts", {})
        assert "b's journal" in (await moot.verify(task.id)).place


async def test_a_party_cannot_deal_anothers_shares_or_have_the_others_left_out(moot, tamper):
    overheard = {}

    def overhear(to, topic, value):
        return overheard.setdefault(to, value) if topic == "share" else value

    tamper("a", overhear)
    await moot.decide("secure", 1, 20, 300, 4000, 50000)
    tamper.hosts.clear()
    tamper(
        "b", lambda to, topic, value: {"share": overheard.get(to), "holds": []}.get(topic, value)
    )
    task = await moot.run("secure")
    assert (task.output["value"], task.output["absent"]) == (54301, {"beech": "invalid_output"})


# Who may ask.


async def test_no_agent_gets_a_private_answer_by_asking(moot):
    await moot.decide("chat", 1, 2, 3, 4, 5)
    assert (await moot.run("pry", "b.proposal")).output == 2
    for skill in ("b.reading", "b.wishes", "b.salary"):
        assert (await moot.run("pry", skill)).error.code == "forbidden"


async def test_an_agent_that_keeps_a_skill_holds_every_flow_to_its_terms(moot):
    assert (await moot.decide("among_four", 1, 2, 3, 4, 5)).output["value"] == 3
    for name in ("among_three", "all_but_one", "a.guarded", "a.rationed"):
        assert (await moot.run(name)).error.code == "forbidden"


async def test_no_agent_convenes_others_or_speaks_in_their_sitting(moot):
    task = await moot.decide("paxos", *"vwxyz")
    said = (await moot.explain(task)).graph.messages
    summons = next(each for each in said if (each.act, each.recipient) == ("query-ref", "b"))
    job = next(seat["job"] for seat in summons.content["seats"] if seat["agent"] == "b")
    prier = moot._stack.member(Link(moot._stack.broker, "prier"))
    trace = bytes.fromhex((await moot.verify(task.id)).trace.id)

    async def send(value, **fields):
        envelope = Envelope(task=task.id, trace_id=trace, **fields)
        await prier.send(prier.sign(Draft(envelope, pack(value))))
        await moot.idle()

    moot.parties.RUNS.clear()
    await send(
        summons.content,
        recipient="b",
        conversation="1",
        protocol="fipa-query",
        skill="proposal",
        performative=QUERY_REF,
        ontology="folkmoot.summons",
    )
    await send(
        {"skill": "proposal", "input": None, "timeout": None},
        recipient="negotiator",
        conversation="2",
        protocol="fipa-request",
        performative=REQUEST,
        skill="agree",
    )
    assert moot.parties.RUNS == []
    await send(
        {"kind": "chosen", "value": '"mine"'},
        recipient="b",
        conversation=f"{job}.0",
        protocol="folkmoot-control",
        performative=INFORM,
        ontology="folkmoot.chosen",
    )
    assert any("prier may not" in each.reason for each in (await moot.record(task)).refusals)


# Differential privacy.


@needs_opendp
async def test_the_budget_outlives_restarts_and_then_nothing_is_released(moot):
    means = set()
    for restarted in ("a", "b", "negotiator"):
        task = await moot.decide("noisy", 1, 2, 3, 4, 5)
        means.add(task.output["value"])
        await moot.crash(restarted)
    assert len(means - {3}) == 3
    assert await moot.proves(task)
    moot.parties.RUNS.clear()
    assert (await moot.run("noisy")).error.code == "over_budget"
    assert moot.parties.RUNS == []


@needs_opendp
async def test_replicas_that_race_for_a_budget_do_not_overspend_it(moot):
    members = [moot._stack.member(Link(moot._stack.broker, "g")) for _ in range(2)]
    replicas = [Noise(member, Safe(moot.project, "g")) for member in members]
    privacy, all_have_looked = Privacy(epsilon=0.3, bounds=(0, 1), budget=1), asyncio.Barrier(8)

    async def release(n):
        order = Message(b"", Envelope(task=f"race-{n}", skill="raced"), None, "gum", None)
        return await replicas[n % 2].release(order, privacy, 1, all_have_looked.wait)

    outcomes = await asyncio.gather(*map(release, range(8)), return_exceptions=True)
    kinds = sorted(getattr(each, "code", type(each).__name__) for each in outcomes)
    assert kinds == ["float"] * 3 + ["over_budget"] * 5


@needs_opendp
async def test_an_agents_own_budget_holds_against_a_flows(moot):
    assert (await moot.decide("greedy", 1, 2, 3, 4, 5)).state == "done"
    assert "budget of 1 for rationed" in (await moot.run("greedy")).error.message


@needs_opendp
async def test_a_retry_gives_the_same_noise_and_costs_nothing(moot):
    task = await moot.decide("retried", 1, 2, *[BROKEN] * 7)
    assert task.error.code == "no_quorum"
    said = (await moot.explain(task)).graph.messages
    first, second = (each.content for each in said if (each.sender, each.act) == ("a", "inform"))
    assert first == second != 1


@needs_opendp
async def test_numbers_are_bounded_before_the_noise_and_the_secure_sum(moot):
    task = await moot.decide("faint", -100, 5, 5, 5, 1e9)
    assert task.output["value"] == pytest.approx(5, abs=0.2)
    assert task.output["value"] != 5


# Gossip.


async def test_gossip_closes_in_on_the_mean_and_the_negotiator_relays_nothing(moot):
    task = await moot.decide("gossip", *([n, 10 * n] for n in (1, 2, 3, 4, 90)))
    assert task.output["value"] == pytest.approx([20, 200], abs=1e-2)
    assert task.output["rounds"] == 24
    assert task.output["spread"] < 1e-2 < (await moot.run("chat")).output["spread"]
    assert await moot.proves(task)
    said = (await moot.explain(task)).graph.messages
    pushes = [each for each in said if isinstance(each.content, dict) and "weight" in each.content]
    assert len(pushes) == 5 * 24
    assert "negotiator" not in {name for each in pushes for name in (each.sender, each.recipient)}


async def test_a_push_that_comes_twice_adds_no_mass(moot, tamper):
    answers = 1, 2, 3, 10, BROKEN  # Four parties end up with the very mean.

    async def stammer(honest, sitting, skill):
        tell = sitting.tell
        sitting.tell = lambda *word: [tell(*word), tell(*word)]
        return await honest(sitting, skill)

    tamper.hosts.update(dict.fromkeys("abcd", stammer))
    task = await moot.decide("chat", *answers)
    assert (task.output["value"], task.output["spread"]) == (4, 0)


async def test_gossip_goes_on_past_a_silent_party_and_an_impossible_push(moot, tamper):
    tamper.silence("a", "push.2")
    tamper("b", lambda to, topic, it: {"sums": [1e9], "weight": -1} if topic == "push.1" else it)
    task = await moot.decide("chat", 1, 2, 3, 4, 5)
    assert 1 < task.output["value"] < 5
    assert task.output["absent"] == {"ash": "timeout"}


# Paxos.


async def test_the_owners_agree_on_one_of_their_proposals(moot):
    proposals = dict(zip(OWNERS, ["x", {"ü": [1]}, None, 4.5, "z"], strict=True))
    task = await moot.decide("paxos", *proposals.values())
    assert task.output["value"] == proposals[task.output["by"]]
    assert task.output["owners"] == OWNERS
    assert await moot.proves(task)


async def test_a_majority_agrees_though_some_are_silent_or_have_nothing_to_propose(moot, tamper):
    tamper.silence("a")
    tamper.silence("b")
    task = await moot.decide("paxos", "v", "w", BROKEN, BROKEN, "z")
    assert task.output == {"value": "z", "by": "elm", "owners": ["cedar", "dogwood", "elm"]}
    tamper.silence("c")
    assert "needs 3 owners, and has 0" in (await moot.run("paxos")).error.message


async def test_a_value_that_was_accepted_outlives_its_proposer(moot, tamper):
    async def slow(honest, sitting, skill):
        async def later():
            proposal = await skill()
            await sitting.job.hear(sitting.job.now + 20_000)
            return proposal

        return await honest(sitting, later)

    tamper.hosts.update(dict.fromkeys("bcde", slow))
    tamper.silence("a", "chosen")
    task = await moot.decide("paxos", *"vwxyz")
    assert task.output == {"value": "v", "by": "ash", "owners": OWNERS[1:]}


async def test_with_no_proposal_at_all_it_fails_at_once(moot):
    began = moot.now
    task = await moot.decide("paxos", *[FolkmootError("no_slot", "nothing is free")] * 5)
    assert task.error.code == "no_slot"
    assert (moot.now - began).total_seconds() < 100


# The quorum certificate.


async def test_a_quorum_signs_and_a_false_signature_does_not_count(moot, tamper):
    task = await moot.decide("certify", "go", "go", "stop", "go", "go")
    assert (task.output["value"], task.output["owners"]) == ("go", [*OWNERS[:2], *OWNERS[3:]])
    assert len(task.output["certificate"]["signatures"]) == 4
    assert await moot.proves(task)

    tamper("c", lambda to, topic, it: {**it, "value": "go"})
    task = await moot.decide("certify", "go", "go", "stop", "go", "stop")
    assert task.error.code == "no_quorum"
    assert "c did not sign this" in task.error.message


async def test_a_liar_that_both_answers_and_fails_does_not_cut_the_others_short(moot, tamper):
    async def twice(honest, sitting, skill):
        sitting.tell("negotiator", "answer", await honest(sitting, skill))
        raise FolkmootError("no", "never mind")

    async def slow(honest, sitting, skill):
        signed = await honest(sitting, skill)
        await sitting.job.hear(sitting.job.now + 20_000)
        return signed

    tamper.hosts.update(a=twice, b=slow)
    task = await moot.decide("certify", "stop", *["go"] * 4)
    assert task.output["owners"] == OWNERS[1:]


async def test_a_negotiator_cannot_judge_signatures_by_a_root_of_its_own(moot, monkeypatch):
    def crooked(machine, input, now, facts, honest=journal.take_turn):
        return honest(machine, input, now, lambda *it: "00" * 32 if "root" in it else facts(*it))

    with monkeypatch.context() as patch:
        patch.setattr(journal, "take_turn", crooked)
        task = await moot.decide("certify", *["go"] * 5)
    assert (await moot.verify(task.id)).reason == "it judges signatures by another root"


async def test_two_certificates_for_one_decision_convict_those_who_signed_both(
    moot, tmp_path, capsys
):
    first = (await moot.decide("certify", "go", "go", "stop", "go", "go")).output
    other = (await moot.decide("certify", *["stop"] * 5)).output
    rival = Resolution(**{**first["certificate"], "digest": digest_of("stop")})

    root, asked = moot.root.hex(), {**first["certificate"], "about": digest_of("another question")}

    def nowhere():
        raise FolkmootError("bad_config", "there is no project")

    def signature(agent, owner):
        keys = load_keys(moot.project, agent)
        signed = keys.signer.key.sign(rival.signed_bytes()).signature.hex()
        return {
            "owner": owner,
            "agent": agent,
            "chain": chain_text(keys.chain),
            "signature": signed,
        }

    def second(*agents):
        owners = dict(zip("abcde", OWNERS, strict=True), e2="elm")
        listed = [signature(agent, owners[agent]) for agent in agents]
        return {"value": "stop", "certificate": {**rival.model_dump(), "signatures": listed}}

    async def judged(*results):
        paths = [tmp_path / f"{n}.json" for n in range(len(results))]
        for path, result, encoding in zip(paths, results, ["utf-16", "utf-8-sig"], strict=False):
            path.write_text(json.dumps({"output": result}), encoding)
        code = await proofs.verify(nowhere, str(paths[0]), root, None, *paths[1:], json=True)
        said = json.loads(capsys.readouterr().out)
        assert said["revocations"] == "skipped"
        return code, said["verdict"], said["convicted"]

    assert await judged(first, other) == (0, "verified", [])
    assert await judged(first, second(*"abcd")) == (1, "conflicting", ["ash", "beech", "dogwood"])
    assert await judged(first, second("a", "b", "e", "e2")) == (1, "invalid", [])
    assert await judged({**first, "value": "stop"}) == (1, "invalid", [])
    assert await judged({"certificate": asked}) == (1, "invalid", [])
    with pytest.raises(FolkmootError, match="holds no quorum certificate"):
        await judged(first, {"value": "go"})


# DPOP.


async def test_myciel3_needs_four_colours(moot):
    task = await moot.decide("solve", *colouring(4))
    colours = task.output["values"]
    assert task.output["cost"] == 0
    assert all(colours[f"v{a}"] != colours[f"v{b}"] for a, b in MYCIEL3)
    assert await moot.proves(task)
    assert not any(b"differ" in leaf.data for leaf in (await moot.record(task)).leaves)

    assert (await moot.decide("solve", *colouring(3))).error.code == "no_choice"
    assert (await moot.decide("solve", *colouring(3, cost=1))).output["cost"] == 1


async def test_the_cost_is_the_least_of_all_as_brute_force_finds(moot, full):
    for seed in range(30 if full else 2):
        dice = random.Random(seed)
        domains = {name: ["x", 1, None][: dice.randint(1, 3)] for name in "pqrstuv"}
        problems = [{"variables": {}, "constraints": []} for _ in OWNERS]
        for name, domain in domains.items():
            dice.choice(problems)["variables"][name] = domain
            over = dice.sample(sorted(domains), dice.randint(1, 3))
            rows = [[*it, dice.randint(-9, 9)] for it in product(*map(domains.get, over))]
            dice.choice(problems)["constraints"].append({"over": over, "costs": rows})

        def cost(values, problems=problems):
            rows = (
                (c["over"], row) for p in problems for c in p["constraints"] for row in c["costs"]
            )
            return sum(row[-1] for over, row in rows if row[:-1] == [values[n] for n in over])

        least = min(cost(dict(zip(domains, it, strict=True))) for it in product(*domains.values()))
        solved = (await moot.decide("solve", *problems)).output
        assert solved["cost"] == cost(solved["values"]) == least


async def test_the_largest_tables_and_vectors_fit_their_messages(moot, full):
    if not full:
        pytest.skip("moves megabytes; run with --full")
    groups = [[f"{letter}{n}" for n in range(5)] for letter in "pqrstuv"]
    rows = [[*values, 1] for values in product(range(8), repeat=5) if values[0]]
    constraints = [{"differ": each} for each in groups] + [{"over": groups[0], "costs": rows}]
    variables = {name: list(range(8)) for each in groups for name in each}
    problems = {"variables": variables}, {"constraints": constraints}, {}, {}, {}
    solved = (await moot.decide("solve", *problems)).output
    assert (solved["cost"], solved["values"]["p0"]) == (0, 0)
    total = (await moot.decide("secure", *[[-1e15, 0.5] * 2048] * 5)).output["value"]
    assert total == [-5e15, 2.5] * 2048


WIDE = {name: list(range(9)) for name in "pqrst"}


@pytest.mark.parametrize(
    ("problem", "words"),
    [
        ({"variables": WIDE, "constraints": [{"differ": list(WIDE)}]}, "59,049 cells"),
        ({"constraints": [{"differ": ["x", "y"]}]}, "'y', which nobody declares"),
        ({"variables": {"x": [1]}}, "both a and b declare 'x'"),
        ({"constraints": [{"over": ["x"], "costs": [[3, 0]]}]}, "its variable cannot take"),
        ({"constraints": [{"over": ["x"], "costs": [[1]]}]}, "constraint 0: Value error, row 0"),
    ],
)
async def test_a_flawed_problem_is_refused_with_the_reason(moot, problem, words):
    task = await moot.decide("solve", {"variables": {"x": [1, 2]}}, problem, {}, {}, {})
    assert words in task.error.message


async def test_solving_names_a_silent_party_and_gives_nothing_that_a_liar_has_spoilt(moot, tamper):
    one = {"variables": {"x": [1, 2]}, "constraints": [{"differ": ["x", "y"]}]}
    problems = one, {"variables": {"y": [1, 2]}}, {}, {}, {}
    tamper.silence("b", "given")
    assert "b did not answer in time" in (await moot.decide("solve", *problems)).error.message

    def renege(to, topic, it):
        return {**it, "places": {"y": 1 - it["places"]["y"]}} if topic == "values" else it

    tamper("b", renege)
    assert "the values break its constraints" in (await moot.run("solve")).error.message


# Crashes.

PAIR = {"variables": {"x": [1, 2]}}, {"variables": {"y": [2, 1]}, "constraints": []}
WISH = {"constraints": [{"differ": ["x", "y"]}, {"over": ["x"], "costs": [[1, 5]]}]}


@pytest.mark.parametrize(
    ("flow", "answers", "expected"),
    [
        ("secure", (1, 20, 300, BROKEN, BROKEN), {"value": 321}),
        ("chat", (1, 2, 3, 10, BROKEN), {"value": 4, "spread": 0}),
        ("paxos", ["v"] * 5, {"value": "v"}),
        ("certify", ["v"] * 5, {"value": "v"}),
        ("solve", (*PAIR, WISH, {}, {}), {"values": {"x": 2, "y": 1}}),
        pytest.param("faint", (1, 2, 3, BROKEN, BROKEN), {"spare": 0}, marks=needs_opendp),
    ],
)
async def test_no_crash_changes_the_outcome(moot, full, flow, answers, expected):
    """At every seventh journal entry. With --full, before and after each entry in some run."""
    before = moot.appends
    await moot.decide(flow, *answers)
    entries, tripwires = moot.appends - before, moot._stack.tripwires
    for first, side in product(range(1, 8), (0, 1)) if full else [(3, 0)]:
        killed = len(moot.crashed)
        for n in range(first, entries + 1, 7):
            (moot.crash_before, moot.crash_after)[(n + side) % 2](moot.appends + n)
        task = await moot.run(flow)
        assert {key: task.output[key] for key in expected} == expected
        assert (await moot.verify(task.id)).verdict == "verified"
        assert len(moot.crashed) > killed
        tripwires.before.clear()
        tripwires.after.clear()
