"""Bundles as they come from strangers."""

import copy
import json
import random
import zipfile
from base64 import b64decode, b64encode
from collections import Counter
from dataclasses import replace

import pytest
from court import INPUT, Court, documents_of, task_of, unzipped, zipped

from folkmoot import FolkmootError
from folkmoot.archive.proofs import bundle_of, manifest_of
from folkmoot.archive.store import Archive
from folkmoot.audit import bundle_zip, merkle
from folkmoot.audit.bundle import verify_bundle, write_bundle
from folkmoot.audit.bundle_leaves import leaf_from_json, leaf_to_json
from folkmoot.audit.leaf import Kind
from folkmoot.v1.envelope_pb2 import INFORM
from folkmoot.v1.journal_pb2 import Entry

SPANS = "unsigned-spans.json"


@pytest.fixture(scope="module")
def court(tmp_path_factory):
    return Court(tmp_path_factory.mktemp("court"))


@pytest.fixture(scope="module")
def bundle(court):
    with Archive.open(court.project.archive) as archive:
        return court.bundle(archive)


@pytest.fixture(scope="module")
def cluttered(court):
    """With leaves that nothing cites: a stray message, and a bystander's entry that is no JSON."""
    _, said = court.find("keen", INFORM)
    leaves = court.plus(court.signer("monitor").sign(said, b'"aside"'))
    entry = court.signer("monitor").sign(Entry(task="honest"), b"\xff")
    leaves += court.plus(entry, kind=Kind.ENTRY, stream="JOURNAL_monitor")[-1:]
    data = court.bundle(court.log_of(leaves))
    assert verify_bundle(data, court.root).verdict == "verified"
    return data


def test_a_person_can_read_who_said_what(bundle):
    leaves = documents_of(bundle)["leaves.json"]
    opening = next(leaf for leaf in leaves if leaf["kind"] == "message")
    assert (opening["says"]["sender"], opening["says"]["performative"]) == ("operator", "REQUEST")
    assert opening["content"] == INPUT
    assert "Zoë".encode() in unzipped(bundle)["leaves.json"]


def test_its_size_depends_on_the_task_and_not_on_the_log(court):
    filler = next(leaf for leaf in court.leaves if task_of(leaf) == "later")
    small, large = (court.bundle(court.log_of(court.leaves + [filler] * n)) for n in (0, 5000))
    assert len(large) - len(small) < 400


def places(holder):
    """Every value in a document, as its holder and its key."""
    for key in list(holder) if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from places(holder[key])


def alter(dice, holder, key, _):
    value = holder[key]
    if isinstance(value, str) and value and dice.random() < 0.8:
        at = dice.randrange(len(value))
        holder[key] = value[:at] + dice.choice("01aA=\0\ud800") + value[at + 1 :]
    elif type(value) is int and dice.random() < 0.8:
        holder[key] = dice.choice([value + 1, value - 1, float(value), str(value), 10**30])
    else:
        holder[key] = dice.choice([None, True, 1, -1, 1e300, "", "x", [], {}, [value]])


def drop(dice, holder, key, _):
    del holder[key]


def add(dice, holder, key, _):
    if isinstance(holder, list):
        holder.insert(key, holder[key])
    else:
        holder["note"] = "approved"


def reorder(dice, holder, key, _):
    other = dice.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
    holder[key], holder[other] = holder[other], holder[key]


def swap(dice, holder, key, everywhere):
    alike = [each[name] for each, name in everywhere if name == key]
    holder[key] = copy.deepcopy(dice.choice(alike))


@pytest.mark.parametrize("change", [alter, drop, add, reorder, swap])
def test_no_change_to_any_part_of_a_bundle_verifies(court, cluttered, change):
    dice, verdicts = random.Random(change.__name__), Counter()
    texts = unzipped(cluttered)
    while verdicts.total() < 60:
        name = dice.choice(["manifest.json", "proofs.json", "leaves.json", "leaves.json"])
        document = json.loads(texts[name])
        before, everywhere = json.dumps(document, sort_keys=True), list(places(document))
        whole_leaves = [each for each in everywhere if each[0] is document]
        change(dice, *dice.choice(dice.choice([everywhere, everywhere, whole_leaves])), everywhere)
        if json.dumps(document, sort_keys=True) != before:
            try:
                verdicts[verify_bundle(zipped({**texts, name: document}), court.root).verdict] += 1
            except FolkmootError as error:
                assert "later release" in error.message
    assert set(verdicts) <= {"invalid", "incomplete"}


