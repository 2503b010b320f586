import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]


def make(folder, *arguments):
    shutil.copy(ROOT / "Makefile", folder)
    return subprocess.run(
        ["make", *arguments],
        cwd=folder,
        env={"PATH": os.environ["PATH"]},
        capture_output=True,
        text=True,
        check=False,
    )


@pytest.fixture
def fresh(tmp_path):
    for name in ("pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    return tmp_path


def test_the_generated_code_is_what_make_proto_gives(tmp_path):
    shutil.copytree(ROOT / "proto", tmp_path / "proto")
    (tmp_path / "libs").mkdir()
    made = make(tmp_path, "proto", "--assume-old=.venv/.dev", f"BIN={Path(sys.executable).parent}")
    assert made.returncode == 0, made.stderr

    def generated(root):
        return {path.name: path.read_text() for path in root.glob("libs/folkmoot/v1/*_pb2*")}

    assert generated(tmp_path) == generated(ROOT)


def test_the_lock_meets_every_requirement():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pins = [line.split()[0].split("==") for line in lines if not line.startswith("#")]
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for group in (project["dependencies"], *project["optional-dependencies"].values()):
        for wanted in map(Requirement, group):
            versions = [version for name, version in pins if name == canonicalize_name(wanted.name)]
            assert versions, f"{wanted} is not pinned: run `make lock`"
            assert all(version in wanted.specifier for version in versions), wanted


def test_the_demo_installs_torch_only_without_a_model_server(fresh):
    assert "torch" in make(fresh, "--dry-run", "demo").stdout
    served = make(fresh, "--dry-run", "demo", "MODEL_URL=http://localhost:8000").stdout
    assert "demo.py" in served
    assert "torch" not in served
    assert "[local]" not in served


@pytest.mark.parametrize(("uv", "installer"), [("uv", "uv pip"), ("", ".venv/bin/python -m pip")])
def test_either_installer_keeps_to_the_lock_and_finds_torch_there_already(fresh, uv, installer):
    commands = make(fresh, "--dry-run", "install-dev", f"UV={uv}").stdout
    installs = [line for line in commands.splitlines() if "--editable" in line]
    assert len(installs) == 3
    assert all(line.startswith(installer) and "constraints.txt" in line for line in installs)
    assert commands.index("+cpu") < commands.index("[local]")


def test_only_the_full_run_tries_every_case(fresh):
    assert "--full" in make(fresh, "--dry-run", "test-full").stdout
    assert "--full" not in make(fresh, "--dry-run", "test").stdout


def test_a_python_that_will_not_do_gets_one_clear_message(fresh):
    made = make(fresh, "install", "PYTHON=false")
    assert made.returncode
    assert "needs Python 3.11 or later" in made.stderr
    assert not (fresh / ".venv").exists()
