"""Every order in which the notes of two proposers and three acceptors come, are lost or repeat."""

import random
from collections import defaultdict
from functools import cache

import pytest

from folkmoot.mechanisms.paxos import Member


class Numbers(dict):
    """States are made of numbers, which hash quickly."""

    def __init__(self):
        self.things = []

    def __missing__(self, thing):
        self.things.append(thing)
        return self.setdefault(thing, len(self))


def outcomes(kind, tries, *, past_learning=False):
    """In each state, the values that a majority has accepted, whether or not anyone knows.

    A note that has been sent may come at any time from then on. `tries` are each one's ballots.
    A member that has learned is silent but for saying so, which a lost note already stands for.
    """
    members, notes = Numbers(), Numbers()

    def numbered(member, post):
        return members[member], frozenset(notes[member.number, *each] for each in post)

    @cache
    def moves(number, inbox):
        member = members.things[number]
        heard = (member.hear(notes.things[n][0], notes.things[n][2]) for n in inbox)
        return {numbered(*each) for each in heard} - {(number, frozenset())}

    @cache
    def proposal(number):
        member = members.things[number]
        return numbered(*member.propose(b"%d" % member.number))

    @cache
    def read(sent):
        said = [notes.things[n] for n in sent]
        asked = {note.ballot: note.value for *_, note in said if note.kind == "accept"}
        votes = [note.ballot for *_, note in said if note.kind == "accepted"]
        inboxes = [frozenset(n for n in sent if notes.things[n][1] == to) for to in range(3)]
        return inboxes, frozenset(asked[ballot] for ballot in asked if votes.count(ballot) >= 2)

    start = tuple(members[kind(n, 3)] for n in range(3)), frozenset(), tries
    seen, queue = {start}, [start]
    while queue:
        state, sent, left = queue.pop()
        inboxes, accepted = read(sent)
        yield accepted
        for n, member in enumerate(state):
            options = [(move, left) for move in moves(member, inboxes[n])]
            if left[n]:
                options.append((proposal(member), (*left[:n], left[n] - 1, *left[n + 1 :])))
            for (moved, post), then in options:
                if (learned := members.things[moved].chosen) is not None:
                    assert learned in accepted
                    if not past_learning:
                        continue
                if (after := ((*state[:n], moved, *state[n + 1 :]), sent | post, then)) not in seen:
                    seen.add(after)
                    queue.append(after)


def test_at_most_one_value_is_ever_chosen_and_either_can_be(full):
    found = set(outcomes(Member, (1, 1, 0), past_learning=full))
    assert found == {frozenset(each) for each in ([], [b"0"], [b"1"])}


class Stubborn(Member):
    def adopted(self, promise):
        return self.proposal


def test_the_search_catches_a_proposer_that_keeps_its_own_value():
    assert any(len(accepted) > 1 for accepted in outcomes(Stubborn, (1, 1, 0)))


def chosen_in_a_scramble(kind, seed):
    """All propose again and again, and notes are lost, late and repeated. Nobody gets to learn,
    so ballots go on long after a value has been chosen."""
    dice = random.Random(seed)
    size = dice.randint(3, 5)
    members, late, asked, votes = [kind(n, size) for n in range(size)], [], {}, defaultdict(set)

    def move(n, member, post):
        members[n] = member
        for to, note in dice.sample(post, len(post)):
            if note.kind == "accepted":
                votes[note.ballot].add(n)
                continue
            if note.kind == "accept":
                assert asked.setdefault(note.ballot, note.value) == note.value
            late.append((n, to, note))
            if dice.random() < (0.35 if note.kind == "accept" else 0.85):
                move(to, *members[to].hear(n, note))

    for _ in range(16):
        n = dice.randrange(size)
        move(n, *members[n].propose(b"%d" % n))
        sender, to, note = dice.choice(late)
        move(to, *members[to].hear(sender, note))
    return {asked[ballot] for ballot in votes if 2 * len(votes[ballot]) > size}


def test_many_ballots_among_up_to_five_proposers_choose_one_value(full):
    chosen = [chosen_in_a_scramble(Member, seed) for seed in range(5000 if full else 100)]
    assert max(map(len, chosen)) == 1


class Hasty(Member):
    """It takes the first value that it hears of. With only two ballots, that is the latest too."""

    def adopted(self, promise):
        return self.proposal if self.proposal[0] else super().adopted(promise)


@pytest.mark.parametrize("kind", [Stubborn, Hasty])
def test_the_scramble_catches_a_proposer_that_does_not_adopt_the_latest_value(kind):
    assert any(len(chosen_in_a_scramble(kind, seed)) > 1 for seed in range(100))
