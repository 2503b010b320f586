"""Four firms that give fixed answers, and the gate of an aisle."""

from folkmoot import Agent

SITES = ["Memphis", "Nashville", "Chattanooga", "Knoxville"]


def firm(name, **answers):
    agent = Agent(name)
    for skill, answer in answers.items():
        agent.skill(always(answer), name=skill)
    return agent


def always(answer):
    def skill(_: object) -> object:
        return answer

    return skill


def common(load, *ranking):
    return {
        "rank_sites": [SITES[place] for place in ranking],
        "ruling": "refund",
        "free_day": "tuesday",
        "reading": load,
        "load": load,
        "wage": 1000 * load,
    }


north = firm(
    "north", **common(10, 0, 1, 2, 3), diagnose={"pump": 0.6, "pump|valve": 0.3}, tender=[4, 5]
)
south = firm(
    "south", **common(20, 1, 2, 3, 0), diagnose={"pump": 0.5, "valve": 0.2}, tender=[3, 9], bid=70
)
east = firm(
    "east",
    **common(30, 2, 3, 1, 0),
    bid=50,
    wishes={"variables": {"surgery": ["mon", "tue"]}, "constraints": []},
)
west = firm("west", **common(900, 3, 2, 1, 0), bid=20)


class Gate:
    def __init__(self):
        self.highest = {}

    def open(self, aisle, token):
        if token < self.highest.get(aisle, token):
            raise PermissionError("that lease has passed to another")
        self.highest[aisle] = token
        return f"aisle {aisle} is open"


gate = Gate()
