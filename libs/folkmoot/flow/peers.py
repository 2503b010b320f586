"""Where an agent's skills are really done, if that is an HTTP service or a remote A2A agent."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator

_VISIBLE = re.compile(r"[!-~]*")


def peer_url(text: str) -> str:
    """No message quotes the text, which may hold a password."""
    try:
        url = urlsplit(text)
        usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        usable = False
    if not (usable and _VISIBLE.fullmatch(text)):
        raise ValueError("this is no http or https URL. Write it like http://127.0.0.1:9000.")
    if "@" in url.netloc or url.query or url.fragment:
        raise ValueError("this URL has a login, a query or a fragment. Give a secret as `token`.")
    return url.geturl().rstrip("/")


def _token(text: str) -> str:
    if not _VISIBLE.fullmatch(text):
        raise ValueError("the token has a space, a line break or non-ASCII text. Copy it again.")
    return text


PeerUrl = Annotated[str, AfterValidator(peer_url)]
PeerToken = Annotated[str, AfterValidator(_token)]
