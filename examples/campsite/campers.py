"""Two campers share out food, water and firewood. Each knows only what it needs itself."""

from scenarios import my_half

from folkmoot import Accept, Agent, Offer, Refuse, Turn
from folkmoot.bargaining import Preferences, concede

UNITS = 3
WALK_AWAY = 5
POINTS = {"high": 5, "medium": 4, "low": 3}


def camper(side: int) -> Agent:
    agent = Agent("camper")

    @agent.skill
    def haggle(turn: Turn) -> Offer | Accept | Refuse:
        """Ask for less each round, and give up first what the other seems to want most."""
        priorities = my_half(side, turn.input["id"])

        def points(terms: dict[str, int]) -> int:
            units = {supply: UNITS - n if side else n for supply, n in terms.items()}
            return sum(POINTS[rank] * units[supply] for rank, supply in priorities.items())

        return concede(turn, Preferences(points, walk_away=WALK_AWAY))

    return agent


first, second = camper(0), camper(1)
