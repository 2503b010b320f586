from folkmoot import Agent

sage, fool = Agent("sage"), Agent("fool")


@sage.skill(name="solve")
def add(numbers: list[int]) -> str:
    return str(sum(numbers))


@fool.skill(name="solve")
def scoff(numbers: list[int]) -> str:
    return "What a stupid question."
