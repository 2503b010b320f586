"""Where an agent's skills are really done, if that is an HTTP service or a remote A2A agent."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator

from folkmoot.flow.fields import is_url


def peer_url(text: str) -> str:
    """No message quotes the text, which may hold a password."""
    if not is_url(text, ("http", "https")):
        raise ValueError("this is no http or https URL. Write it like http://127.0.0.1:9000.")
    url = urlsplit(text)
    if "@" in url.netloc or url.query or url.fragment:
        raise ValueError("this URL has a login, a query or a fragment. Give a secret as `token`.")
    return url.geturl().rstrip("/")


def _token(text: str) -> str:
    if not re.fullmatch(r"[!-~]*", text):
        raise ValueError("the token has a space, a line break or non-ASCII text. Copy it again.")
    return text


PeerUrl = Annotated[str, AfterValidator(peer_url)]
PeerToken = Annotated[str, AfterValidator(_token)]
