"""The gateway's certificate, for HTTP and gRPC alike."""

import ssl
from dataclasses import dataclass, field

from folkmoot.project.folder import Project
from folkmoot.wire.errors import Code, FolkmootError


@dataclass(frozen=True, slots=True)
class Tls:
    context: ssl.SSLContext
    cert: bytes
    key: bytes = field(repr=False)


def load_tls(project: Project) -> Tls | None:
    if (named := project.config.services.gateway.tls) is None:
        return None
    cert, key = project.folder / named.cert, project.folder / named.key
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls = Tls(context, cert.read_bytes(), key.read_bytes())
    try:
        context.load_cert_chain(cert, key, password="")
    except ssl.SSLError as error:
        raise FolkmootError(
            Code.BAD_CONFIG,
            f"services.gateway.tls: {named.cert} and {named.key} are no pair: {error.reason}",
            "Give a certificate and its key, as PEM files with no passphrase.",
        ) from None
    return tls
