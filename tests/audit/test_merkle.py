import hashlib
import json
from base64 import b64decode
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from folkmoot.audit import merkle

CASES = Path(__file__).parents[3] / "shared" / "data" / "merkle"
needs_cases = pytest.mark.skipif(not CASES.is_dir(), reason="../shared/data/merkle is not here")


def refuses(check, *arguments):
    try:
        check(*arguments)
    except merkle.BadProof:
        return True
    return False


def cases(name):
    found = [json.loads(line) for line in (CASES / name).read_text().splitlines()]
    assert len(found) == 98
    return [(case, [b64decode(each) for each in case["proof"] or []]) for case in found]


@needs_cases
def test_the_published_inclusion_cases_get_the_right_answer():
    for case, proof in cases("inclusion.jsonl"):
        leaves = {case["leafIdx"]: b64decode(case["leafHash"])}
        claim = (leaves, case["treeSize"], b64decode(case["root"]), proof)
        assert refuses(merkle.check_inclusion, *claim) == case["wantErr"], case


@needs_cases
def test_the_published_consistency_cases_get_the_right_answer():
    for case, proof in cases("consistency.jsonl"):
        old, new = ((case[f"size{n}"], b64decode(case[f"root{n}"])) for n in (1, 2))
        assert refuses(merkle.check_consistency, *old, *new, proof) == case["wantErr"], case


def by_definition(data):
    if len(data) < 2:
        return hashlib.sha256(b"\0" + data[0] if data else b"").digest()
    half = max(2**n for n in range(16) if 2**n < len(data))
    return hashlib.sha256(b"\1" + by_definition(data[:half]) + by_definition(data[half:])).digest()


DATA = [b"leaf %d" % n for n in range(200)]
HASHES = [merkle.leaf_hash(each) for each in DATA]
STORE = merkle.append(0, {}, HASHES)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 20), max_size=10))
def test_appending_in_any_batches_reads_only_the_frontier_and_gives_the_defined_root(batches):
    store, size = {}, 0
    for count in batches:
        edge = {node: store[node] for node in merkle.frontier(size)}
        store |= merkle.append(size, edge, HASHES[size : size + count])
        size += count
    assert merkle.root(size, store) == by_definition(DATA[:size])


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 200), st.data())
def test_one_proof_holds_for_any_set_of_leaves_and_for_no_other(size, data):
    leaves = {n: HASHES[n] for n in data.draw(st.sets(st.integers(0, size - 1), min_size=1))}
    proof = merkle.hashes_of(merkle.inclusion(leaves, size), STORE)
    root = by_definition(DATA[:size])
    merkle.check_inclusion(leaves, size, root, proof)

    changed = {**leaves, data.draw(st.sampled_from(sorted(leaves))): merkle.leaf_hash(b"other")}
    assert refuses(merkle.check_inclusion, changed, size, root, proof)


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 200), st.data())
def test_a_log_extends_its_own_past_and_no_other(new, data):
    old = data.draw(st.integers(1, new))
    proof = merkle.hashes_of(merkle.consistency(old, new), STORE)
    root = by_definition(DATA[:new])
    merkle.check_consistency(old, by_definition(DATA[:old]), new, root, proof)

    forked = DATA[:old]
    forked[data.draw(st.integers(0, old - 1))] = b"other"
    assert refuses(merkle.check_consistency, old, by_definition(forked), new, root, proof)


def test_neighbours_share_their_proof_however_large_the_log():
    assert len(merkle.nodes_of(merkle.inclusion(range(10**6, 10**6 + 100), 10**9))) < 45
