"""The gateway's certificate, for HTTP and gRPC alike."""

import ssl

from folkmoot.project.folder import Project
from folkmoot.project.tls import Tls, own_tls
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import GATEWAY


def load_tls(project: Project) -> Tls | None:
    if (named := project.config.services.gateway.tls) is None:
        return own_tls(project, GATEWAY)
    try:
        return Tls.read(project.folder / named.cert, project.folder / named.key)
    except ssl.SSLError as error:
        raise FolkmootError(
            Code.BAD_CONFIG,
            f"services.gateway.tls: {named.cert} and {named.key} are no pair: {error.reason}",
            "Give a certificate and its key, as PEM files with no passphrase.",
        ) from None
