"""Where a project's certificates are, and how a service loads its own."""

import ssl
from dataclasses import dataclass, field
from pathlib import Path

from folkmoot.project.folder import Project
from folkmoot.project.keys import key_folder
from folkmoot.wire.errors import Code, FolkmootError

NATS = "nats"


@dataclass(frozen=True, slots=True)
class Tls:
    """A server's certificate, for HTTP and gRPC alike."""

    context: ssl.SSLContext
    cert: bytes
    key: bytes = field(repr=False)

    @classmethod
    def read(cls, cert: Path, key: Path) -> "Tls":
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls = cls(context, cert.read_bytes(), key.read_bytes())
        context.load_cert_chain(cert, key, password="")
        return tls


def certificate_files(project: Project, holder: str) -> tuple[Path, Path]:
    """The certificate, and its key."""
    return key_folder(project, holder) / "tls.crt", key_folder(project, holder) / "tls.key"


def own_tls(project: Project, holder: str) -> Tls | None:
    """The one from the project's CA, if TLS is on."""
    if not project.config.tls:
        return None
    cert, key = certificate_files(project, holder)
    try:
        return Tls.read(cert, key)
    except OSError:
        message = f"`tls` is on, and {cert} or its key is missing or damaged"
        raise FolkmootError(Code.BAD_CONFIG, message, "Run `folkmoot keys tls`.") from None
