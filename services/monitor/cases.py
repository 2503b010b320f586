"""From findings to alerts, and from alerts to what the policies say. It does no I/O."""

from collections.abc import Sequence

from pydantic import BaseModel

from folkmoot.flow.config import Config
from folkmoot.flow.monitor import RESTRAINTS, Policy
from folkmoot.mechanisms.positions import clipped
from folkmoot.mechanisms.standing import WHOLE
from folkmoot.monitoring import Finding, Series
from folkmoot.monitoring.alert import Alert
from folkmoot.protocols.offers import Offer, why_spared
from folkmoot.protocols.roster import Restraint, Roster
from folkmoot.wire.content import Json, token
from folkmoot.wire.envelope import MAX_NAME
from folkmoot.wire.errors import FolkmootError
from folkmoot.wire.subjects import PLATFORM, PLATFORM_OWNER

MOST_OPEN = 1000
"""Past this, a finding that restrains nobody raises no alert."""
RELAPSE_MS = 86_400_000
"""An alert that comes back this soon is twice as hard to clear."""

_MOST_DOUBLINGS = 4
_MOST_CITED, _MOST_PLOTTED, _MOST_QUOTES, _QUOTE_BYTES, _REASON = 20, 200, 5, 4096, 500
_MOST_STEERED = 1000
_ALERT_ONLY = Policy(do=("alert",))


class Case(BaseModel):
    """An alert, and what is being weighed to clear it."""

    alert: Alert
    found_at: int
    findings: int = 1
    marks: dict[str, bool] = {}
    """By message id, whether each of the agent's latest answers was good."""
    marked_at: int
    steered: list[str] = []
    """The latest tasks that were paused or cancelled. One that is resumed is left alone."""

    def covers(self, agent: str, skill: str) -> bool:
        return self.alert.agent == agent and self.alert.skill in ("", skill)

    @property
    def restrains(self) -> bool:
        return any(action in RESTRAINTS for action in self.alert.actions)

    @property
    def severity(self) -> int:
        return 1 << min(self.alert.relapses, _MOST_DOUBLINGS)