def test_no_change_to_signed_bytes_verifies_though_the_readable_part_agrees(court, cluttered):
    dice, documents = random.Random(1), documents_of(cluttered)
    for n, shown in enumerate(documents["leaves.json"]):
        for part in shown["signed"] if n > len(documents["leaves.json"]) - 3 else [None]:
            leaf, leaves = leaf_from_json(shown, ""), list(documents["leaves.json"])
            signed, name = leaf.signed, part or dice.choice(sorted(shown["signed"]))
            data = bytearray(b64decode(shown["signed"][name]))
            data[dice.randrange(len(data))] ^= 1 << dice.randrange(8)
            setattr(signed, name, bytes(data))
            whole = signed.body if leaf.kind == Kind.CERTIFICATE else signed.SerializeToString()
            leaves[n] = leaf_to_json(replace(leaf, data=whole))
            assert leaves[n]["signed"][name] == b64encode(data).decode()
            verdict = verify_bundle(zipped({**documents, "leaves.json": leaves}), court.root)
            assert verdict.verdict == "invalid", (leaf.place, name)


def test_a_flipped_bit_in_the_zip_is_noticed_or_changes_nothing(court, bundle):
    dice = random.Random(2)
    for at in [*range(0, 44, 2), *range(-260, 0, 3), *dice.sample(range(len(bundle)), 10)]:
        data = bytearray(bundle)
        data[at] ^= 1 << dice.randrange(8)
        try:
            files = bundle_zip.Zip(bytes(data))
            assert files.read("manifest.json") == json.loads(unzipped(bundle)["manifest.json"])
        except KeyError:
            assert verify_bundle(bytes(data), court.root).verdict != "verified"
        except FolkmootError:
            continue


def test_leaving_out_a_second_answer_is_noticed_even_with_a_true_inclusion_proof(court):
    _, said = court.find("cross", INFORM)
    log = court.log_of(court.plus(court.signer("cross").sign(said, b'"yes"')))
    whole = bundle_of(log, manifest_of(log, "honest").sign(court.signer("auditor").key))
    *kept, hidden = whole.record.leaves
    proof = log.hashes(merkle.inclusion([leaf.index for leaf in kept], len(log.leaves)))

    def verdict(manifest):
        proofs = replace(whole.proofs, inclusion=proof, manifest=manifest)
        trimmed = replace(whole, record=replace(whole.record, leaves=kept), proofs=proofs)
        found = verify_bundle(write_bundle(trimmed), court.root)
        return found.verdict, found.place

    manifest = whole.proofs.manifest
    assert verdict(manifest) == ("incomplete", f"leaf {hidden.index}")
    own = manifest.of("honest", manifest.checkpoint, kept).sign(court.signer("cross").key)
    assert verdict(own) == ("invalid", "the manifest")


def test_a_consistency_proof_is_checked_though_nobody_asks_for_it(court):
    documents = documents_of(court.bundle(court.log_of(court.leaves), earlier=[21]))
    documents["proofs.json"]["consistency"][0]["root"] = "00" * 32
    assert verify_bundle(zipped(documents), court.root).place.endswith("proof from size 21")


@pytest.mark.parametrize(
    ("true", "false", "reason"),
    [
        (b'"content": "no"', b'"content": "yes"', "its 'content' is not what its signed bytes say"),
        (b'"urgent": true', b'"urgent": 1', "its 'content' is not what its signed bytes say"),
        (b'"sender": "cross"', b'"sender": "keen"', "its 'says' is not what its signed bytes say"),
        (b'"content": "no"', b'"content": "yes", "content": "no"', "has a key twice"),
    ],
)
def test_what_a_person_reads_cannot_differ_from_what_was_signed(court, bundle, true, false, reason):
    texts = unzipped(bundle)
    texts["leaves.json"] = texts["leaves.json"].replace(true, false, 1)
    verdict = verify_bundle(zipped(texts), court.root)
    assert (verdict.verdict, verdict.reason[-len(reason) :]) == ("invalid", reason)


