"""A second team, in a folder of its own, joins a running stack."""

import asyncio
import contextlib
import json
import re

import pytest
from stack import Stack, until

from folkmoot import FolkmootError
from folkmoot.cli import joining, rotation
from folkmoot.host.member import join
from folkmoot.project.keys import load_keys
from folkmoot.v1.envelope_pb2 import REQUEST, Envelope
from folkmoot.wire import subjects

HOME = """
version: 1
agents:
  local:
    owner: home
    skills: {opinion: {rules: [{then: ours}]}, price: {rules: [{then: 9}]}}
owners:
  acme: {agents: [acme-*], skills: [price, opinion, slow], count: 2}
  loud: {rate: 50, storage: 2MB}
flows:
  buy: {steps: [{ask: price}]}
  long: {steps: [{ask: slow}]}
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
    return {each["name"]: set(each["skills"]) for each in home.cli("agents", "--json").lines}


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
    ours = b"".join(p.read_bytes() for p in home.project.state.rglob("*") if p.is_file())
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
        (["acme-1", "local"], "may not certify 'local'"),
        (["acme-1", "acme-2", "acme-3"], "may have 2 agents"),
    ],
)
def test_an_owner_cannot_pass_its_limits(team, names, says):
    team.write("folkmoot.yaml", team_config(*names))
    refused = team.cli("keys", "enrol")
    team.write("folkmoot.yaml", team_config("acme-1", "acme-2"))
    assert (refused.code, says in refused.err) == (1, True), refused.err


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
    loud = Stack(tmp_path_factory.mktemp("loud"), team_config("loud-1", "loud-2", owner="loud"))
    joining.request(loud.project, None, request := loud.folder / "request.json", fresh=False)
    asyncio.run(joining.issue(home.project, request, grant := loud.folder / "grant.json", None))
    asyncio.run(joining.enrol(loud.project, grant, json=True))
    return loud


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


async def test_a_flood_is_stopped_while_other_teams_work(home, loud, worker):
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
    assert await hold(home, "acme") is None
    assert "over its storage until" in home.cli("keys", "list").out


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
    assert home.cli("show", task, "--json").json["output"] == "done"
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
    assert "acme-1" not in skills(home)
    assert {verdict(home, task)["verdict"] for task in (before, poll)} == {"verified"}
    assert home.cli("explain", poll).code == 0
    assert "acme-2 carried" in (home.project.logs / "local.log").read_text()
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
    assert "local" not in skills(home)
    assert home.cli("keys", "rotate", "local").code == home.cli("apply").code == 0
    assert home.run("buy", "tea")["output"] == 9
