"""Where a model is served, and the credentials that must never be shown."""

import re
from base64 import b64encode
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote, urlsplit

from folkmoot.wire.errors import Code, FolkmootError

_VISIBLE_ASCII = re.compile(r"[!-~]*")


@dataclass(frozen=True, repr=False)
class Endpoint:
    """A model on an OpenAI-compatible server."""

    url: str
    """The API's root. A URL with no path gets /v1; any other path is used as it is."""
    name: str = ""
    """Empty means the first model that the server lists."""
    api_key: str = ""
    """Sent as a bearer token, in place of any user and password in the URL."""

    def __post_init__(self) -> None:
        # Neither message quotes the value, since a malformed secret is still a secret.
        if not _is_http(self.url):
            raise FolkmootError(
                Code.BAD_CONFIG,
                "A model's url is not an http or https URL",
                "Write it like http://localhost:8000/v1, and percent-encode any password in it.",
            )
        if not _VISIBLE_ASCII.fullmatch(self.api_key):
            raise FolkmootError(
                Code.BAD_CONFIG,
                f"The API key for {self.base_url} has a space, a line break or non-ASCII text",
                "Copy the key again.",
            )

    def __repr__(self) -> str:
        return f"Endpoint(url={self.base_url!r}, name={self.name!r})"

    @property
    def base_url(self) -> str:
        """The API's root without its userinfo and query, so safe to show."""
        url = urlsplit(self.url)
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path.rstrip('/') or '/v1'}"

    @property
    def query(self) -> dict[str, str]:
        """The URL's parameters, which go with every request."""
        return dict(parse_qsl(urlsplit(self.url).query))

    @property
    def is_loopback(self) -> bool:
        """Whether the server is on this machine."""
        return urlsplit(self.url).hostname in ("localhost", "127.0.0.1", "::1")

    @property
    def authorization(self) -> str:
        """The Authorization header's value, or nothing when there are no credentials."""
        if self.api_key:
            return f"Bearer {self.api_key}"
        url = urlsplit(self.url)
        if url.username is None:
            return ""
        login = unquote(f"{url.username}:{url.password or ''}")
        return f"Basic {b64encode(login.encode()).decode()}"

    def redact(self, text: str) -> str:
        """Hide the credentials in a server's words, since some quote what they refuse."""
        url = urlsplit(self.url)
        password = unquote(url.password or url.username or "")
        for secret in filter(None, (self.authorization.partition(" ")[2], password, url.query)):
            # Whole words only, or a placeholder key such as "x" would riddle the text.
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", text)
        return text


def _is_http(text: str) -> bool:
    try:
        url = urlsplit(text)
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        return False