def test_a_file_that_nobody_vouches_for_or_one_that_is_gone_is_noticed(court, bundle):
    texts = unzipped(bundle)
    added = verify_bundle(zipped({**texts, "summary.json": "all was well"}), court.root)
    assert (added.verdict, added.place) == ("invalid", "summary.json")
    for name in texts.keys() - {SPANS}:
        gone = verify_bundle(zipped({n: texts[n] for n in texts if n != name}), court.root)
        assert (gone.verdict, gone.place) == ("incomplete", name)


def test_lost_or_forged_spans_never_change_the_verdict(court, bundle):
    texts, dice = unzipped(bundle), random.Random(3)
    true = replace(verify_bundle(bundle, court.root), trace=None)
    spoilt = [{}, *({SPANS: text} for text in (b"", b"[" * 10**5, b"7", b"[{}]"))]
    for change in [alter, drop, add, reorder, swap] * 4:
        everywhere = list(places(spans := json.loads(texts[SPANS])))
        change(dice, *dice.choice(everywhere), everywhere)
        spoilt.append({SPANS: spans})
    del texts[SPANS]
    for spans in spoilt:
        assert replace(verify_bundle(zipped(texts | spans), court.root), trace=None) == true


@pytest.mark.parametrize(
    "resaved",
    [
        lambda name, text: {f"Case 41/{name}": text, "Case 41/": b"", "Case 41/.DS_Store": b"\0"},
        lambda name, text: {name: text, f"__MACOSX/._{name}": b"\0\5", "__MACOSX/": b""},
        lambda name, text: {f"case\\{name.upper()}": text},
        lambda name, text: {name: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n")},
        lambda name, text: {name: text.decode().encode("utf-16")},
        lambda name, text: {name: json.dumps(json.loads(text), sort_keys=True).encode()},
    ],
    ids=["folder", "macOS", "backslash and capitals", "BOM and CRLF", "UTF-16", "reformatted"],
)
def test_a_bundle_that_was_zipped_anew_gets_the_same_verdict(court, bundle, resaved):
    members = {n: t for each in unzipped(bundle).items() for n, t in resaved(*each).items()}
    assert verify_bundle(zipped(members), court.root) == verify_bundle(bundle, court.root)


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize(
    ("made", "why"),
    [
        (lambda texts: b"", "no zip file"),
        (lambda texts: zipped(texts)[:-30], "cut short"),
        (lambda texts: zipped({"report.txt": b""}), "it is no bundle"),
        (lambda texts: zipped([*texts.items(), ("leaves.json", [])]), "'leaves.json' twice"),
        (lambda texts: zipped({**texts, "old/Leaves.json": []}), "'Leaves.json' twice"),
        (lambda texts: zipped({"leaves.json": []}) + zipped(texts), "directory does not list"),
        (lambda texts: zipped({f"{n}/{n}": t for n, t in texts.items()}), "more than one folder"),
        (lambda texts: zipped({str(n): b"" for n in range(65)}), "more than 64 files"),
        (lambda texts: zipped(texts, zipfile.ZIP_BZIP2), "another method than deflate"),
        (lambda texts: zipped({**texts, "leaves.json": b"[" * 129 + b"]" * 129}), "128 deep"),
        (lambda texts: zipped({**texts, "leaves.json": b"[" * 50_000}), "128 deep"),
        (lambda texts: zipped({**texts, "leaves.json": b"[0," * 10**5}), "values"),
        (lambda texts: zipped({**texts, "leaves.json": bytes(10**6)}), "over 1,000,000 bytes"),
        (lambda _: zipped({"manifest.json": bytes(10**7)}, zipfile.ZIP_DEFLATED), "unpacks to"),
        (
            lambda _: zipped({"manifest.json": {"format": "folkmoot-bundle", "version": 2}}),
            "later release",
        ),
    ],
)
def test_what_is_no_bundle_or_is_past_a_limit_is_refused(court, bundle, monkeypatch, made, why):
    monkeypatch.setattr(bundle_zip, "MAX_BYTES", 10**6)
    monkeypatch.setattr(bundle_zip, "MAX_VALUES", 10**5)
    with pytest.raises(FolkmootError, match=why):
        verify_bundle(made(unzipped(bundle)), court.root)


def test_a_file_is_unpacked_no_further_than_the_size_that_it_claims(court):
    bomb = zipped({"manifest.json": bytes(10**7)}, zipfile.ZIP_DEFLATED)
    modest = bomb.replace((10**7).to_bytes(4, "little"), (100).to_bytes(4, "little"))
    assert verify_bundle(modest, court.root).reason == "it is damaged, and does not unpack"
