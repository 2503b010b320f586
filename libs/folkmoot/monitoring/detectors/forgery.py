"""A login publishes messages that are forged, altered or replayed."""

from pydantic import Field

from folkmoot.monitoring.detector import Detector, Finding, Findings
from folkmoot.monitoring.detectors._memory import kept, note
from folkmoot.monitoring.observations import Refused
from folkmoot.wire.errors import Code
from folkmoot.wire.subjects import PLATFORM

_NEVER_HONEST = {
    Code.FORGED: "that its claimed sender did not sign, or did not send",
    Code.ALTERED: "with other content than was signed",
    Code.MISADDRESSED: "that was signed for another recipient",
}
_BURST_MS = 10_000
_HOUR_MS = 3_600_000


class Forgery(Detector):
    """It blames the login, and never the sender or the task that a message claims: those are the
    forger's to choose. An honest agent resends in one burst after a crash, so replays count only
    once they keep coming."""

    kinds = ("forged", "altered", "misaddressed", "replayed")

    bursts: int = Field(default=3, ge=1, le=100)
    """Of replays, within an hour."""

    replays: dict[str, list[int]] = Field(default_factory=dict)
    """By login, when each burst began."""

    def refused(self, refused: Refused, /) -> Findings:
        if refused.code in _NEVER_HONEST:
            yield _finding(refused, f"a message {_NEVER_HONEST[Code(refused.code)]}")
        elif refused.code == Code.REPLAYED and refused.agent not in PLATFORM:
            bursts = kept(self.replays, refused.agent, list)
            if not bursts or refused.at - bursts[-1] >= _BURST_MS:
                note(bursts, refused.at, self.bursts)
            if len(bursts) == self.bursts and refused.at - bursts[0] < _HOUR_MS:
                yield _finding(refused, "messages again that were already delivered")

    def forget(self, agent: str, skill: str, /) -> None:
        self.replays.pop(agent, None)


def _finding(refused: Refused, what: str) -> Finding:
    return Finding(
        kind=refused.code,
        agent=refused.agent,
        reason=f"{refused.agent} published {what}, at position {refused.position}",
        figures={"position": refused.position},
    )
