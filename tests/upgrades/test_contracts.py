"""Programs that were written against an earlier release keep working."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from upgrades.surface import breaks, describe, surface

RELEASES = Path(__file__).parent / "releases"
PROTO = Path(__file__).parents[2] / "proto"

needs_buf = pytest.mark.skipif(not shutil.which("buf"), reason="buf is not installed")


def recorded(suffix):
    return sorted(RELEASES.glob(f"*{suffix}"))


def buf_breaking(folder, image):
    command = ["buf", "breaking", folder, "--against", image]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_every_release_has_all_its_files():
    states, images, apis = (
        [path.name.removesuffix(suffix) for path in recorded(suffix)]
        for suffix in (".tar.xz", ".binpb", ".api.json")
    )
    assert states and states == images == apis


@needs_buf
@pytest.mark.parametrize("image", recorded(".binpb"), ids=lambda path: path.stem)
def test_the_wire_contract_has_only_grown(image):
    judged = buf_breaking(PROTO, image)
    assert judged.returncode == 0, judged.stdout + judged.stderr


@needs_buf
def test_a_field_with_another_type_is_a_break(tmp_path):
    file = shutil.copytree(PROTO, tmp_path / "proto") / "folkmoot" / "v1" / "envelope.proto"
    file.write_text(file.read_text().replace("string recipient", "uint32 recipient"))
    assert '"recipient"' in buf_breaking(tmp_path / "proto", recorded(".binpb")[0]).stdout


@pytest.mark.parametrize("api", recorded(".api.json"), ids=lambda path: path.stem)
def test_the_python_api_has_only_grown(api):
    assert list(breaks(json.loads(api.read_text())["names"], surface())) == []


@pytest.mark.parametrize(
    ("later", "found"),
    [
        (lambda a, b=1, *, c=2, d=3: 0, []),
        (lambda a=0, b=1, c=2: 0, []),
        (lambda a, b=1: 0, ["f: `c` is gone"]),
        (lambda a, b=1, *, c=2, d: 0, ["f: `d` is required"]),
        (lambda a, b, *, c=2: 0, ["f: `b` has lost its default, 1"]),
        (lambda a, *, b=1, c=2: 0, ["f: `b` is passed in another way"]),
        (lambda a, d=0, b=1, *, c=2: 0, ["f: `b` is passed in another way"]),
        (7, ["f is no longer called"]),
    ],
)
def test_what_counts_as_a_break(later, found):
    old, new = (dict(describe("f", f, set())) for f in (lambda a, b=1, *, c=2: 0, later))
    assert list(breaks(old, new)) == found
