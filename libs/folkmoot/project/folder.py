"""Where a project keeps things, and where its processes find each other."""

import os
import re
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from folkmoot.project import files
from folkmoot.wire.errors import Code, FolkmootError

if TYPE_CHECKING:
    from folkmoot.bus.servers import Servers
    from folkmoot.flow.config import Config
    from folkmoot.flow.document import Document

CONFIG_NAME = "folkmoot.yaml"
MAX_CONFIG_BYTES = 1024 * 1024
LOOPBACK = "127.0.0.1"

_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")


class Project:
    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        """`path` is the configuration file, or its folder."""
        given = Path(path or CONFIG_NAME).expanduser().resolve()
        self.file = given / CONFIG_NAME if given.is_dir() else given
        if not self.file.is_file():
            raise FolkmootError(
                Code.BAD_CONFIG,
                f"there is no {self.file.name} in {self.file.parent}",
                "Go to the project's folder, or name the file with -f.",
            )
        self.folder = self.file.parent
        self.state = Path(os.environ.get("FOLKMOOT_STATE") or self.folder / ".folkmoot").resolve()
        self.archive = self.state / "archive" / "archive.db"
        self.logs = self.state / "logs"
        self.grant_file = self.state / "team" / "grant.json"
        self.ports_file = self.state / "ports.json"
        self.ca_file = self.state / "tls" / "ca.pem"
        """There while TLS is on."""

    @cached_property
    def document(self) -> "Document":
        return self.read()

    def read(self, copy: Path | None = None, *, tolerant: bool = False) -> "Document":
        """The configuration as it is now, or as a copy of it has it."""
        from folkmoot.flow.document import Document  # Clients never pay for reading it.

        name, source = self.file.name, copy or self.file
        if source.stat().st_size > MAX_CONFIG_BYTES:
            raise FolkmootError(Code.BAD_CONFIG, f"{name} is over {MAX_CONFIG_BYTES:,} bytes")
        data = source.read_bytes()
        try:
            text = files.text_of(data)
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise FolkmootError(
                Code.BAD_CONFIG, f"{name}:{line}: this is not UTF-8", "Save the file as UTF-8."
            ) from None
        return Document(name, text, os.environ, tolerant=tolerant)

    def without_secrets(self) -> "Project":
        """For a command that runs nothing: its shell need not have the file's `${env:…}`."""
        self.document = self.read(tolerant=True)
        return self

    @cached_property
    def config(self) -> "Config":
        return self.document.config

    @property
    def listen_host(self) -> str:
        return os.environ.get("FOLKMOOT_LISTEN") or LOOPBACK

    def port(self, name: str) -> int:
        """Of `nats`, `http`, `grpc` or a model server: from the setting, or as `up` chose."""
        setting = f"FOLKMOOT_{name.upper()}_PORT"
        port = str(os.environ.get(setting) or (files.load(self.ports_file) or {}).get(name, ""))
        if not port:
            raise self.never_started()
        if not (port.isdecimal() and 0 < int(port) < 2**16):
            raise FolkmootError(Code.BAD_CONFIG, f"{setting} is {port!r}, which is no port")
        return int(port)

    @property
    def nats_url(self) -> str:
        url = os.environ.get("FOLKMOOT_NATS_URL") or (files.load(self.grant_file) or {}).get("url")
        return url or f"nats://{LOOPBACK}:{self.port('nats')}"

    @property
    def runs_nats(self) -> bool:
        """`up` starts a server, unless it is told of one."""
        return not os.environ.get("FOLKMOOT_NATS_URL")

    @property
    def nats(self) -> "Servers":
        from folkmoot.bus.servers import Servers

        return Servers.at(self.nats_url, self._nats_ca())

    def _nats_ca(self) -> str:
        named = os.environ.get("FOLKMOOT_NATS_CA")
        if not (named or self.ca_file.exists()):
            return str((files.load(self.grant_file) or {}).get("ca", ""))
        path = Path(named or self.ca_file)
        try:
            text = path.read_bytes().replace(b"\0", b"").decode(errors="ignore")  # Or UTF-16.
        except OSError:
            text = ""
        if not (certificates := _CERTIFICATE.findall(text)):
            message = f"{path} is missing, or holds no certificate in PEM"
            remedy = "Check FOLKMOOT_NATS_CA." if named else "Run `folkmoot keys tls`."
            raise FolkmootError(Code.BAD_CONFIG, message, remedy)
        return "\n".join(certificates)

    @property
    def inference_url(self) -> str:
        url = os.environ.get("FOLKMOOT_INFERENCE_URL")
        return url or f"http://{LOOPBACK}:{self.port('inference')}/v1"

    def never_started(self) -> FolkmootError:
        if self.grant_file.exists():
            remedy = "Ask its operator. Here, `folkmoot serve NAME` runs one of the team's agents."
            return FolkmootError(Code.BAD_CONFIG, "the stack is another project's", remedy)
        remedy = "Start it with `folkmoot up`."
        return FolkmootError(Code.UNREACHABLE, "the stack is not running", remedy)
