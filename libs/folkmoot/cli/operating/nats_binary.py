"""Finds a nats-server to run, and fetches one without root if the machine has none.

Only the system's packages and the makers' release are ever fetched, and each is checked, by a
pinned digest or by apt's signatures, before it is unpacked.
"""

import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import urllib.request
from collections.abc import Callable, Iterator
from http.client import HTTPException
from pathlib import Path

from folkmoot.wire.errors import Code, FolkmootError

SETTING = "FOLKMOOT_NATS_SERVER"
OLDEST = (2, 9)
PATIENCE_S = 120

# Debian 13's build is newer than older systems' own, and runs wherever glibc is 2.34 or later.
DEBIAN_PACKAGE = "pool/main/n/nats-server/nats-server_2.10.27-1+b2_{}.deb"
DEBIAN_DIGESTS = {
    "amd64": "6d913ac987b78734c08537c2adeb1526cf735f216173a9170d94b185fcfe6f8a",
    "arm64": "0c9a617510b28c1b4fb4a38aabea6ab8cd7f026247f2abdff8b955b2278ce049",
}
RELEASES = "https://github.com/nats-io/nats-server/releases"
RELEASE = "v2.11.17"
RELEASE_DIGESTS = {
    "linux-amd64": "ad608dd0ea8bbfa58c40e3b8f58ed67478eec26166ec49c502db8d17589b51b5",
    "darwin-arm64": "e17d11c5e9cb0824e003013304ba3d96ca24adbff9998084c746869c0347be9b",
}


class _Unusable(Exception):
    """One source gave no working server; the next may."""


def find_nats_server(say: Callable[[str], None]) -> Path:
    """The path of a working nats-server. `say` hears what is passed over or fetched."""
    if chosen := os.environ.get(SETTING):
        try:
            return _checked(Path(shutil.which(chosen) or chosen).expanduser())
        except _Unusable as why:
            raise FolkmootError(
                Code.BAD_CONFIG, f"{SETTING}: {why}", "Point it at a nats-server, or unset it."
            ) from None

    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "folkmoot"
    for folder in (*os.get_exec_path(), "/usr/sbin", str(cache)):
        if found := shutil.which("nats-server", path=folder):
            try:
                return _checked(Path(found))
            except _Unusable as why:
                say(f"Passing over a nats-server: {why}")

    failures = []
    for source, fetch in _sources():
        say(f"Fetching nats-server from {source}")
        try:
            return _install(fetch, cache)
        except (_Unusable, OSError, HTTPException) as why:
            failures.append(f"{source}: {why}")
    raise FolkmootError(
        Code.BAD_CONFIG,
        f"No usable nats-server is installed, and none could be fetched ({'; '.join(failures)})",
        f"Install it with `apt install nats-server`, `brew install nats-server` or from "
        f"{RELEASES}, then put it on PATH or set {SETTING} to its path.",
    )


def _sources() -> Iterator[tuple[str, Callable[[Path], Path]]]:
    if shutil.which("apt-get"):
        yield "Debian's archive", _from_debian
        yield "this system's packages", _from_apt
    yield "the makers' release", _from_release


def _install(fetch: Callable[[Path], Path], cache: Path) -> Path:
    cache.mkdir(parents=True, exist_ok=True)
    # Within one file system the rename is atomic, so a rival process never runs half a binary.
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        return _checked(fetch(Path(scratch).absolute())).replace(cache.absolute() / "nats-server")


def _from_debian(scratch: Path) -> Path:
    arch = _architecture()
    if arch not in DEBIAN_DIGESTS:
        raise _Unusable(f"no package is pinned for {arch}")
    targets = _run(
        "apt-get", "indextargets", "--no-release-info", "--format=$(REPO_URI)", "Component: main"
    )
    mirror = next((uri for uri in targets.split() if uri.endswith("/debian/")), None)
    if mirror is None:
        raise _Unusable("apt uses no Debian mirror")
    package = scratch / "nats-server.deb"
    # apt's own downloader knows the proxy that the mirror needs, and checks the digest.
    url, digest = mirror + DEBIAN_PACKAGE.format(arch), f"SHA256:{DEBIAN_DIGESTS[arch]}"
    _run("/usr/lib/apt/apt-helper", "download-file", url, package, digest)
    return _unpack(package)


def _from_apt(scratch: Path) -> Path:
    # Lists of our own need no root, and leave the system's lists and hooks alone.
    (scratch / "lists/partial").mkdir(parents=True)
    config = scratch / "apt.conf"
    config.write_text(
        f'Dir::State::Lists "{scratch}/lists";\nDir::Cache "{scratch}";\n#clear APT::Update;\n'
    )
    # One broken third-party source fails the update, though the lists that matter have come.
    _run("apt-get", "-c", config, "update", check=False)
    _run("apt-get", "-c", config, "download", "nats-server", cwd=scratch)
    return _unpack(next(scratch.glob("*.deb")))


def _unpack(package: Path) -> Path:
    root = package.with_name("root")
    _run("dpkg-deb", "--extract", package, root)
    return root / "usr/sbin/nats-server"


def _from_release(scratch: Path) -> Path:
    target = f"{sys.platform}-{_architecture()}"
    if target not in RELEASE_DIGESTS:
        raise _Unusable(f"no build is pinned for {target}")
    name = f"nats-server-{RELEASE}-{target}"
    url, archive = f"{RELEASES}/download/{RELEASE}/{name}.tar.gz", scratch / "release.tar.gz"
    with urllib.request.urlopen(url, timeout=PATIENCE_S) as response:
        archive.write_bytes(response.read())
    if hashlib.sha256(archive.read_bytes()).hexdigest() != RELEASE_DIGESTS[target]:
        raise _Unusable(f"{url} does not have the pinned SHA-256")
    with tarfile.open(archive) as tar:
        tar.extraction_filter = getattr(tarfile, "data_filter", None)  # Absent before 3.11.4.
        tar.extract(f"{name}/nats-server", scratch)
    return scratch / name / "nats-server"


def _architecture() -> str:
    machine = platform.machine().lower()
    return {"x86_64": "amd64", "aarch64": "arm64"}.get(machine, machine)


def _checked(binary: Path) -> Path:
    binary = binary.absolute()
    version = re.match(r"nats-server: v(\d+)\.(\d+)", _run(binary, "--version"))
    if version is None:
        raise _Unusable(f"{binary} is not a nats-server")
    if (int(version[1]), int(version[2])) < OLDEST:
        raise _Unusable(
            f"{binary} is version {version[1]}.{version[2]}, "
            f"and {OLDEST[0]}.{OLDEST[1]} or later is needed"
        )
    return binary


def _run(*command: str | Path, cwd: Path | None = None, check: bool = True) -> str:
    try:
        done = subprocess.run(
            command,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=PATIENCE_S,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise _Unusable(f"{command[0]} did not finish in {PATIENCE_S} seconds") from None
    except OSError as error:
        raise _Unusable(f"{command[0]} does not run ({error.strerror})") from None
    if check and done.returncode:
        complaints = (line for line in done.stderr.splitlines() if not line.startswith("W: "))
        raise _Unusable(f"{command[0]} failed ({next(complaints, f'status {done.returncode}')})")
    return done.stdout


if __name__ == "__main__":
    try:
        print(find_nats_server(lambda progress: print(progress, file=sys.stderr)))
    except FolkmootError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
