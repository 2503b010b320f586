"""Runs a compose model's containers as plain processes, with no Docker engine.

Each has a folder for its root, which holds only its own mounts, and loopback stands for the
networks. Folkmoot is the wheel that the image would hold. Users and limits are not applied.
"""

import contextlib
import functools
import graphlib
import json
import os
import re
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from huggingface_hub.constants import HF_HOME
from stack import own_ports, until

from folkmoot.cli.operating.nats_binary import find_nats_server
from folkmoot.cli.terminal import UNREACHABLE

ROOT = Path(__file__).parents[1]
DOCKERFILE = (ROOT / "deploy/Dockerfile").read_text()

_IMAGE_SETTINGS = dict(re.findall(r"\b(FOLKMOOT_\w+)=(\S+)", DOCKERFILE))
_EVERYONES = ("4222", "4317", "4318", "6222", "8222", "9464")
"""Ports that several containers listen on."""
_ONES = ("5432", "8000", "8080", "50051")
_ADDRESS = re.compile(rf"(?:([\w.-]+):)?\b({'|'.join(_EVERYONES + _ONES)})\b")
_ANY = ("0.0.0.0", "127.0.0.1")


def tool(name, *arguments, cwd=ROOT, **settings):
    """The output of docker-compose or kubectl, neither of which is to reach a server."""
    if not (program := shutil.which(name)):
        pytest.skip(f"{name} is not installed")
    done = subprocess.run(
        [program, *arguments],
        cwd=cwd,
        env={"PATH": os.environ["PATH"], **settings},
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def compose(*flags, **options):
    """The services, as Compose itself reads them."""
    text = tool("docker-compose", *flags, "config", "--format", "json", **options)
    return json.loads(text)["services"]


def install_wheel(folder):
    """An environment with the tests' libraries, and Folkmoot from what the Dockerfile copies."""
    source, home = folder / "source", folder / "venv"
    source.mkdir()
    stage = DOCKERFILE.partition("AS wheel")[2].partition("RUN")[0]
    for line in re.findall(r"^COPY (.+) \S+$", stage, re.MULTILINE):
        for name in line.split():
            (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / name)
    build = "from setuptools.build_meta import build_wheel; build_wheel('.')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    venv.create(home, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--isolated", "--python", home / "bin/python"]
    subprocess.run(
        [*pip, "install", "-q", "--no-deps", "--no-index", *source.glob("*.whl")], check=True
    )
    libraries = [path for path in sys.path if path.endswith("site-packages")]
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(home)}))
    (packages / "libraries.pth").write_text("\n".join([*site.getsitepackages(), *libraries]))
    return home / "bin"


class Containers(contextlib.ExitStack):
    """`stand_ins` has, for each server that the test brings itself, a function that starts it."""

    def __init__(self, folder, programs, project, services, stand_ins):
        super().__init__()
        self.folder, self.services, self.processes = folder, services, {}
        self._programs, self._project, self._stand_ins = programs, project, stand_ins
        self._hosts, self._started = {}, set()
        for name, service in sorted(services.items(), reverse=True):
            aliases = (service["networks"].get("default") or {}).get("aliases", [])
            self._hosts |= dict.fromkeys([name, *aliases], name)
        wanted = ["unused", *_ONES, *((name, port) for name in services for port in _EVERYONES)]
        self.ports = dict(zip(wanted, own_ports(*range(len(wanted))).values(), strict=True))
        self.root = functools.cache(self._make_root)

    def up(self):
        needs = {
            name: {k: v for k, v in service.get("depends_on", {}).items() if k in self.services}
            for name, service in self.services.items()
            if "profiles" not in service
        }
        for name in graphlib.TopologicalSorter(needs).static_order():
            for needed, how in needs[name].items():
                if how["condition"] == "service_completed_successfully":
                    assert self.processes[needed].wait() == 0
                elif needed in self.processes:
                    self._await_health(needed)
            if name not in self._started:
                self.start(name)
        for name in self.processes:
            if "healthcheck" in self.services[name]:
                self._await_health(name)

    def start(self, name):
        """Without what it depends on."""
        self._started.add(name)
        if name in self._stand_ins:
            self._stand_ins[name](self)
            return None
        process = self.enter_context(self._spawn(name, self.services[name]["command"]))
        self.callback(process.kill)
        return self.processes.setdefault(name, process)

    def cli(self, *arguments, patient=False):
        """Its last line. If `patient`, None while the stack is unreachable."""
        command = [*self.services["cli"]["entrypoint"], *arguments, "--json"]
        with self._spawn("cli", command, stdout=subprocess.PIPE) as process:
            out, _ = process.communicate()
        if patient and process.returncode == UNREACHABLE:
            return None
        assert process.returncode == 0, out
        return json.loads(out.splitlines()[-1])

    def written(self, name):
        """What it has left outside its mounts and its /tmp."""
        root = self.root(name)
        mounts = [root / each["target"][1:] for each in self.services[name]["volumes"]]
        return [
            path
            for path in root.rglob("*")
            if path.is_file() and not any(map(path.is_relative_to, [root / "tmp", *mounts]))
            if not (self._project / os.path.relpath(path, root / "project")).exists()
        ]

    def _await_health(self, name):
        def healthy():
            assert self.processes[name].poll() is None, f"{name} has ended"
            _, *command = self.services[name]["healthcheck"]["test"]
            return self._spawn(name, command, stderr=subprocess.DEVNULL).wait() == 0

        until(healthy, seconds=180)

    def _make_root(self, name):
        root = self.folder / "containers" / name
        shutil.copytree(self._project, root / "project", ignore=shutil.ignore_patterns(".*"))
        (root / "tmp").mkdir()
        for mount in self.services[name].get("volumes", []):
            source, target = self.folder / "volumes" / mount["source"], root / mount["target"][1:]
            target.parent.mkdir(parents=True, exist_ok=True)
            if source.is_file():
                target.write_text(self._addressed(name, source.read_text()))
                continue
            source.mkdir(parents=True, exist_ok=True)
            source /= mount.get("volume", {}).get("subpath", "")
            assert source.is_dir(), f"Docker would not start {name}, since {source} is missing"
            target.symlink_to(source)
        return root

    def _addressed(self, name, text):
        def address(found):
            host, port = found.groups()
            if host not in (None, *_ANY, *self._hosts):
                return f"127.0.0.1:{self.ports['unused']}"
            peer = name if host in (None, *_ANY) else self._hosts[host]
            shared = self.services[name]["networks"].keys() & self.services[peer]["networks"].keys()
            assert shared, f"{name} cannot reach {peer}"
            return f"{'127.0.0.1:' if host else ''}{self.ports.get(port) or self.ports[peer, port]}"

        return _ADDRESS.sub(address, text)

    def _spawn(self, name, command, **options):
        root = self.root(name)

        def here(text):
            if text.startswith("/") and text != os.devnull:
                return f"{root}{text}"
            return "127.0.0.1" if text in _ANY else self._addressed(name, text)

        given = {**_IMAGE_SETTINGS, **self.services[name].get("environment", {})}
        settings = {"HOME": "/cache", "TMPDIR": "/tmp", **given}
        settings = {key: here(value) for key, value in settings.items() if value is not None}
        settings |= {"HF_HOME": HF_HOME, "PATH": f"{self._programs}:{os.environ['PATH']}"}
        program, *arguments = map(here, command)
        program = find_nats_server(print) if program == "nats-server" else program
        return subprocess.Popen(
            [program, *arguments], cwd=root / "project", env=os.environ | settings, **options
        )
