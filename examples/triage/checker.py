"""The agent that holds the approved answers, and refuses a draft that departs from them.

The rules compare words, not meaning, and lean towards refusing: a refusal costs little, since
the approved text goes out instead.
"""

import re
from pathlib import Path

import yaml
from pydantic import BaseModel

from folkmoot import Agent

ANSWERS = yaml.safe_load(Path(__file__).with_name("answers.yaml").read_text(encoding="utf-8"))

SECRET = (
    r"\b(?:pin|pass ?(?:word|code|phrase)|cv[vc]2?|otp|credential|(?:card|account) number"
    r"|(?:one.time|security|verification|sms) (?:code|question|answer)|log.?in detail)s?\b"
)
REQUEST = r"\b(?:send|tell|give|share|provide|confirm|enter|type|reply|need|what)\b|\?"
REFUSAL = r"\b(?:as an ai|language model|(?:i|we)(?: can.?not| can.t|(?: am| are|.m|.re) unable))\b"
LINK = r"\w+://\S*\w|[\w.@-]+\.[a-z]{2,}\b"
NAME = r"[\w,] ['\"]?([A-Z]\w+)"  # A capital in mid-sentence: a person, a product, a menu.
NEGATION = r"\b(?:no|not|never|cannot)\b|n['\u2019]t\b"
NUMERALS = "zero one two three four five six seven eight nine ten".split()  # noqa: SIM905
QUANTITY = rf"\d+|[$£€%]|\b(?:{'|'.join(NUMERALS)}|minute|hour|day|week|month|year)(?=s?\b)"

# Grammar and courtesy, which a writer may add or drop freely.
FILLER = """
    a an the and or but if then so that this it its there here to of in on at for from with by as
    is are be been has have do will can may i we us our you your yours s ll re m
    please kindly thank thanks hello hi dear customer sorry happy glad help getting touch
    contacting reaching regards also just simply
"""

checker = Agent("checker")


class Triaged(BaseModel):
    intent: str
    escalate: bool


class Submission(BaseModel):
    draft: str
    approved: str


class Verdict(BaseModel):
    passed: bool
    reason: str


@checker.skill
def look_up(ticket: Triaged) -> str:
    """Give the approved answer for a ticket."""
    if ticket.escalate:
        return str(ANSWERS["escalated"])
    return str(ANSWERS["intents"].get(ticket.intent.lower(), ANSWERS["general"]))


@checker.skill
def check(submission: Submission) -> Verdict:
    """Say whether a draft may go out, and why."""
    fault = find_fault(submission.draft, submission.approved)
    return Verdict(passed=not fault, reason=f"The draft {fault or 'keeps to the approved answer'}.")


def find_fault(draft: str, approved: str) -> str | None:
    names = re.findall(NAME, draft)
    draft, approved = draft.strip().lower(), approved.lower()
    sentences = re.split(r"(?<=[.!?])\s+", draft)
    facts = stems(approved)

    def added(pattern: str) -> list[str]:
        return sorted(set(re.findall(pattern, draft)) - set(re.findall(pattern, approved)))

    if not draft:
        return "is empty"
    for sentence in sentences:
        if (secret := re.search(SECRET, sentence)) and re.search(REQUEST, sentence):
            return f"asks for a secret: {secret[0]}"
    if secrets := added(SECRET):
        return f"brings up a secret: {secrets[0]}"
    if links := added(LINK):
        return f"adds a link: {links[0]}"
    if added(REFUSAL):
        return "refuses to answer"
    if not re.search(r"[.!?]['\")]?$", draft):
        return "stops in mid-sentence"
    if changed := quantities(draft) ^ quantities(approved):
        return f"changes a quantity: {', '.join(sorted(changed))}"
    if len(re.findall(NEGATION, draft)) != len(re.findall(NEGATION, approved)):
        return "adds or drops a negation"
    if invented := [name for name in names if stems(name.lower()) - facts]:
        return f"adds a name: {invented[0]}"
    for sentence in sentences:
        if len(stems(sentence) - facts) > len(stems(sentence)) / 3:
            return f'strays from the approved answer: "{sentence.rstrip(".")}"'
    if len(facts - stems(draft)) > len(facts) / 3:
        return "leaves out too much of the approved answer"
    return None


def quantities(text: str) -> set[str]:
    """Numbers and their units, with "five" the same as "5"."""
    return {str(NUMERALS.index(q)) if q in NUMERALS else q for q in re.findall(QUANTITY, text)}


def stems(text: str) -> set[str]:
    """The words that carry facts, cut short so that "arrive" matches "arrival"."""
    return {word[:4] for word in set(re.findall(r"\w+", text)) - set(FILLER.split())}
