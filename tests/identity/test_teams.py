"""A second team, in a folder of its own, joins a running stack."""

import asyncio
import contextlib
import json
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from disk import contents
from stack import Stack, until

from folkmoot import FolkmootError
from folkmoot.cli.checking.check import find_mistakes
from folkmoot.cli.keys import joining, rotation, strangers
from folkmoot.cli.keys.petitions import petitioning
from folkmoot.host.directory import fetch_roster
from folkmoot.host.member import join
from folkmoot.project import delay
from folkmoot.project.keys import Secrets, load_keys
from folkmoot.project.team import Team
from folkmoot.protocols.enrolment import Join, Transfer
from folkmoot.v1.envelope_pb2 import REQUEST, Envelope
from folkmoot.wire import subjects

HOME = """
version: 1
agents:
  local:
    owner: home
    skills:
      opinion: {rules: [{then: ours}]}
      price: {rules: [{then: 9}]}
      taste: {rules: [{then: sweet}]}
owners:
  acme: {agents: [acme-*], skills: [price, opinion, slow], count: 2}
  kind: {agents: [kind-*, guest-*], count: 2}
  strangers: {skills: [taste], count: 3, delay: 1000}
  loud: {agents: [loud-*], skills: [slow], rate: 50, storage: 2MB}
flows:
  buy: {steps: [{ask: price}]}
  long: {steps: [{ask: slow}]}
  tasting: {steps: [{vote: taste}]}
  poll: {steps: [{vote: opinion}]}
"""
AGENTS = """
    import asyncio
    from pathlib import Path

    from folkmoot import Agent, Context

    scout = Agent("scout")

    async def released(name):
        Path(f"{name}.began").touch()
        while not Path(name).exists():
            await asyncio.sleep(0.02)

    @scout.skill
    async def price(item: str) -> int:
        return 7

    @scout.skill
    async def slow(name: str, ctx: Context) -> str:
        await ctx.step("before", lambda: Path("steps").open("a").write("."))
        await released(name)
        return await ctx.step("after", lambda: "done")

    @scout.skill
    async def opinion(name: str) -> str:
        await released(name)
        return "theirs"

    @scout.skill
    async def uninvited(item: str) -> int:
        return 0
"""


def team_config(*names, owner="acme"):
    agents = {name: {"run": "agents:scout", "owner": owner} for name in names}
    return json.dumps({"version": 1, "agents": agents})


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    stack = Stack(folder, HOME, env={"FOLKMOOT_PASSPHRASE": ""})
    assert stack.cli("provision", "keys").code == 0
    (stack.project.state / "authority" / "root.json").unlink()  # It stays offline.
    with stack:
        yield stack


@pytest.fixture(scope="module")
def team(home, tmp_path_factory):
    env = {"FOLKMOOT_PASSPHRASE": "correct horse"}
    team = Stack(tmp_path_factory.mktemp("team"), team_config("acme-1"), env, agents=AGENTS)
    assert team.cli("keys", "request", "-o", home.folder / "request.json").code == 0
    issued = home.cli("keys", "issue", "request.json", "-o", team.folder / "grant.json")
    assert issued.code == 0, issued.err
    enrolled = team.cli("keys", "enrol", "grant.json", "--json")
    assert enrolled.json["agent"] == "acme-1", enrolled.err
    team.write("folkmoot.yaml", team_config("acme-1", "acme-2"))
    assert team.cli("keys", "enrol", "--json").lines[0] == enrolled.json
    return team


@pytest.fixture(scope="module")
def worker(home, team):
    with serving(home, team, "acme-1") as process:
        yield process


@contextlib.contextmanager
def serving(home, team, name):
    with team.spawn("serve", name) as process:
        try:
            until(lambda: skills(home).get(name), seconds=60)
            yield process
        finally:
            process.terminate()


def skills(home):
    async def fetch():
        async with join(home.project, "operator") as me:
            return {
                name: set(each.skills) for name, each in (await fetch_roster(me)).agents.items()
            }

    with ThreadPoolExecutor() as thread:  # Some callers have a loop running.
        return thread.submit(asyncio.run, fetch()).result()


def keys(stack, name):
    listed = asyncio.run(rotation.list_keys(stack.project))
    return {each["key"]: each["state"] for each in listed if each["name"] == name}


def verdict(home, task):
    return home.cli("verify", task, "--json").json


async def test_its_agent_wins_work_within_its_limits(home, team, worker):
    assert skills(home)["acme-1"] == {"price", "opinion", "slow"}
    async with home.connect() as moot:
        won = await moot.run("buy", "tea", id="buy-2")  # Equal bids, and this id's lot is acme's.
    assert (won.output, verdict(home, won.id)["verdict"]) == (7, "verified")


