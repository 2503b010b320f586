"""The search box's words."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from folkmoot import FolkmootError
from folkmoot.archive.search import Query
from folkmoot_services.gateway.console.query import query_of

KEYS = SimpleNamespace(subject_label=lambda person: f"hash of {person}")


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (" shop:ticket-4 ", Query(text="shop:ticket-4")),
        ("Agent:Warm x owner:", Query(text="x", agents=("warm",))),
        ('subject:"Ann Le', Query(labels=(("subject", "hash of Ann Le"),))),
        ("label:caller=a=b flow:Pay", Query(flow="Pay", labels=(("caller", "a=b"),))),
        ("workflow:x \u017fubject:y", Query(text="workflow:x \u017fubject:y")),
    ],
)
def test_filters_are_told_from_text(typed, expected):
    assert query_of(typed, KEYS) == expected


def test_two_flows_are_refused():
    with pytest.raises(FolkmootError, match="one flow"):
        query_of("flow:a flow:b", KEYS)


@given(st.lists(st.text(min_size=1).filter(lambda text: '"' not in text), max_size=4))
def test_whatever_is_quoted_is_one_persons_name(people):
    typed = " ".join(f'subject:"{person}"' for person in people)
    labels = tuple(("subject", f"hash of {person}") for person in people)
    assert query_of(typed, KEYS) == Query(labels=labels)
