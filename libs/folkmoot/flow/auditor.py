"""`services.auditor` in `folkmoot.yaml`."""

from pydantic import Field

from folkmoot.flow.fields import Duration, Port, Section


class Otlp(Section):
    http: Port | None = None
    grpc: Port | None = None


class Auditor(Section):
    archive: str = Field(default="", repr=False)
    """A PostgreSQL URL. Without one, the archive is SQLite in the state folder."""
    otlp: Otlp = Field(default_factory=Otlp)
    trim_after: Duration = 86_400_000
    """How long the streams keep a task that has ended and is archived."""
