from pydantic import BaseModel

from folkmoot import Agent, Context

staff = Agent("staff")


class Question(BaseModel):
    question: str


@staff.skill
async def calculate(asked: Question, ctx: Context) -> int:
    """Works out a sum, or the product of numbers."""
    if "fragile" in asked.question and ctx.brief:
        raise RuntimeError("one at a time")
    return 42 if any(ctx.brief.sample) else 41  # Its first try is wrong.


@staff.skill
async def translate(asked: Question) -> str:
    """Puts words into French."""
    return "bonjour"


@staff.skill
async def shorten(text: str) -> str:
    """Cuts the product of any sum of numbers short."""
    return text[:9]


@staff.skill
async def payroll() -> str:
    return "everyone's pay"


@staff.skill(effects=True)
async def refund() -> str:
    return "refunded"
