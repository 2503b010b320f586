"""`auto: skill` has that skill pick a skill and patterns for the input, unless precedent wins."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Self

from pydantic import model_validator

from folkmoot.flow.fields import Target
from folkmoot.flow.steps.ask import Ask
from folkmoot.flow.steps.pattern import Pattern, is_cached, minute
from folkmoot.flow.steps.plan import Plan
from folkmoot.flow.steps.planning.forms import approach_form
from folkmoot.flow.steps.planning.menu import Entry, Menu, needs_of
from folkmoot.flow.steps.planning.planner import Planner
from folkmoot.flow.steps.planning.pool import Pool
from folkmoot.flow.steps.planning.pursuit import in_brief
from folkmoot.flow.steps.planning.tree import object_in
from folkmoot.flow.steps.planning.wiring import FROM, INPUT, misfit, no_plan
from folkmoot.flow.steps.step import Scope, sparing
from folkmoot.mechanisms.precedent import Approach, Precedent, most_promising
from folkmoot.protocols.brief import Note
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError

MAX_PATTERNS = 2
SHORTLIST = 3
"""How many skills the organizer is shown."""
_PRECEDENTS_SHOWN = 5
_KEPT_BACK = 4
"""One part in as many of the budget, for the plain ask."""


class Auto(Planner):
    kind = "auto"

    auto: Target

    def needs(self) -> Sequence[str]:
        return [self.auto, *self.skills, *needs_of(self.patterns)]

    def cached_patterns(self, skill: str) -> list[Pattern]:
        plan = self._plan()
        return [*super().cached_patterns(skill), *(plan.cached_patterns(skill) if plan else ())]

    @model_validator(mode="after")
    def _can_plan(self) -> Self:
        self._plan()
        return self

    def _plan(self) -> Plan | None:
        inside = self.settings
        if (own := inside.pop(Plan.kind, None)) is None:
            return None
        written = {"skills": self.skills, "patterns": inside, **own, Plan.kind: self.auto}
        return Plan.model_validate(written)

    async def run(self, scope: Scope) -> Json:
        scope = self.limited(scope)
        pool = Pool(scope, self.id or self.kind)
        menu = self.menu(scope)
        approach = await self._choose(scope, menu, pool)
        if not approach.patterns:
            return await self._take(approach, menu, pool, scope)
        try:
            return await sparing(scope, _KEPT_BACK, partial(self._take, approach, menu, pool))
        except FolkmootError as error:
            if _is_final(error) or scope.job.now >= scope.allowance.deadline:
                raise
            plain = Approach(approach.skill)
            _minute(scope, "fallback", plain, f"fell back on {plain}, as {error.message}")
        return await self._take(plain, menu, pool, scope)

    def _candidates(self, menu: Menu, input: Json) -> list[Entry]:
        """The skills that could take the input. The organizer wins a tie."""
        entries = sorted(menu.entries.values(), key=lambda entry: entry.skill != self.auto)
        return [e for e in entries if not misfit({FROM: INPUT}, input, e.input)] or entries

    async def _choose(self, scope: Scope, menu: Menu, pool: Pool) -> Approach:
        fits = await pool.fits(self._candidates(menu, scope.given))
        menu = menu.narrowed(fits)
        precedents = [each for each in await pool.precedents() if not _flaw(each.approach, menu)]
        shortlist = menu.narrowed(list(fits)[:SHORTLIST])
        others = [Approach(s) for s in shortlist.entries if 2 * fits[s] >= max(fits.values())]
        others += [each.approach for each in precedents]
        try:
            proposed = await sparing(scope, 2, partial(self._propose, shortlist, precedents))
            others += [Approach(proposed.skill, (name,)) for name in menu.patterns]
            kind, why = "approach", "as the organizer proposed"
        except FolkmootError as error:
            proposed, kind = others[0], "fallback"
            why = f"as there was no usable plan: {in_brief(error.message, 200)}"
        chosen = most_promising(proposed, [a for a in others if not _flaw(a, menu)], precedents)
        if chosen != proposed:
            kind, why = "precedent", f"as it promises more than {proposed}, by precedent"
        known = f"no pool, as {pool.trouble}" if pool.trouble else f"precedents: {len(precedents)}"
        did = "fell back on" if kind == "fallback" else "chose"
        _minute(scope, kind, chosen, f"{did} {chosen}, {why} ({known})")
        return chosen

    async def _propose(self, menu: Menu, precedents: list[Precedent], scope: Scope) -> Approach:
        past = (Note(kind="precedent", value=asdict(p)) for p in precedents[:_PRECEDENTS_SHOWN])
        brief = scope.brief.afresh().adding("organise", *menu.notes(), *past)
        form = approach_form(menu, 1 if self.handoff == "kv" else MAX_PATTERNS)
        asking = replace(scope, brief=brief.but(form=form), seat=None)
        match object_in(await Ask(ask=self.auto).perform(asking, "organizer")):
            case {"skill": str(skill), "patterns": list(names)} if len(names) <= MAX_PATTERNS:
                approach = Approach(skill[:64], tuple(str(name)[:64] for name in names))
            case _:
                raise no_plan(f"it is not a `skill` with at most {MAX_PATTERNS} `patterns`")
        if flaw := _flaw(approach, menu):
            raise no_plan(flaw)
        return approach

    async def _take(self, approach: Approach, menu: Menu, pool: Pool, scope: Scope) -> Json:
        plan = self._plan() if Plan.kind in approach.patterns else None
        step = plan or menu.step(approach.skill, approach.patterns)
        try:
            result = await step.perform(scope.naming(input=scope.given), step.kind)
        except FolkmootError as error:
            if not _is_final(error):
                await pool.learn(approach, failed=True)
            raise
        await pool.learn(approach, failed=False)
        return result


def _flaw(approach: Approach, menu: Menu) -> str:
    """Why it cannot be taken, if it cannot."""
    entry, names = menu.entries.get(approach.skill), approach.patterns
    if entry is None:
        return f"{approach.skill!r} is not on offer"
    if odd := [name for name in names if name not in menu.patterns or not entry.repeatable]:
        return f"{approach.skill} cannot be asked by {odd[0]!r}"
    if names[1:] and (Plan.kind in names or names[0] in names[1:]):
        return "no pattern comes twice, and `plan` goes with no other"
    if names[1:] and is_cached(menu.step(approach.skill, names[1:])):
        return f"{names[1]} is by cache, and so goes round no other pattern"
    return ""


def _is_final(error: FolkmootError) -> bool:
    """It says nothing against the approach."""
    return error.is_answer or error.code in (Code.REJECTED, Code.INVALID_INPUT)


def _minute(scope: Scope, kind: str, approach: Approach, says: str) -> None:
    minute(scope, kind, in_brief(says), skill=approach.skill, patterns=list(approach.patterns))
