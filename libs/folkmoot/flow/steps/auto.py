"""`auto: skill` has that skill pick a skill and patterns for the input, unless precedent wins."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial

from folkmoot.flow.fields import Target
from folkmoot.flow.steps.ask import Ask
from folkmoot.flow.steps.pattern import minute
from folkmoot.flow.steps.plan import Plan
from folkmoot.flow.steps.planning.forms import MAX_PATTERNS, approach_form
from folkmoot.flow.steps.planning.menu import PATTERNS, Entry, Menu, Patterns, Skills, needs_of
from folkmoot.flow.steps.planning.pool import Pool
from folkmoot.flow.steps.planning.pursuit import in_brief
from folkmoot.flow.steps.planning.tree import object_in
from folkmoot.flow.steps.planning.wiring import FROM, INPUT, misfit, no_plan
from folkmoot.flow.steps.step import Scope, Step, sparing
from folkmoot.mechanisms.precedent import Approach, Precedent, most_promising
from folkmoot.protocols.brief import Note
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError

SHORTLIST = 3
"""How many skills the organizer is shown."""
_PRECEDENTS_SHOWN = 5
_KEPT_BACK = 4
"""One part in as many of the budget, for the plain ask."""


class Auto(Step):
    kind = "auto"

    auto: Target
    skills: Skills = ()
    patterns: Patterns = PATTERNS

    def needs(self) -> Sequence[str]:
        return [self.auto, *self.skills, *needs_of(self.patterns)]

    async def run(self, scope: Scope) -> Json:
        scope = self.limited(scope)
        pool = Pool(scope, self.id or self.kind)
        menu = Menu.look_up(scope.job, self.skills, self.patterns, scope.given)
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
        asking = replace(scope, brief=brief.but(form=approach_form(menu)), seat=None)
        match object_in(await Ask(ask=self.auto).perform(asking, "organizer")):
            case {"skill": str(skill), "patterns": list(names)} if len(names) <= MAX_PATTERNS:
                approach = Approach(skill[:64], tuple(str(name)[:64] for name in names))
            case _:
                raise no_plan(f"it is not a `skill` with at most {MAX_PATTERNS} `patterns`")
        if flaw := _flaw(approach, menu):
            raise no_plan(flaw)
        return approach

    async def _take(self, approach: Approach, menu: Menu, pool: Pool, scope: Scope) -> Json:
        if Plan.kind in approach.patterns:
            inside = {name: each for name, each in self.patterns.items() if name != Plan.kind}
            own = {"skills": self.skills, "patterns": inside, **self.patterns[Plan.kind]}
            step: Step = Plan.model_validate({**own, Plan.kind: self.auto})
        else:
            step = menu.step(approach.skill, approach.patterns)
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
    return ""


def _is_final(error: FolkmootError) -> bool:
    """It says nothing against the approach."""
    return error.is_answer or error.code in (Code.REJECTED, Code.INVALID_INPUT)


def _minute(scope: Scope, kind: str, approach: Approach, says: str) -> None:
    minute(scope, kind, in_brief(says), skill=approach.skill, patterns=list(approach.patterns))
