"""`restore`. Nothing is touched until the whole file has been found sound."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

import uvloop

from folkmoot.archive import moving
from folkmoot.bus.connection import Bus
from folkmoot.bus.cut import append
from folkmoot.bus.snapshots import list_consumers, list_streams, put_snapshot
from folkmoot.cli.backups.backup_file import (
    ARCHIVE,
    CONFIG,
    NOT_COPIED,
    STATE,
    Backup,
    Stream,
    damaged,
    open_backup,
)
from folkmoot.cli.operating import stack
from folkmoot.cli.operating.administration import as_admin, nats_alone
from folkmoot.cli.operating.runstate import RunState
from folkmoot.cli.terminal import moment, say, show, show_json
from folkmoot.project import files
from folkmoot.project.archive import archive_location
from folkmoot.project.authority import access_file, issue_keys
from folkmoot.project.folder import CONFIG_NAME, Project
from folkmoot.project.keys import load_root, root_file
from folkmoot.project.provision import provision_bus
from folkmoot.wire.errors import Code, FolkmootError

_WAIT_SECONDS = 30


def restore(path: Path, file: Path | None, *, replace: bool, json: bool) -> int:
    with open_backup(path) as backup:
        project = _project(backup, file)
        project.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        running = project.runs_nats and RunState(project).load() is not None
        _check_target(project, backup, running=running, replace=replace)
        with tempfile.TemporaryDirectory(dir=project.state, prefix=".restore-") as scratch:
            backup.extract(ARCHIVE, archive := Path(scratch, ARCHIVE))
            if fault := moving.fault_of(archive, bytes.fromhex(backup.manifest.root)):
                raise damaged(path, fault)
            if running:
                stack.down(project)
            uvloop.run(_restore(project, backup, archive, replace=replace))

    taken, streams = moment(backup.manifest.taken), len(backup.manifest.streams)
    if json:
        show_json({"taken": taken, "streams": streams})
    else:
        show(f"restored {streams} streams and the archive, as they were at {taken}")
    say("Any erasure, revocation or effect since then is unknown to it.")
    return stack.up(project, detach=True, reload=False, json=False) if running else 0


def _project(backup: Backup, file: Path | None) -> Project:
    """A folder with no configuration gets the backup's."""
    given = (file or Path(CONFIG_NAME)).expanduser()
    if not (config := given / CONFIG_NAME if given.is_dir() else given).exists():
        files.write_private(config, backup.read(CONFIG))
        say(f"{config} is the backup's. The agents' code is yours to bring.")
    project = Project(config)
    project.document = project.read()
    return project


def _check_target(project: Project, backup: Backup, *, running: bool, replace: bool) -> None:
    root = load_root(root_file(project)).hex() if root_file(project).exists() else None
    if not backup.manifest.keys and root != backup.manifest.root:
        raise FolkmootError(
            Code.BAD_CONFIG,
            f"the backup holds no keys, and those of its root are not in {project.state}",
            "Put root.pub, keys/ and authority/ there first.",
        )
    if shutil.disk_usage(project.state).free < backup.size:
        message = f"{project.state} has no room for {backup.size:,} bytes"
        raise FolkmootError(Code.TOO_LARGE, message, "Free some, or set FOLKMOOT_STATE.")
    store = access_file(project).with_name("jetstream")
    in_the_way = {
        "the stack is running": running,
        "there are another root's keys": root not in (None, backup.manifest.root),
        "there are streams": project.runs_nats and store.exists(),
        "there is an archive": moving.holds_record(archive_location(project)),
    }
    for what, found in in_the_way.items():
        if found and not replace:
            raise _occupied(what)


async def _restore(project: Project, backup: Backup, archive: Path, *, replace: bool) -> None:
    async with contextlib.AsyncExitStack() as held:
        if not held.enter_context((run := RunState(project)).claim()):
            raise FolkmootError(Code.CONFLICT, "a stack is running here", "Run `folkmoot down`.")
        if project.runs_nats:
            files.save(stack.restoring(project), {})
        else:
            await _check_bus(project, replace=replace, reachable=False)
        if replace:
            _set_aside(project, keys=backup.manifest.keys)
        for name in backup.files:
            if not (project.state / name).exists():
                files.write_private(project.state / name, backup.read(STATE + name))
        issue_keys(project)
        stack.arrange_tls(project)
        if project.runs_nats:
            await held.enter_async_context(nats_alone(project, run.lock_fd))
        else:
            say(f"NATS must run with {access_file(project)} as it is now")
            await _check_bus(project, replace=replace, reachable=True)
            files.save(stack.restoring(project), {})

        streams = backup.manifest.streams
        async with as_admin(project) as bus:
            await _put(project, bus, backup, (each for each in streams if not each.caller))
        await provision_bus(project, _WAIT_SECONDS)  # It admits the other accounts.
        for caller in {each.caller for each in streams if each.caller}:
            async with as_admin(project, caller) as bus:
                await _put(
                    project, bus, backup, (each for each in streams if each.caller == caller)
                )
        moving.put_back(archive, archive_location(project))
        stack.restoring(project).unlink()


async def _check_bus(project: Project, *, replace: bool, reachable: bool) -> None:
    """Until the backup's keys are in place, there may be no login that the server knows."""
    try:
        async with as_admin(project, wait=_WAIT_SECONDS * reachable) as bus:
            for name, stream in (await list_streams(bus)).items():
                if any(each["num_waiting"] for each in await list_consumers(bus, name)):
                    message = f"a service is reading {name}"
                    raise FolkmootError(Code.CONFLICT, message, "Stop all but NATS, and repeat.")
                if stream["state"]["last_seq"] and not replace:
                    raise _occupied("NATS has streams")
    except FolkmootError as error:
        if error.code != Code.UNREACHABLE:
            raise
        if reachable:
            remedy = "The keys are in place. Start NATS with them, and repeat this command."
            raise FolkmootError(error.code, error.message, remedy) from None


async def _put(project: Project, bus: Bus, backup: Backup, streams: Iterable[Stream]) -> None:
    for name in await list_streams(bus):
        await bus.manage(f"STREAM.DELETE.{name}")
    for stream in streams:
        config = {**stream.config, "num_replicas": 1} if project.runs_nats else stream.config
        with backup.open(stream.member("snapshot")) as snapshot:
            await put_snapshot(bus, {"config": config, "state": stream.state}, snapshot)
        await append(bus, stream.name, backup.tail(stream), stream.end)


def _set_aside(project: Project, *, keys: bool) -> None:
    """File by file, as a deployment's folders may be mounted."""
    state, aside = (
        project.state,
        project.state / "replaced" / f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}",
    )
    aside.mkdir(mode=0o700, parents=True)
    if project.runs_nats and (server := access_file(project).parent).exists():
        server.rename(aside / server.name)
    tops = [top for top in state.glob("[!.]*") if keys and top.name not in NOT_COPIED]
    for path in [p for top in (*tops, project.archive.parent) for p in (top, *top.rglob("*"))]:
        if path.is_file():
            (target := aside / path.relative_to(state)).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(path, target)
    say(f"what was in the state folder is now in {aside}, which no erasure reaches")


def _occupied(what: str) -> FolkmootError:
    remedy = "Restore into an empty folder, or add --replace to give up what is here."
    return FolkmootError(Code.CONFLICT, f"nothing is restored, as {what}", remedy)
