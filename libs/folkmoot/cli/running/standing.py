"""`standing`: the records that bids and votes go by, from the monitor's roster."""

from collections.abc import Iterator

from folkmoot.cli.terminal import say, show_json, show_table
from folkmoot.flow.fields import suggest
from folkmoot.host.directory import fetch_roster
from folkmoot.host.member import join
from folkmoot.mechanisms.standing import WHOLE, Form
from folkmoot.project.folder import Project
from folkmoot.protocols.offers import Offer
from folkmoot.protocols.roster import Outcomes, Roster
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import OPERATOR

_FIGURES = "done", "failed", "right", "wrong", "latency_ms", "credence"
_OWNERS = (
    "an (owner) row is no sum: its DONE and FAILED leave out what goes to every owner, "
    "such as votes, bargaining and events"
)


async def list_standings(project: Project, only: str, *, json: bool) -> None:
    async with join(project, OPERATOR, patience=1) as member:
        roster = await fetch_roster(member) or Roster()
    skills = sorted({skill for each in roster.skills_by_agent().values() for skill in each})
    if only and only not in skills:
        raise FolkmootError(Code.UNKNOWN_NAME, f"no agent offers {only!r}", suggest(only, skills))
    lines = [line for skill in ([only] if only else skills) for line in _lines(roster, skill)]
    if json:
        for line in lines:
            show_json(line)
    else:
        heading = ["SKILL", "OWNER", "AGENT", *(name.upper() for name in _FIGURES)]
        show_table([heading, *map(_row, lines)])
        if lines:
            say(_OWNERS)


def _lines(roster: Roster, skill: str) -> Iterator[Json]:
    """Each owner's, with no agent, and then its agents'."""
    owned: dict[str, list[Offer]] = {}
    for offer in (Offer(**each) for each in roster.offers(skill)):
        owned.setdefault(offer.owner, []).append(offer)
    for owner, offers in sorted(owned.items()):
        whose = {"skill": skill, "owner": owner}
        record = roster.records.get(owner, {}).get(skill) or Outcomes()
        yield {**whose, "agent": None, **_figures(record.form, offers[0].owner_credence)}
        for offer in offers:
            form = roster.agents[offer.agent].skills[skill].form
            yield {**whose, "agent": offer.agent, **_figures(form, offer.credence)}


def _figures(form: Form, credence: int) -> dict[str, float]:
    *counts, latency = form
    figures = *(count / WHOLE for count in counts), latency, credence / WHOLE
    return dict(zip(_FIGURES, figures, strict=True))


def _row(line: Json) -> list[str]:
    figures = (f"{round(line[name], 2):,.10g}" for name in _FIGURES)
    return [line["skill"], line["owner"], line["agent"] or "(owner)", *figures]
