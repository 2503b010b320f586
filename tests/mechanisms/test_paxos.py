"""Every order in which the notes of two proposers and three acceptors come, are lost or repeat."""

from functools import cache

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


def test_the_search_catches_a_proposer_that_keeps_its_own_value():
    class Stubborn(Member):
        def adopted(self, promise):
            return self.proposal

    assert any(len(accepted) > 1 for accepted in outcomes(Stubborn, (1, 1, 0)))
