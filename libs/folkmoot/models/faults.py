"""How a call to a model server fails: whether to try again, and what a person can do."""

import re
import time
from email.utils import mktime_tz, parsedate_tz

# Servers disagree on the status and the code for this, and some call it a 500.
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|maximum model length|(prompt|input) is too long", re.I
)

CHECK_URL = "Check that the url is the root of an OpenAI-compatible API, which often ends in /v1."


class Fault(Exception):
    """One attempt failed."""

    def __init__(
        self, cause: str, remedy: str, *, said: str = "", retry_after: float | None = None
    ) -> None:
        super().__init__(cause)
        self.cause = cause
        """What the server did, as the rest of a sentence that begins with its name."""
        self.remedy = remedy
        """What to do about it, as a sentence."""
        self.said = said
        """Words that are not ours, which may be long and may quote credentials."""
        self.retry_after = retry_after
        """The least wait in seconds before another attempt; None when it would fail alike."""


def refusal(status: int, body: object, retry_after: str) -> Fault:
    """The fault that an HTTP error stands for."""
    said = str(body.get("message") or body) if isinstance(body, dict) else str(body or "")
    wait = None
    if status != 429 and _TOO_LONG.search(str(body)):
        return Fault(
            "found the prompt too long for the model's context window",
            "Shorten the prompt, lower max_tokens, or use a model with a larger window.",
            said=said,
        )
    if "insufficient_quota" in str(body):
        remedy = "Add credit to the account, or use another model."
    elif isinstance(body, dict) and body.get("param") == "handoff":
        remedy = "Keep the step's skills on one local model, or use `handoff: text`."
    elif status == 429:
        remedy, wait = "Run fewer tasks at once, or raise the rate limit.", _seconds(retry_after)
    elif status == 408 or status >= 500:
        remedy, wait = "See the model server's log.", _seconds(retry_after)
    elif status in (401, 403):
        remedy = "Check the model's API key."
    elif status in (404, 405):
        remedy = "Check the model's name, and that its url is the API's root, often ending in /v1."
    else:
        remedy = "Check that the server supports the model's settings and the output's schema."
    return Fault(f"answered HTTP {status}", remedy, said=said, retry_after=wait)


def _seconds(retry_after: str) -> float:
    """Read a Retry-After header, which holds either seconds or a date."""
    if re.fullmatch(r"\d+(\.\d+)?", retry_after):
        return float(retry_after)
    date = parsedate_tz(retry_after)
    return max(0.0, mktime_tz(date) - time.time()) if date else 0.0