def test_no_secret_travels_and_those_on_disk_are_private(home, team):
    ours = b"".join(contents(home.project.state).values())
    sent = (home.folder / "request.json").read_text() + (team.folder / "grant.json").read_text()
    with pytest.MonkeyPatch.context() as patch:
        with pytest.raises(FolkmootError, match="is encrypted"):
            load_keys(team.project, "acme-1")
        patch.setenv("FOLKMOOT_PASSPHRASE", "wrong")
        with pytest.raises(FolkmootError, match="does not open"):
            load_keys(team.project, "acme-1")
        patch.setenv("FOLKMOOT_PASSPHRASE", "correct horse")
        secret = bytes(load_keys(team.project, "acme-1").signer.key)
    theirs = [path for path in team.project.state.rglob("*") if path.is_file()]
    assert {path.stat().st_mode & 0o777 for path in theirs} == {0o600}
    everything = ours + sent.encode() + b"".join(path.read_bytes() for path in theirs)
    assert secret not in everything
    assert secret.hex().encode() not in everything
    assert not re.search(rb"NKEY SEED", sent.encode() + b"".join(p.read_bytes() for p in theirs))


@pytest.mark.parametrize(
    ("names", "says"),
    [
        (["loud-1", "local"], "may not certify 'local'"),
        (["loud-1", "loud-2", "loud-3"], "may have 2 agents"),
    ],
)
async def test_an_owner_cannot_pass_its_limits(loud, names, says):
    loud.write("folkmoot.yaml", team_config(*names, owner="loud"))
    with pytest.raises(FolkmootError, match=says):
        await joining.enrol(loud.project, None, json=True)


@pytest.mark.parametrize(
    ("owner", "agent", "says"),
    [
        ("home", "x", "'home' itself"),
        ("other", "buy", "'buy' itself"),
        ("acme", "a", "another key"),
    ],
)
async def test_a_request_for_the_projects_own_names_is_refused(
    home, team, tmp_path, owner, agent, says
):
    asking = Stack(tmp_path, team_config(agent, owner=owner))
    joining.request(asking.project, None, tmp_path / "r.json", fresh=False)
    with pytest.raises(FolkmootError, match=says):
        await joining.issue(home.project, tmp_path / "r.json", None, None)


def test_a_file_or_a_folder_of_the_wrong_kind_is_named(home, team):
    assert "is no request" in home.cli("keys", "issue", team.folder / "grant.json").err
    assert "has no stack of its own" in team.cli("up", "--detach").err


@pytest.fixture(scope="module")
def loud(home, tmp_path_factory):
    return asyncio.run(enrolled(home, tmp_path_factory.mktemp("loud"), "loud", "loud-1", "loud-2"))


async def enrolled(home, folder, owner, *names):
    team = Stack(folder, team_config(*names, owner=owner))
    joining.request(team.project, None, folder / "request.json", fresh=False)
    await joining.issue(home.project, folder / "request.json", folder / "grant.json", None)
    await joining.enrol(team.project, folder / "grant.json", json=True)
    return team


async def hold(home, owner):
    listed = await rotation.list_keys(home.project)
    return next(each["held_back"] for each in listed if each["name"] == owner)


async def test_a_team_over_its_rate_is_slowed_and_loses_nothing(home, loud):
    log = home.project.logs / "registrar.log"

    async def write(member):
        subject, last = subjects.journal(member.name, "notes"), 0
        while "loud is within its quotas again" not in log.read_text():
            last += 1
            assert await member.bus.store(subject, b"note", unique=str(last)) == last
            await asyncio.sleep(0.005)

    async with join(loud.project, "loud-1") as one, join(loud.project, "loud-2") as two:
        await asyncio.gather(write(one), write(two))
    assert "loud is over its rate" in log.read_text()


async def test_a_slowed_agent_finishes_every_task_once(home, loud, full):
    if not full:
        pytest.skip("it is slow by design; use --full")
    loud.write("agents.py", AGENTS)
    loud.write("folkmoot.yaml", team_config("loud-1", "loud-2", owner="loud"))
    loud.write("open", "")
    log = home.project.logs / "registrar.log"
    holds = log.read_text().count("loud is over its rate")
    with serving(home, loud, "loud-2"):
        async with home.connect() as moot:
            tasks = await asyncio.gather(*(moot.run("loud-2.slow", "open") for _ in range(80)))
    assert [task.output for task in tasks] == ["done"] * 80
    assert (loud.folder / "steps").read_text() == "." * 80
    assert log.read_text().count("loud is over its rate") > holds


