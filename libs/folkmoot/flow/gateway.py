"""`services.gateway` in `folkmoot.yaml`."""

from pydantic import Field

from folkmoot.flow.fields import Port, Section


class Tls(Section):
    """PEM files, from the project's folder."""

    cert: str
    key: str


class Gateway(Section):
    http: Port | None = None
    grpc: Port | None = None
    tls: Tls | None = None
    rate: int = Field(default=5000, ge=1)
    """Requests a second, for each caller. Each event of a batch is one."""
    queue: int = Field(default=100_000, ge=1)
    """How many events and tasks may wait their turn before more are refused."""
