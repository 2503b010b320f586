"""`services.auditor` in `folkmoot.yaml`."""

from typing import Annotated

from pydantic import Field

from folkmoot.flow.fields import Duration, Section

_Port = Annotated[int, Field(ge=1, le=65535)]


class Otlp(Section):
    http: _Port | None = None
    grpc: _Port | None = None


class Auditor(Section):
    archive: str = Field(default="", repr=False)
    """A PostgreSQL URL. Without one, the archive is SQLite in the state folder."""
    otlp: Otlp = Field(default_factory=Otlp)
    trim_after: Duration = 86_400_000
    """How long the streams keep a task that has ended and is archived."""
