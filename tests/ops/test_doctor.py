"""The checks that need no stack. Those that do are in test_operations.py."""

import random
import shutil

import pytest
from model_server import ModelServer

from folkmoot.bus.cut import quietest
from folkmoot.cli.doctor import clocks, keys, lag, models, server, streams
from folkmoot.cli.doctor.server import Server
from folkmoot.cli.operating.stack import provision, restoring
from folkmoot.project.authority import issue_keys
from folkmoot.project.folder import Project
from folkmoot.project.keys import identity_file, root_file
from folkmoot.wire.errors import FolkmootError


def project_in(folder, more=""):
    folder.mkdir(exist_ok=True)
    (folder / "folkmoot.yaml").write_text(f"version: 1\n{more}")
    issue_keys(project := Project(folder))
    return project


def statuses(findings):
    findings = list(findings)
    assert all(each.remedy for each in findings if each.status != "ok")
    return [each.status for each in findings]


def test_keys_that_others_can_read_or_the_root_does_not_vouch_for(tmp_path):
    project, other = project_in(tmp_path / "a"), project_in(tmp_path / "b")
    assert statuses(keys.check(project)) == ["ok"]
    identity_file(project, "auditor").chmod(0o640)
    shutil.copy(identity_file(other, "monitor"), identity_file(project, "monitor"))
    shutil.copy(identity_file(project, "operator"), identity_file(project, "gateway"))
    identity_file(project, "coordinator").unlink()
    identity_file(project, "negotiator").write_text('{"version": 1}')
    said = " | ".join(each.message for each in keys.check(project))
    for fault in ("0640", "not from this root", "gateway's certificate", "has no key", "damaged"):
        assert fault in said
    root_file(project).unlink()
    assert statuses(keys.check(project)) == ["failure"]


async def test_a_model_that_is_missing_or_whose_server_is(tmp_path):
    with ModelServer(lambda body: "") as served:
        url = served.url.replace("//", "//me:hush@")
        listed = {"a": (url, "scripted"), "b": (url, "other"), "c": (f"{url}/x", "scripted")}
        text = "".join(f"  {k}: {{url: '{u}', name: {n}}}\n" for k, (u, n) in listed.items())
        project = project_in(tmp_path, f"models:\n{text}")
        assert statuses(await models.check(project)) == ["ok", "failure", "warning"]
    assert statuses(found := await models.check(project)) == ["failure"] * 3
    assert "hush" not in str(found)
    assert not served.requests


def test_old_servers_and_those_that_do_not_sync():
    servers = [Server("n", version, 0, None) for version in ("2.8.4", "2.10.27", "2.12.0-RC.1")]
    assert statuses(server.versions(servers)) == ["failure", "warning", "ok"]
    told = [{"jetstream": {"config": {"max_memory": 1} | c}} for c in ({}, {"sync_always": True})]
    servers = [Server("n", "", 0, each) for each in told]
    assert statuses(server.syncing(servers, local=True)) == ["warning", "ok"]


def test_clocks_are_held_to_the_servers():
    servers = [Server("n1", "", 5000, None), Server("n2", "", 5200, None)]
    found = [each.message for each in clocks.skews(servers, {"right": 5100, "fast": 9000})]
    assert found == [
        "the clock of this machine is 5.0 s behind the server's",
        "the clock of fast is 4.0 s ahead of the server's",
        "the clocks of n2 and n1 differ by 200 ms",
    ]


def test_a_late_heartbeat_is_no_wrong_clock():
    beats = {("late", b"1"): [-3, -2500], ("off", b"1"): [-1, -2], ("off", b"2"): [-9000, -9400]}
    assert clocks.furthest_out(beats) == {"late": -3, "off": -9000}


def test_a_stream_that_is_nearly_full_or_has_too_few_replicas():
    config = {"name": "S", "retention": "limits", "storage": "file", "max_age": 0, "discard": "new"}
    config |= {"max_msgs_per_subject": -1, "max_msgs": -1, "max_bytes": 100, "num_replicas": 1}
    stream = {"config": config, "state": {"bytes": 50, "messages": 1}}
    assert not list(streams.faults(stream, 1))
    stream["state"]["bytes"] = 95
    stream["cluster"] = {"replicas": [{"name": "n2", "offline": True}]}
    assert statuses(streams.faults(stream, 3)) == ["warning"] * 3


def test_a_busy_agent_is_not_a_stuck_one_and_an_archive_may_not_be_ahead():
    def look(delivered, cursor=9):
        consumer = {"num_pending": 5, "num_ack_pending": 64, "ack_floor": {"stream_seq": 0}}
        consumer["delivered"] = {"stream_seq": delivered}
        return lag.Look({("S", "clerk"): consumer}, {"S": cursor}, {"S": 9})

    assert statuses(lag.stalls(look(1), look(1))) == ["warning"]
    assert statuses(lag.stalls(look(1, 3), look(2, 4))) == []
    assert statuses(lag.stalls(look(1), look(2, 10))) == ["failure"]


def test_a_backups_instant_begins_the_longest_silence():
    assert quietest([7]) == 7
    for seed in range(50):
        stamps = sorted(random.Random(seed).sample(range(1000), 20))
        at = stamps.index(quietest(stamps))
        assert stamps[at + 1] - stamps[at] == max(map(int.__sub__, stamps[1:], stamps))


async def test_a_folder_that_is_half_restored_is_not_started(tmp_path):
    restoring(project := project_in(tmp_path)).touch()
    with pytest.raises(FolkmootError, match="--replace"):
        await provision(project, "streams")
