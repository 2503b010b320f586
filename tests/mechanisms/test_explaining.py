import math
import random
from itertools import permutations

import networkx
import pytest

from folkmoot.mechanisms.likeness import cosine, words
from folkmoot.mechanisms.shapley import shapley
from folkmoot.mechanisms.spectrum import spectrum


def values(players, worth):
    return {player: share.value for player, share in shapley(players, worth).items()}


def test_the_glove_game():
    shares = values(["left", "right", "spare"], lambda s: "left" in s and len(s) > 1)
    assert shares == pytest.approx({"left": 2 / 3, "right": 1 / 6, "spare": 1 / 6})


@pytest.mark.parametrize("seed", range(5))
def test_exact_values_are_the_mean_over_every_order_of_joining(seed):
    def worth(coalition):
        return random.Random(f"{seed}{sorted(coalition)}").random()

    added = dict.fromkeys("abcde", 0)
    for order in permutations(added):
        for n, player in enumerate(order):
            added[player] += (worth(order[: n + 1]) - worth(order[:n])) / math.factorial(5)
    assert values(list(added), worth) == pytest.approx(added)


def test_past_twelve_players_values_are_sampled_with_intervals():
    """The Security Council: a permanent member has 421/2145, and any other 4/2145."""
    permanent, elected = set("ABCDE"), set("abcdefghij")
    shares = shapley(sorted(permanent | elected), lambda s: permanent <= s and len(s) >= 9)
    true = {player: (421 if player in permanent else 4) / 2145 for player in shares}
    assert sum(abs(s.value - true[player]) <= s.margin for player, s in shares.items()) >= 14
    assert all(0 < share.margin < 0.07 for share in shares.values())
    assert sum(share.value for share in shares.values()) == pytest.approx(1)


def test_the_karate_club():
    club = networkx.relabel_nodes(networkx.karate_club_graph(), str)
    found = spectrum(club.edges)
    assert found.connectivity == pytest.approx(0.4685, abs=1e-4)
    assert found.bottlenecks == ["0"]
    instructors = {name for name in club if club.nodes[name]["club"] == "Mr. Hi"}
    assert set(found.clusters[0]) == instructors - {"2", "8"}


@pytest.mark.parametrize("seed", range(10))
def test_bottlenecks_are_the_articulation_points(seed):
    graph = networkx.relabel_nodes(networkx.gnm_random_graph(12, 13, seed), str)
    assert spectrum(graph.edges).bottlenecks == sorted(networkx.articulation_points(graph))


def test_a_star_has_no_clusters_and_a_graph_in_pieces_no_connectivity():
    assert spectrum(("hub", spoke) for spoke in "abcd").clusters == []
    assert spectrum(["ab", "cd"]).connectivity == spectrum(["aa"]).connectivity == 0


def test_likeness_goes_by_words_and_not_by_keys_or_case():
    assert cosine(words({"a": ["Card LOST"]}), words({"b": "lost card"})) == pytest.approx(1)
    assert cosine(words("lost card"), words("lost key")) == pytest.approx(0.5)
    assert cosine(words({"card": None}), words("card")) == 0
