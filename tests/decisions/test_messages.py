import pytest
from assembly import Assembly


@pytest.mark.parametrize("voters", [1, 10, 100])
def test_a_vote_takes_two_messages_a_voter(voters):
    agents = {f"v{n}": (f"owner{n}", {"rank": lambda _: ["a", "b"]}) for n in range(voters)}
    moot = Assembly({"f": {"steps": {"vote": "rank", "method": "schulze"}}}, agents)
    assert moot.run("f").value["tally"][0]["votes"] == voters
    assert len(moot.sent) == 2 * voters + 4