class Cases:
    def __init__(self, config: Config, roster: Roster, saved: Sequence[Case] = ()) -> None:
        self.news: list[Alert] = []
        """Revisions that are yet to be signed."""
        self.fresh_starts: list[tuple[str, str]] = []
        """The agents and skills that the detectors are yet to be told to forget."""
        self._config = config
        self._roster = roster
        self._open = {_key(c.alert): c for c in saved if c.alert.state == "open"}
        self._lifted = {_key(c.alert): c for c in saved if c.alert.state == "cleared"}
        self._restraining: list[Case] = []
        self._restrain()  # The last roster may be older than what was saved.

    def saved(self) -> list[Case]:
        return [*self._lifted.values(), *self._open.values()]

    @property
    def any_open(self) -> bool:
        return bool(self._open)

    @property
    def restraining(self) -> Sequence[Case]:
        return self._restraining

    def policy(self, about: Finding | Alert) -> Policy:
        matching = (p for p in self._config.policies if p.matches(*_key(about)))
        return next(matching, _ALERT_ONLY)

    def find(self, finding: Finding, now: int, position: int) -> Case | None:
        """The case that a finding opens or adds to."""
        if case := self._open.get(_key(finding)):
            case.findings, case.found_at = case.findings + 1, now
            if case.restrains:  # It has not mended, so it starts again, and so do the detectors.
                case.marks, case.marked_at = {}, now
                self.fresh_starts.append((finding.agent, finding.skill))
            return case
        policy = self.policy(finding)
        crowded = len(self._open) >= MOST_OPEN and not set(policy.do) - {"alert"}
        if "ignore" in policy.do or crowded:
            return None
        alert = _raised(finding, owner_of(self._roster, finding.agent), now, position)
        if last := self._lifted.pop(_key(finding), None):
            alert = alert.model_copy(update={"relapses": last.alert.relapses + 1})
        case = self._open[_key(finding)] = Case(alert=alert, found_at=now, marked_at=now)
        case.alert = alert.model_copy(update={"actions": self._actions(alert)})
        self._restrain()
        case.alert = case.alert.model_copy(update={"note": self._note(case)})
        self.news.append(case.alert)
        case.alert = case.alert.model_copy(update={"quotes": dict.fromkeys(alert.quotes)})
        return case

    def steers(self, case: Case, task: str) -> bool:
        """Whether a task is to be paused or cancelled. It says so once."""
        if task in case.steered or not {"pause", "cancel"} & set(case.alert.actions):
            return False
        case.steered = [*case.steered[-_MOST_STEERED:], task]
        return True

    def mark(
        self, agent: str, skill: str, id: str, good: bool | None, now: int, *, anew: bool = True
    ) -> None:
        """Weigh an answer. Without `anew`, only revise the mark that it already has."""
        for case in self._restraining:
            if case.covers(agent, skill) and (anew or id in case.marks):
                if good is None:
                    case.marks.pop(id, None)
                    continue
                case.marks[id], case.marked_at = good, now
                if len(case.marks) > self.policy(case.alert).probation * case.severity:
                    del case.marks[next(iter(case.marks))]

    def clear(self, id: str, now: int) -> None:
        """On the operator's word, so nothing is held against the agent afterwards."""
        for case in [case for case in self._open.values() if case.alert.id == id]:
            self._clear(case, "the operator cleared it", now)
            self._lifted.pop(_key(case.alert), None)
            self.fresh_starts.append((case.alert.agent, case.alert.skill))

    def review(self, now: int) -> None:
        """Clear what is over, and bring the rest in line with the policies and the roster."""
        for case in list(self._open.values()):
            if why := self._why_over(case, now):
                self._clear(case, why, now)
            elif (actions := self._actions(case.alert)) != case.alert.actions:
                case.alert = case.alert.model_copy(update={"actions": actions})
                self._restrain()
                self._revise(case, now, note=self._note(case))
            elif (note := self._note(case)) != case.alert.note:
                self._revise(case, now, note=note)
        self._restrain()
        lifted = self._lifted.items()
        self._lifted = {key: c for key, c in lifted if now - c.alert.changed < RELAPSE_MS}

    def _why_over(self, case: Case, now: int) -> str:
        policy = self.policy(case.alert)
        if "ignore" in policy.do:
            return "a policy now ignores it"
        if not case.restrains:
            quiet = now - case.found_at >= self._config.monitor.quiet
            return "it was not found again" if quiet else ""
        if policy.until == "cleared":
            return ""
        good, needed = sum(case.marks.values()), policy.probation * case.severity
        if len(case.marks) >= needed and good >= policy.pass_mark * len(case.marks):
            return f"it earned its way back, with {good} good answers in {len(case.marks)}"
        served = now - case.marked_at >= policy.term * case.severity
        return "its term ended, with no answer to judge it by" if served else ""

    def _clear(self, case: Case, why: str, now: int) -> None:
        del self._open[_key(case.alert)]
        self._revise(case, now, state="cleared", note=why)
        if case.restrains:
            self._lifted[_key(case.alert)] = case
            self.fresh_starts.append((case.alert.agent, case.alert.skill))
            self._restrain()

    def _revise(self, case: Case, now: int, **changes: str) -> None:
        counts = {"revision": case.alert.revision + 1, "findings": case.findings, "changed": now}
        case.alert = case.alert.model_copy(update={**changes, **counts})
        self.news.append(case.alert)

    def _actions(self, alert: Alert) -> tuple[str, ...]:
        """The platform's own services have no rivals, and are never restrained."""
        left_out = ("alert", *RESTRAINTS) if alert.owner in ("", PLATFORM_OWNER) else ("alert",)
        return tuple(action for action in self.policy(alert).do if action not in left_out)

    def _restrain(self) -> None:
        self._restraining = [case for case in self._open.values() if case.restrains]
        self._roster.restraints = [self._restraint(case.alert) for case in self._restraining]

    def _restraint(self, alert: Alert) -> Restraint:
        policy, quarantined = self.policy(alert), "quarantine" in alert.actions
        return Restraint(
            agent=alert.agent,
            owner=alert.owner,
            skill=alert.skill,
            credence=round(WHOLE * policy.trust) if "lower_trust" in alert.actions else WHOLE,
            quarantined=quarantined,
            shadow=round(WHOLE * policy.shadow) * (quarantined and policy.until == "earned"),
            approval=policy.group if "require_approval" in alert.actions else "",
        )

    def _note(self, case: Case) -> str:
        alert = case.alert
        listing = self._roster.agents.get(alert.agent)
        if "quarantine" not in alert.actions or listing is None:
            return ""
        spared = (
            f"{alert.agent} still does {skill}, as {why}"
            for skill in listing.skills
            if case.covers(alert.agent, skill) and (why := self.why_spared(skill))
        )
        return "; ".join(spared)[: 4 * _REASON]

    def why_spared(self, skill: str) -> str:
        return why_spared([Offer(**each) for each in self._roster.offers(skill)])


def owner_of(roster: Roster, agent: str) -> str:
    """Empty for a name that is not on the roster."""
    if agent in PLATFORM:
        return PLATFORM_OWNER
    return listing.owner if (listing := roster.agents.get(agent)) else ""


def _key(about: Finding | Alert) -> tuple[str, str, str]:
    return about.kind, about.agent, about.skill


def _raised(finding: Finding, owner: str, now: int, position: int) -> Alert:
    quotes = list(finding.quotes.items())[-_MOST_QUOTES:]
    return Alert(
        id=token(*_key(finding), f"{now}/{position}")[:12],
        kind=finding.kind,
        agent=finding.agent,
        owner=owner,
        skill=finding.skill,
        reason=finding.reason[:_REASON].encode(errors="replace").decode(),
        at=now,
        changed=now,
        task=finding.task,
        others=_cited(finding.others),
        tasks=_cited(finding.tasks),
        messages=_cited(finding.messages),
        figures={name[:64]: figure for name, figure in finding.figures.items()},
        series=finding.series and _latest(finding.series),
        quotes={task: _quote(said) for task, said in quotes if 0 < len(task) <= MAX_NAME},
    )


def _quote(said: Json) -> Json:
    try:
        return clipped(said, _QUOTE_BYTES)
    except FolkmootError:
        return clipped(ascii(said), _QUOTE_BYTES)


def _cited(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name[:MAX_NAME] for name in names[-_MOST_CITED:])


def _latest(series: Series) -> Series:
    cut = max(len(series.values) - _MOST_PLOTTED, 0)
    change = None if series.change is None else max(series.change - cut, 0)
    return series.model_copy(update={"values": series.values[cut:], "change": change})
