from folkmoot import Agent

parrot = Agent("parrot")


@parrot.skill
async def echo(text: str) -> str:
    return text
