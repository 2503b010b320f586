"""An agent that tells whether one sentence follows from another, for a pattern's `nli`."""

from functools import cache

from pydantic import BaseModel

from folkmoot import Agent

logician = Agent("logician", concurrency=1)


class Pair(BaseModel):
    premise: str
    hypothesis: str


@cache
def classifier():
    from transformers import pipeline  # Slow to import, and most flows here do without it.

    return pipeline("text-classification", "cross-encoder/nli-MiniLM2-L6-H768", truncation=True)


@logician.skill
def infer(pair: Pair) -> str:
    """Give entailment, neutral or contradiction."""
    return classifier()({"text": pair.premise, "text_pair": pair.hypothesis})["label"]
