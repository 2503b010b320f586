"""A task has used far more tokens than any of its kind, and may still be going."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from pydantic import Field

from folkmoot.monitoring.detector import Detector, Finding, Findings
from folkmoot.monitoring.detectors._chain import is_task
from folkmoot.monitoring.detectors._memory import kept, put
from folkmoot.monitoring.observations import Called, Ended, Work

_KNOWN = 30
_FADING = 0.9999
_MOST_TASKS = 2048


@dataclass(slots=True)
class Habit:
    tasks: int = 0
    most: float = 0.0


@dataclass(slots=True)
class Bill:
    """Spans tell of each call at once, and may be lost. Answers are sure, and come later."""

    skill: str
    called: dict[str, int] = field(default_factory=dict)
    answered: dict[str, int] = field(default_factory=dict)
    reported: bool = False

    @property
    def by_agent(self) -> dict[str, int]:
        return max(self.called, self.answered, key=lambda each: sum(each.values()))


class Spending(Detector):
    kinds = ("spending",)

    factor: float = Field(default=10, ge=1, allow_inf_nan=False)
    """Times the most that a task of that flow or skill has lately used."""
    least: int = Field(default=20_000, ge=0)
    most: int = Field(default=1_000_000, ge=0)
    """The limit until enough such tasks have ended."""

    habits: dict[str, Habit] = Field(default_factory=dict)
    bills: dict[str, Bill] = Field(default_factory=dict)

    def began(self, work: Work, /) -> Findings:
        if is_task(work) and work.task not in self.bills:
            put(self.bills, work.task, Bill(work.skill), _MOST_TASKS)
        if (bill := self.bills.get(work.task)) and (work.counts or work.asker in bill.called):
            bill.called.setdefault(work.agent, 0)
        return ()

    def called(self, called: Called, /) -> Findings:
        bill = self.bills.get(called.task)
        if bill and called.agent in bill.called:  # A span may name any task.
            bill.called[called.agent] += called.tokens
            yield from self._check(called.task)

    def ended(self, ended: Ended, /) -> Findings:
        work, bill = ended.work, self.bills.get(ended.work.task)
        if bill is None:
            return
        if work.counts and ended.tokens and not work.shadow:
            bill.answered[work.agent] = bill.answered.get(work.agent, 0) + ended.tokens
            yield from self._check(work.task)
        if is_task(work):
            self.bills.pop(work.task)
            if tokens := sum(bill.by_agent.values()):
                habit = kept(self.habits, bill.skill, Habit)
                lesson = min(tokens, habit.most * 1.25) if bill.reported else tokens
                habit.tasks, habit.most = habit.tasks + 1, max(habit.most * _FADING, lesson)

    def _check(self, task: str) -> Iterator[Finding]:
        bill = self.bills[task] = self.bills.pop(task)  # One that spends is the last to be dropped.
        habit, spent = self.habits.get(bill.skill) or Habit(), bill.by_agent
        limit = max(self.least, self.factor * habit.most) if habit.tasks >= _KNOWN else self.most
        if not bill.reported and (tokens := sum(spent.values())) > limit:
            bill.reported, agent = True, max(spent, key=spent.__getitem__)
            yield Finding(
                kind="spending",
                agent=agent,
                reason=f"a task of {bill.skill} has used {tokens:,} tokens, {spent[agent]:,} of "
                f"them by {agent}, where others used {habit.most:,.0f} at the most",
                task=task,
                tasks=(task,),
                figures={"tokens": tokens, "limit": limit},
            )
