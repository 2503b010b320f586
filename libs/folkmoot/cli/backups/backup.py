"""`backup`: the state that a crash at one instant could have left, taken while work goes on.

The order is what makes it so:
1. Each stream's tail is recorded from the start.
2. The streams are copied with their consumers, so no acknowledgement is later than the instant.
3. The archive is copied, so it has all that was trimmed from those copies.
4. The instant is chosen, so neither a consumer nor the archive is ahead of any stream.
"""

import asyncio
import contextlib
import os
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path

from folkmoot.archive.erasure import RECEIPTS
from folkmoot.archive.moving import save_as
from folkmoot.archive.store import Archive
from folkmoot.bus.connection import Bus
from folkmoot.bus.cut import Disturbed, Tail, cut
from folkmoot.bus.snapshots import list_streams, take_snapshot
from folkmoot.cli.backups.backup_file import (
    ARCHIVE,
    CONFIG,
    MANIFEST,
    NOT_COPIED,
    STATE,
    Manifest,
    Stream,
    member_of,
    open_backup,
)
from folkmoot.cli.operating.administration import as_admin, nats_alone
from folkmoot.cli.operating.runstate import RunState
from folkmoot.cli.terminal import moment, say, show, show_json
from folkmoot.host.docket import REPORTS
from folkmoot.host.member import now
from folkmoot.project.archive import open_archive
from folkmoot.project.folder import Project
from folkmoot.project.keys import load_root, root_file
from folkmoot.project.outsiders import outsiders
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import MESSAGES, SPANS, journal_stream

_ATTEMPTS = 4

Place = tuple[str | None, str]
"""Of a stream: the outside caller in whose account it is, if any, and its name."""


async def backup(project: Project, output: Path, *, keys: bool, json: bool) -> None:
    if output.is_dir() or not output.parent.is_dir():
        message = f"{output} cannot be written"
        raise FolkmootError(Code.INVALID_INPUT, message, "Name a file in a folder that exists.")
    async with contextlib.AsyncExitStack() as stack:
        archive = stack.enter_context(open_archive(project))
        if project.runs_nats and stack.enter_context((run := RunState(project)).claim()):
            await stack.enter_async_context(nats_alone(project, run.lock_fd))
        manifest = await _persist(project, archive, output, keys=keys)

    size, taken = output.stat().st_size, moment(manifest.taken)
    if json:
        show_json({"file": str(output), "bytes": size, "taken": taken, "keys": keys})
    else:
        show(
            f"{output}: {len(manifest.streams)} streams and the archive at {taken}, {size:,} bytes"
        )
    held = "the private keys and all content" if keys else "all content, but no key"
    say(f"It holds {held}, and is not encrypted. Only its owner may read it (mode 0600).")


async def _persist(project: Project, archive: Archive, output: Path, *, keys: bool) -> Manifest:
    """The file appears whole or not at all."""
    for attempt in range(1, _ATTEMPTS + 1):
        with tempfile.TemporaryDirectory(dir=output.parent, prefix=".backup-") as scratch:
            (draft := Path(scratch, "draft")).touch(0o600)
            try:
                with draft.open("wb") as file:
                    with zipfile.ZipFile(file, "w") as zipped:
                        await _copy(project, archive, zipped, Path(scratch), keys=keys)
                    file.flush()
                    os.fsync(file.fileno())
            except Disturbed as why:
                say(f"attempt {attempt} of {_ATTEMPTS} is given up: {why}")
                continue
            with open_backup(draft) as readable:  # What `restore` would refuse is no backup.
                draft.replace(output)
                return readable.manifest
    raise FolkmootError(Code.OVERLOADED, "no backup was made", "Try again when that has passed.")


async def _copy(
    project: Project, archive: Archive, zipped: zipfile.ZipFile, scratch: Path, *, keys: bool
) -> None:
    files = _files(project)
    with contextlib.ExitStack() as spools:
        async with contextlib.AsyncExitStack() as stack:
            callers = (None, *outsiders(project))
            buses = {c: await stack.enter_async_context(as_admin(project, c)) for c in callers}
            tails, streams = {}, {}
            for caller, name in (places := await _places(buses)):
                spool = spools.enter_context(tempfile.TemporaryFile(dir=scratch))
                tail = Tail.open(buses[caller], name, spool)
                tails[caller, name] = await stack.enter_async_context(tail)
            for caller, name in places:
                snapshot = member_of(caller, name, "snapshot")
                with zipped.open(snapshot, "w", force_zip64=True) as member:
                    described = await take_snapshot(buses[caller], name, member)
                after = described["state"]["last_seq"]
                streams[caller, name] = Stream.model_construct(
                    caller=caller, name=name, after=after, end=after, **described
                )
            await asyncio.to_thread(save_as, archive, scratch / ARCHIVE)
            ends, taken = await cut(tails.values()), now()
            if places != await _places(buses) or _keys(files) != _keys(_files(project)):
                raise Disturbed("the agents or their keys have changed")

        with Archive.open(scratch / ARCHIVE) as copied:
            for place, stream in streams.items():
                stream.end = ends[tails[place]]
                _add_tail(zipped, stream, tails[place], copied)

    zipped.write(scratch / ARCHIVE, ARCHIVE)
    zipped.writestr(CONFIG, project.file.read_bytes())
    for name, data in files.items() if keys else ():
        zipped.writestr(STATE + name, data)
    root = load_root(root_file(project)).hex()
    manifest = Manifest(taken=taken, root=root, keys=keys, streams=[*streams.values()])
    zipped.writestr(MANIFEST, manifest.model_dump_json())


def _add_tail(zipped: zipfile.ZipFile, stream: Stream, tail: Tail, archive: Archive) -> None:
    """What was removed from a stream after its snapshot is back. Trimming is simply done again,
    but an erasure would be taken for finished."""
    if stream.name in (MESSAGES, SPANS) or stream.name.startswith(journal_stream("")):
        archived = archive.cursor(stream.name)
        if tail.missed > archived:
            raise Disturbed(f"{stream.name} was trimmed beyond the archive's copy")
        if archived > stream.end:
            message = f"the archive is ahead of {stream.name}, so NATS has lost data"
            raise FolkmootError(Code.CONFLICT, message, "See `folkmoot doctor`.")
    with zipped.open(stream.member("tail"), "w", force_zip64=True) as member:
        for item in tail.items(0, stream.end):
            if item.subject in (RECEIPTS, REPORTS):
                raise Disturbed("a person is being erased")
            if item.position > stream.after:
                member.write(item.packed())


async def _places(buses: Mapping[str | None, Bus]) -> list[Place]:
    """The messages come first: they are the trimmer's list of what is left to do."""
    found = [(caller, name) for caller, bus in buses.items() for name in await list_streams(bus)]
    return sorted(found, key=lambda place: (place[1] != MESSAGES, place[0] or "", place[1]))


def _files(project: Project) -> dict[str, bytes]:
    """A name that begins with a dot is a file that is still being written."""
    tops = (top for top in project.state.iterdir() if top.name not in NOT_COPIED)
    paths = (path.relative_to(project.state) for top in tops for path in (top, *top.rglob("*")))
    return {
        path.as_posix(): (project.state / path).read_bytes()
        for path in paths
        if (project.state / path).is_file() and not any(p.startswith(".") for p in path.parts)
    }


def _keys(files: Mapping[str, bytes]) -> dict[str, bytes]:
    return {name: data for name, data in files.items() if name.startswith("keys/")}
