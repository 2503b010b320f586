import hashlib
import os
import shutil
import subprocess
import sys
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from folkmoot.cli.operating import nats_binary
from folkmoot.cli.operating.nats_binary import find_nats_server
from folkmoot.wire.errors import Code, FolkmootError

needs_apt = pytest.mark.skipif(not shutil.which("apt-get"), reason="needs apt")


def fake_server(path, version):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\necho 'nats-server: v{version}'\n")
    path.chmod(0o755)
    return path


def version_of(binary):
    return subprocess.check_output([binary], text=True).split(" v")[1].strip()


def digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


class Machine:
    """A machine with no nats-server and no apt, whose downloads all come from one local site."""

    def __init__(self, root, url, patch):
        self.root, self.url, self.patch = root, url, patch
        self.site, self.bin, self.cache = root / "site", root / "bin", root / "cache/folkmoot"
        self.hidden = {"apt-get"}
        patch.delenv("FOLKMOOT_NATS_SERVER", raising=False)
        patch.setenv("PATH", f"{self.bin}:/usr/bin:/bin")
        patch.setenv("XDG_CACHE_HOME", str(self.cache.parent))
        patch.setenv("no_proxy", "127.0.0.1")
        patch.setattr(nats_binary, "RELEASES", url)
        patch.setattr(nats_binary, "_architecture", lambda: "amd64")
        patch.setattr(shutil, "which", partial(self.which, shutil.which))

    def which(self, real, name, path=None):
        found = real(name, path=path)
        outside = name == "nats-server" and not Path(found or "").is_relative_to(self.root)
        return None if outside or name in self.hidden else found

    def publish_release(self, version):
        target = f"{sys.platform}-amd64"
        name = f"nats-server-{nats_binary.RELEASE}-{target}"
        archive = self.site / "download" / nats_binary.RELEASE / f"{name}.tar.gz"
        archive.parent.mkdir(parents=True)
        with tarfile.open(archive, "w:gz") as tar:
            tar.add(fake_server(self.root / "built", version), f"{name}/nats-server")
        self.patch.setitem(nats_binary.RELEASE_DIGESTS, target, digest(archive))
        return archive

    def publish_package(self, version, name):
        tree, package = self.root / version, self.site / "debian" / name
        control = (
            f"Package: nats-server\nVersion: {version}\nArchitecture: all\n"
            "Maintainer: Nobody <nobody@example.com>\nDescription: a stand-in\n"
        )
        fake_server(tree / "usr/sbin/nats-server", version)
        (tree / "DEBIAN").mkdir(mode=0o755)
        (tree / "DEBIAN/control").write_text(control)
        package.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["dpkg-deb", "--build", tree, package], check=True)
        index = self.site / "debian/dists/stable/main/binary-amd64/Packages"
        index.parent.mkdir(parents=True, exist_ok=True)
        index.write_text(
            f"{control}Filename: {name}\nSize: {package.stat().st_size}\n"
            f"SHA256: {digest(package)}\n"
        )
        return package

    def use_apt(self):
        etc = self.root / "apt"
        etc.mkdir()
        (etc / "sources.list").write_text(
            f"deb [trusted=yes arch=amd64] {self.url}/debian stable main\n"
        )
        (etc / "config").write_text(f'Dir::Etc "{etc}";\nAPT::Architecture "amd64";\n')
        self.patch.setenv("APT_CONFIG", str(etc / "config"))
        self.hidden.clear()


@pytest.fixture
def machine(tmp_path, monkeypatch):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with HTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, args=(0.01,)).start()
        try:
            yield Machine(tmp_path, f"http://127.0.0.1:{site.server_port}", monkeypatch)
        finally:
            site.shutdown()


def test_the_setting_comes_before_path_and_path_before_the_cache(machine, monkeypatch):
    cached = fake_server(machine.cache / "nats-server", "2.11.0")
    assert find_nats_server(pytest.fail) == cached
    on_path = fake_server(machine.bin / "nats-server", "2.10.0")
    assert find_nats_server(pytest.fail) == on_path
    chosen = fake_server(machine.root / "mine", "2.9.0")
    monkeypatch.setenv("FOLKMOOT_NATS_SERVER", str(chosen))
    assert find_nats_server(pytest.fail) == chosen


def test_an_old_server_is_passed_over_aloud(machine):
    fake_server(machine.bin / "nats-server", "2.8.4")
    cached, said = fake_server(machine.cache / "nats-server", "3.0.0"), []
    assert find_nats_server(said.append) == cached
    assert "version 2.8, and 2.9 or later is needed" in said[0]


def test_the_release_is_fetched_once(machine):
    machine.publish_release("2.11.17")
    binary = find_nats_server(print)
    assert version_of(binary) == "2.11.17"
    assert list(machine.cache.iterdir()) == [binary]
    assert find_nats_server(pytest.fail) == binary


@pytest.mark.parametrize(
    ("version", "spoil", "cause"),
    [
        ("2.11.17", lambda archive: archive.write_bytes(b"altered"), "pinned SHA-256"),
        ("2.11.17", Path.unlink, "404"),
        ("unknown", lambda archive: None, "is not a nats-server"),
    ],
)
def test_a_bad_release_leaves_nothing_and_says_how_to_install(machine, version, spoil, cause):
    spoil(machine.publish_release(version))
    with pytest.raises(FolkmootError, match=cause) as caught:
        find_nats_server(print)
    assert caught.value.code == Code.BAD_CONFIG
    assert "FOLKMOOT_NATS_SERVER" in caught.value.remedy
    assert not list(machine.cache.iterdir())


@needs_apt
@pytest.mark.parametrize(("genuine", "expected"), [(True, "2.10.27"), (False, "2.9.10")])
def test_the_pinned_package_comes_before_apts_own_if_it_is_genuine(
    machine, monkeypatch, genuine, expected
):
    machine.use_apt()
    pinned = machine.publish_package("2.10.27", nats_binary.DEBIAN_PACKAGE.format("amd64"))
    machine.publish_package("2.9.10", "pool/own.deb")
    if genuine:
        monkeypatch.setitem(nats_binary.DEBIAN_DIGESTS, "amd64", digest(pinned))
    assert version_of(find_nats_server(print)) == expected


def run_module(setting):
    return subprocess.run(
        [sys.executable, "-m", "folkmoot.cli.operating.nats_binary"],
        env={**os.environ, "FOLKMOOT_NATS_SERVER": str(setting)},
        capture_output=True,
        text=True,
        check=False,
    )


def test_the_module_prints_the_path(tmp_path):
    done = run_module(fake_server(tmp_path / "mine", "2.10.0"))
    assert (done.returncode, done.stdout) == (0, f"{tmp_path / 'mine'}\n")


def test_a_wrong_setting_is_an_error_without_a_traceback(tmp_path):
    done = run_module(tmp_path / "absent")
    assert (done.returncode, done.stdout) == (2, "")
    assert "FOLKMOOT_NATS_SERVER" in done.stderr
    assert "Traceback" not in done.stderr