async def test_a_flood_is_stopped_while_other_teams_work(home, loud, worker, full):
    async with join(loud.project, "loud-1") as me, join(home.project, "operator") as operator:

        async def flood():
            while True:
                await me.bus.publish(subjects.journal("loud-1", "junk"), bytes(200_000))
                await asyncio.sleep(0.01)

        flooding = asyncio.create_task(flood())
        while (await hold(home, "loud") or {}).get("quota") != "storage":
            await asyncio.sleep(0.1)
        async with home.connect() as moot:
            ends = []
            while len(ends) < 4 or ends[-4] != ends[-1]:
                assert (await moot.run("acme-1.price", "tea")).output == 7
                ends.append(await operator.bus.end_of(subjects.journal_stream("loud-1")))
                await asyncio.sleep(0.05)
        assert not flooding.done()
        flooding.cancel()
    if full:
        home.kill("registrar")
    assert await hold(home, "acme") is None
    assert "over its storage until" in home.cli("keys", "list").out


@pytest.fixture(scope="module")
def invitation(home):
    assert home.cli("keys", "invite", "-o", "invitation.json").code == 0
    return home.folder / "invitation.json"


def stranger(folder, *names):
    agent = {"owner": "strangers", "skills": {"taste": {"rules": [{"then": "sour"}]}}}
    return Stack(folder, json.dumps({"version": 1, "agents": dict.fromkeys(names, agent)}))


@pytest.fixture(scope="module")
def guests(invitation, tmp_path_factory):
    guests = stranger(tmp_path_factory.mktemp("guests"), "guest-1", "guest-2")
    joined = guests.cli("keys", "enrol", invitation, "--json")
    assert [each["owner"] for each in joined.lines] == ["strangers"] * 2, joined.err
    return guests


async def test_strangers_have_one_vote_until_a_team_vouches_for_one(home, guests, tmp_path):
    async def tally(owner):
        async with join(home.project, "operator") as me, home.connect() as moot:
            wanted = {("guest-1", "strangers"), ("guest-2", owner)}
            while wanted - {(n, a.owner) for n, a in (await fetch_roster(me)).agents.items()}:
                await asyncio.sleep(0.1)
            while owner not in str((task := await moot.run("tasting", "tea")).output):
                await asyncio.sleep(0.1)
        return task.id, {each["answer"]: each["owners"] for each in task.output["tally"]}

    kind = await enrolled(home, tmp_path, "kind", "kind-1")
    with serving(home, guests, "guest-1"), serving(home, guests, "guest-2"):
        before, votes = await tally("strangers")
        assert votes == {"sweet": ["home"], "sour": ["strangers"]}
        assert guests.cli("keys", "request", "guest-2", "-o", tmp_path / "intro.json").code == 0
        assert kind.cli("keys", "issue", "intro.json", "-o", "voucher.json").code == 0
        await strangers.enrol(guests.project, tmp_path / "voucher.json", json=True)
        after, votes = await tally("kind")
        assert sorted(votes["sour"]) == ["kind", "strangers"]
    await rotation.revoke_keys(kind.project, "guest-2", 0)  # Its key as a stranger goes too.
    assert {verdict(home, task)["verdict"] for task in (before, after)} == {"verified"}

    # A team cannot take a stranger over against its will.
    team, secrets = Team(kind.project), Secrets.make(after=2 + Secrets.make().generation)
    chain = secrets.chain("guest-1", *team.grant.certificates, by=team.key)
    async with petitioning(kind.project) as registrar:
        with pytest.raises(FolkmootError, match="has not consented"):
            await registrar.ask(Transfer.with_consent(chain, secrets.key, of=secrets.key))


async def test_a_stranger_pays_for_its_own_key_and_displaces_nobody(home, guests):
    grant, secrets = Team(guests.project).grant, Secrets.make(after=Secrets.make().generation + 9)
    async with petitioning(guests.project) as registrar:
        key = bytes.fromhex((await registrar.register()).owners["strangers"].key)

        async def pay(request, project=key, squarings=1000):
            return await delay.prove(delay.challenge(project, request), squarings)

        async def knock(request, proof):
            sent = {"request": request.SerializeToString().hex(), "delay": proof}
            await registrar.ask(Join(issuer=grant.issuer, owner=grant.certificate, **sent))

        mine, taken = secrets.request("guest-9"), secrets.request("guest-1")
        others = replace(secrets, signing_key="11" * 32).request("guest-9")
        wrong = await pay(others), await pay(mine, bytes(32)), await pay(mine, squarings=999)
        for proof in (*wrong, "00" * 200, "ff" * 200):
            with pytest.raises(FolkmootError, match="no proof of 1,000 squarings"):
                await knock(mine, proof)
        with pytest.raises(FolkmootError, match="another stranger's"):
            await knock(taken, await pay(taken))
        await knock(mine, await pay(mine))
    with pytest.raises(FolkmootError, match="has no owner's key"):
        await rotation.revoke_keys(guests.project, "guest-9", 0)


