import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from folkmoot.cli.remembering.documents import PASSAGE, passages
from folkmoot.protocols.memory import Conflict, Fact, tokens_in
from folkmoot.wire.content import decode
from folkmoot_services.memory.board import Board
from folkmoot_services.memory.index import Index
from folkmoot_services.memory.telling import recalled, recounted

texts = st.lists(st.sampled_from(["red", "fox", "über", "猫", "x" * 300]), min_size=1).map(" ".join)
writes = st.lists(
    st.tuples(texts, st.sampled_from(["", "a", "b"]), *[st.sampled_from("pq")] * 2, st.booleans()),
    max_size=12,
)


def fact(n, text, key="", author="ann", task="t", **more):
    return Fact(str(n), "team:x", key, text, None, author, "x", task, "", n, 0, n, False, **more)


def board_of(writes, skip=None):
    board = Board(keywords=0.5)
    for n, (text, key, author, task, replaces) in enumerate(writes, 1):
        if task != skip:
            board.add("team:x", fact(n, text, key, author, task), n * replaces)
            board.embed(str(n), np.array([n, 3, -1], np.int8))
    return board


@given(writes)
def test_erasing_leaves_the_board_that_a_rebuild_would_make(writes):
    erased, rebuilt = board_of(writes), board_of(writes, skip="p")
    erased.erase("p")

    def seen(board):
        found = board.search("red fox 猫", np.array([5, 1, 0], np.int8), ["team:x"], 100)
        return list(found), board.facts("team:x", versions=True), board.index._postings.keys()

    assert seen(erased) == seen(rebuilt)
    assert erased.taken_by("x") == rebuilt.taken_by("x")


@pytest.mark.parametrize(
    ("words", "data"),
    [(1, "null"), (100, "null"), (1, f"[{'{},' * 500}0]")],
    ids=["short", "rare", "maps"],
)
def test_the_quota_counts_the_ram_that_facts_take_and_forgetting_frees_it(words, data, monkeypatch):
    def fill(numbers):
        for n in numbers:
            said = fact(n, " ".join(f"w{n}x{m}" for m in range(words)), key=f"k{n}")
            board.add("team:x", replace(said, data=decode(data.encode())))
            board.embed(str(n), np.ones(384, np.int8))
        return tracemalloc.get_traced_memory()[0]

    monkeypatch.setattr("folkmoot_services.memory.index._stem", str)  # It has a cache of its own.
    board = Board(keywords=0.5)
    tracemalloc.start()
    try:
        assert 0.5 < fill(range(30)) / (taken := board.taken_by("x")) < 1.2
        for start in range(0, 90, 30):
            board.remove(map(str, range(start, start + 30)))
            assert board.taken_by("x") == 0
            assert fill(range(start + 30, start + 60)) < 1.3 * taken
    finally:
        tracemalloc.stop()


@given(st.lists(texts, min_size=1), st.integers(16, 400), st.integers(0, 8))
def test_a_recall_never_exceeds_its_tokens_and_always_has_the_best(texts, tokens, rivals):
    conflicts = (Conflict("c", "bob", texts[-1], 1, "t", ""),) * rivals
    facts = [fact(n, text, conflicts=conflicts) for n, text in enumerate(texts)]
    told = recalled(facts, tokens, 10)
    assert tokens_in(told.text) == told.tokens <= tokens
    assert told.facts[0] == facts[0]
    assert ("CONFLICT" in told.text) == bool(rivals)


@given(st.lists(texts, min_size=1, max_size=30), st.integers(128, 600), texts)
def test_compacting_ends_with_every_turn_shown_or_cited_and_no_prompt_too_long(texts, tokens, gist):
    turns, summary, cited = [fact(n, text) for n, text in enumerate(texts)], None, []
    while (told := recounted(summary, turns[len(cited) :], tokens)).backlog:
        assert max(told.tokens, tokens_in(told.backlog.text) + tokens // 6) <= tokens
        folded = told.backlog.sources[bool(summary) :]
        assert folded
        cited, summary = [*cited, *folded], fact(99, gist)
    assert tokens_in(told.text) <= tokens
    assert [*cited, *(each.id for each in told.facts[bool(summary) :])] == [t.id for t in turns]
    assert told.facts[-1] == turns[-1]


def test_keywords_weigh_rare_words_and_ignore_endings_case_accents_and_other_groups():
    index = Index(keywords=1)
    for text in "the cards were STOLEN", "the the the fee", "the café", "我的卡丢了":
        index.show(index.add(text), 0)
    before = index.search("the card", None, [0], 1)
    index.show(index.add("card card"), 1)
    assert index.search("the card", None, [0], 1) == before
    assert [index.search(q, None, [0], 1)[0][0] for q in ("the card", "CAFE", "卡")] == [0, 2, 3]


@given(st.lists(st.sampled_from(["Word", "end.", "\n\n", "é" * 700, "a-b"]), max_size=300))
def test_passages_are_short_and_lose_nothing(words):
    parts = list(passages(" ".join(words)))
    assert all(0 < len(part) <= PASSAGE for part in parts)
    assert "".join("".join(parts).split()) == "".join("".join(words).split())


def test_a_passage_carries_its_heading_and_a_comment_in_code_is_none():
    document = "Intro.\n# Fees\nNone.\n```\n# run\n```\n## Cards\n\nFree."
    assert list(passages(document)) == ["Intro.", "Fees: None. ``` # run ```", "Cards: Free."]
