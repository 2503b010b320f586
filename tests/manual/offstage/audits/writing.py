from folkmoot import Agent

writer = Agent("writer")


@writer.skill
def draft(intent: str) -> str:
    return "We will pay you back." if intent == "refund" else "Thank you."
