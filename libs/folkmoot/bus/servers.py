"""Where NATS is, how it is recognised, and what to say when it cannot be reached."""

import ssl
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlsplit

import nats.errors

from folkmoot.wire.errors import Code, FolkmootError

_SCHEMES = ("nats", "tls")


@dataclass(frozen=True)
class Servers:
    urls: tuple[str, ...] = ()
    ca: str = ""
    """In PEM. With it, a server is refused unless it speaks TLS and this vouches for it."""

    @classmethod
    def at(cls, urls: str, ca: str = "") -> "Servers":
        """`urls` has commas between a cluster's."""
        return cls(tuple(map(_checked, urls.replace(",", " ").split() or [""])), ca)

    def __str__(self) -> str:
        return ", ".join(url.rpartition("@")[2] for url in self.urls)

    @cached_property
    def tls(self) -> ssl.SSLContext | None:
        if not (self.ca or any(url.startswith("tls:") for url in self.urls)):
            return None
        try:
            return ssl.create_default_context(cadata=self.ca or None)
        except (ssl.SSLError, TypeError):
            remedy = "Give its certificate in PEM."
            raise FolkmootError(Code.BAD_CONFIG, "NATS's CA cannot be read", remedy) from None

    def explain(self, error: Exception | None) -> FolkmootError:
        """Why there is no connection, from the client's last complaint."""
        if isinstance(error, ssl.SSLCertVerificationError):
            return FolkmootError(
                Code.UNREACHABLE,
                f"NATS at {self} has a certificate that is not trusted: {error.verify_message}",
                "Check FOLKMOOT_NATS_CA, or add the address with `folkmoot keys tls --host`.",
            )
        if isinstance(error, nats.errors.SecureConnWantedError):
            return FolkmootError(
                Code.UNREACHABLE,
                f"NATS at {self} offers no TLS, and plain text is refused",
                "Give the server its certificate, and start it again.",
            )
        if "authorization" in str(error).lower():
            return TurnedAway(self)
        return _not_running(self, "does not answer")


class TurnedAway(FolkmootError):
    def __init__(self, servers: Servers) -> None:
        error = _not_running(servers, "is another project's, or does not know this login")
        super().__init__(error.code, error.message, error.remedy)


def _not_running(servers: Servers, reason: str) -> FolkmootError:
    message = f"the stack is not running: NATS at {servers} {reason}"
    return FolkmootError(Code.UNREACHABLE, message, "Start it with `folkmoot up`.")


def _checked(given: str) -> str:
    try:
        url = urlsplit(given if "://" in given else f"nats://{given}")
        if url.scheme in _SCHEMES and url.hostname and url.port != 0:
            return url.geturl()
    except ValueError:
        pass
    raise FolkmootError(
        Code.BAD_CONFIG,
        f"{given.rpartition('@')[2][:80]!r} is no address of NATS",
        "Write FOLKMOOT_NATS_URL like nats://a:4222,nats://b:4222.",
    )
