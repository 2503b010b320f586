from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from folkmoot.archive import overview
from folkmoot.archive.search import STATES, Query, search, summary
from folkmoot.v1.envelope_pb2 import Envelope
from folkmoot.wire.envelope import SUBJECT
from folkmoot.wire.errors import FolkmootError


def found(archive, **parts):
    return [each.task for each in search(archive, Query(**parts)).tasks]


def test_the_index_has_each_task_in_the_state_that_its_caller_sees(past, archive):
    indexed = {each.task: each.state for each in search(archive, Query()).tasks}
    assert indexed == {**past.states, "asleep": "running"}  # No message tells of a timer.
    assert set(indexed.values()) == set(STATES)
    assert list(indexed) == list(past.states)[::-1]
    assert overview.states(archive) == Counter(indexed.values())


def test_a_summary_tells_who_took_part_and_what_it_cost(archive):
    reply, approved = summary(archive, "Reply-1"), summary(archive, "approved")
    assert (reply.name, reply.caller, reply.owners) == ("reply", "operator", ["folkmoot", "shop"])
    assert reply.tokens > 0 and reply.began <= reply.ended
    assert approved.agents == ["ann", "coordinator", "operator", "payer"]
    assert summary(archive, "asked").ended is None
    assert summary(archive, "nothing") is None


def test_tasks_are_found_by_person_agent_and_text(past, archive):
    ada = past.keys.subject_label(" ADA@example.com")
    assert found(archive, labels=((SUBJECT, ada),)) == ["refund_100%", "Reply-1"]
    assert found(archive, agents=("clerk", "payer")) == ["refund_100%"]
    assert found(archive, text="reply-") == ["Reply-1"]
    assert found(archive, text="%") == ["refund_100%"]
    assert found(archive, text="WEEK") == ["asleep", "paused"]


def test_tasks_are_found_by_whole_words_in_their_messages(archive):
    assert found(archive, mentions="WHY?") == ["Reply-1"]
    assert found(archive, mentions="sorr") == []
    assert found(archive, mentions="why?", states=("failed",)) == []
    page = search(archive, Query(mentions="why?"), limit=1)  # The oldest, many pages of one away.
    assert ([each.task for each in page.tasks], page.next) == (["Reply-1"], "")
    with pytest.raises(FolkmootError, match="no text"):
        found(archive, mentions=" ")


def some(*choices):
    return st.lists(st.sampled_from(choices), max_size=2).map(tuple)


@given(
    st.builds(
        Query,
        text=st.sampled_from(["", "", "E", "_", "\\"]),
        flow=st.sampled_from(["", "", "signed", "week"]),
        agents=some("coordinator", "payer", "clerk"),
        owners=some("shop", "folkmoot"),
        labels=some(("caller", "operator")),
        states=some(*STATES),
    ),
    st.integers(1, 3),
    st.none() | st.integers(0, 4),
    st.none() | st.integers(4, 8),
)
def test_the_pages_of_a_search_hold_what_matches_and_nothing_else(archive, query, size, new, old):
    every = search(archive, Query()).tasks
    since, until = (None if n is None else every[n].began for n in (old, new))
    query = replace(query, since=since, until=until)
    matching = [
        task
        for task in every
        if query.text.lower() in f"{task.task} {task.name}".lower()
        and query.flow in ("", task.name)
        and {*query.agents} <= {*task.agents}
        and {*query.owners} <= {*task.owners}
        and {*query.labels} <= task.labels.items()
        and task.state in (query.states or STATES)
        and (since or 0) <= task.began < (until or 2**62)
    ]
    pages = [search(archive, query, size)]
    while pages[-1].next:
        pages.append(search(archive, query, size, pages[-1].next))
    assert [task for page in pages for task in page.tasks] == matching
    assert all(len(page.tasks) == size for page in pages[:-1])


@pytest.mark.parametrize(
    ("query", "limit", "after", "said"),
    [
        (Query(states=("lost",)), 1, "", "no task is ever 'lost'"),
        (Query(agents=("a",) * 33), 1, "", "32 agents"),
        (Query(), 0, "", "cannot hold 0"),
        (Query(), 1, "nothing", "no task 'nothing'"),
    ],
)
def test_a_bad_search_is_explained(archive, query, limit, after, said):
    with pytest.raises(FolkmootError, match=said):
        search(archive, query, limit, after)


def test_only_open_questions_are_listed(archive):
    listed = [
        (each.task, each.kind, Envelope.FromString(each.signed.body).recipient)
        for each in overview.questions(archive)
    ]
    assert listed == [("asked", "approval", "ann"), ("doubted", "doubt", "operator")]
    assert [each.kind for each in overview.questions(archive, task="doubted")] == ["doubt"]


def test_totals_agree_with_searches(archive):
    parties = {party.agent: party for party in overview.parties(archive)}
    for name, party in parties.items():
        assert party.tasks == len(found(archive, agents=(name,)))
    assert (parties["payer"].owner, parties["payer"].answers) == ("shop", 2)
    assert parties["clerk"].tokens == summary(archive, "Reply-1").tokens
    assert overview.owners(archive) == {
        name: len(found(archive, owners=(name,))) for name in ("folkmoot", "people", "shop")
    }