async def test_check_names_the_extra_that_strangers_need(tmp_path, monkeypatch):
    monkeypatch.setattr(delay, "find_spec", lambda name: None)
    for config in (HOME, stranger(tmp_path, "guest-1").project.file.read_text()):
        (mistake,) = await find_mistakes(Stack(tmp_path, config).project)
        assert "`enrolment` extra" in mistake.remedy


async def test_strangers_are_bounded_and_are_sent_away_together(home, guests, invitation, tmp_path):
    late = stranger(tmp_path, "guest-4", "guest-5", "guest-6")
    with pytest.raises(FolkmootError, match="strangers may have 3 agents"):
        await strangers.enrol(late.project, invitation, json=True)
    await rotation.revoke_keys(home.project, "strangers", 0)
    async with petitioning(home.project) as registrar:
        assert (await registrar.register()).active("strangers") == []
    with pytest.raises(FolkmootError, match="does not know this login"):
        await strangers.enrol(late.project, invitation, json=True)
    await strangers.invite(home.project, tmp_path / "again.json", None)
    await strangers.enrol(stranger(tmp_path, "guest-8").project, tmp_path / "again.json", json=True)


def test_it_rotates_its_key_in_mid_task(home, team, worker):
    (old,) = keys(home, "acme-1")
    earlier = home.run("acme-1.price", "tea")["task"]
    task = home.run("long", "go", "--no-wait")["task"]
    until((team.folder / "go.began").exists)
    new = team.cli("keys", "rotate", "acme-1", "--overlap", "2s", "--json").json["key"]
    assert any(f"now signs with the key {new}" in line for line in worker.stderr)
    assert keys(home, "acme-1") == {old: "retiring", new: "active"}

    team.write("go", "")
    until(lambda: keys(home, "acme-1") == {new: "active"})
    assert home.run("long", "go", "--id", task)["output"] == "done"
    assert (team.folder / "steps").read_text() == "."
    assert {verdict(home, each)["verdict"] for each in (earlier, task)} == {"verified"}

    # Only what the old key signed is disowned, if it turns out to have been stolen.
    later = home.run("acme-1.price", "tea")["task"]
    assert team.cli("keys", "revoke", old, "--compromised-since", "1").code == 0
    assert verdict(home, earlier)["reason"] == "acme-1's key was revoked from 1"
    assert verdict(home, later)["verdict"] == "verified"


async def test_revoking_cuts_an_agent_and_its_unsent_vote(home, team, worker, monkeypatch):
    before = home.run("acme-1.price", "tea")["task"]
    poll = home.run("poll", "never", "--no-wait")["task"]
    until((team.folder / "never.began").exists)
    monkeypatch.setenv("FOLKMOOT_PASSPHRASE", "correct horse")
    async with join(team.project, "acme-1") as me, join(team.project, "acme-2") as sibling:
        monkeypatch.delenv("FOLKMOOT_PASSPHRASE")
        assert home.cli("keys", "revoke", "acme-1").code == 0
        with pytest.raises(FolkmootError):
            await me.bus.store(subjects.message("coordinator", "acme-1"), b"")
        asked = Envelope(recipient="local", task="t", protocol="fipa-request", performative=REQUEST)
        await sibling.send(me.signer.sign(asked, b"null"))

    assert worker.wait() != 0
    assert "has been revoked" in worker.stderr.read()
    async with home.connect() as moot:
        assert (await moot.wait(poll)).output["tally"] == [
            {"answer": "ours", "votes": 1, "owners": ["home"]}
        ]
    until(lambda: "acme-1" not in skills(home))
    assert {verdict(home, task)["verdict"] for task in (before, poll)} == {"verified"}
    assert home.cli("explain", poll).code == 0
    until(lambda: "acme-2 carried" in (home.project.logs / "local.log").read_text())
    assert "revoked by the project" in team.cli("keys", "enrol").err


def test_revoking_an_owner_revokes_its_agents_for_good(home, team):
    with serving(home, team, "acme-2") as process:
        assert home.cli("keys", "revoke", "acme").code == 0
        assert process.wait() != 0
    assert "is revoked" in home.cli("keys", "issue", "request.json").err
    assert team.cli("keys", "enrol").code == 3


def test_the_projects_own_agent_is_rotated_and_revoked_too(home):
    assert home.cli("keys", "rotate", "local", "--overlap", "2s").code == 0
    until(lambda: len(keys(home, "local")) == 1)
    assert home.run("buy", "tea")["output"] == 9
    assert home.cli("keys", "revoke", "local").code == 0
    assert not home.pids("local", "running")
    until(lambda: "local" not in skills(home))
    assert home.cli("keys", "rotate", "local").code == home.cli("apply").code == 0
    assert home.run("buy", "tea")["output"] == 9
