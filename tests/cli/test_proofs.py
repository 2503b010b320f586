"""`export`, `verify` and `checkpoint` from the real command line, with nothing running."""

import hashlib
import json
from base64 import b64decode

import pytest
from court import Court
from nacl.signing import VerifyKey
from stack import Stack

from folkmoot import FolkmootError
from folkmoot.cli.proving.anchors import read_checkpoint, read_root


@pytest.fixture(scope="module")
def court(tmp_path_factory):
    return Court(tmp_path_factory.mktemp("court"))


def test_an_outsider_verifies_a_bundle_with_only_the_roots_key(court, tmp_path):
    keeper, outsider = Stack(court.project.folder), Stack(tmp_path)
    root = keeper.cli("keys", "root").out.strip()
    outsider.write("earlier", court.log_of(court.leaves).checkpoint(30))
    exported = keeper.cli("export", "honest", "-o", tmp_path / "b", "--since", tmp_path / "earlier")
    assert exported.code == 0

    result = outsider.cli("verify", "b", "--trust", root, "--since", "earlier")
    verdict, *checks, unsigned = result.out.splitlines()
    assert (result.code, verdict.partition(":")[0]) == (0, "honest  verified")
    assert [line.split()[:2] for line in checks] == [[f"{n}.", "passed"] for n in range(1, 13)]
    assert unsigned.startswith("Unsigned, and no part of the verdict: one connected trace")

    other = outsider.cli("verify", "b", "--trust", "11" * 32, "--json")
    assert (other.code, other.json["verdict"]) == (1, "invalid")
    untrusting = outsider.cli("verify", "b")
    assert (untrusting.code, "--trust" in untrusting.err) == (2, True)


def test_a_bad_record_is_exported_too_and_says_what_it_is(court):
    keeper = Stack(court.project.folder)
    exported = keeper.cli("export", "wrong-tally", "-o", "bad.zip", "--json")
    assert (exported.code, exported.json["verdict"]) == (1, "invalid")
    assert "negotiator's journal" in keeper.cli("verify", "bad.zip", "--json").json["place"]


def test_a_checkpoint_is_a_signed_note_that_its_verifier_key_opens(court):
    printed = Stack(court.project.folder).cli("checkpoint")
    name, key_id, key = printed.err.split()[-1].split("+", 2)
    text, signature = printed.out.split(f"\n— {name} ")
    assert text.splitlines()[:2] == [name, str(len(court.leaves))]
    named = hashlib.sha256(f"{name}\n".encode() + b64decode(key)).digest()[:4]
    assert named == bytes.fromhex(key_id) == b64decode(signature)[:4]
    VerifyKey(b64decode(key)[1:]).verify(text.encode(), b64decode(signature)[4:])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_root_and_a_checkpoint_are_read_however_they_were_saved(court, tmp_path, encoding):
    note, root, file = court.log_of(court.leaves).checkpoint(), court.root.hex(), tmp_path / "f"
    both = json.dumps({"checkpoint": note, "root": root})
    for text in (note.replace("\n", "\r\n"), note.strip(), f"\n{note}\n", both):
        file.write_bytes(text.encode(encoding))
        assert read_checkpoint(file) == note
    for text in (f"{root.upper()}\r\n", both):
        file.write_bytes(text.encode(encoding))
        assert read_root(str(file)) == court.root

    file.write_bytes(note[:-30].encode(encoding))
    with pytest.raises(FolkmootError, match="is no signed checkpoint"):
        read_checkpoint(file)
    with pytest.raises(FolkmootError, match="does not hold a root's key"):
        read_root(str(file))
