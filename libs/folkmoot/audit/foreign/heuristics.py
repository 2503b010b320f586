"""Blame without a model. It reads a run's shape, and cannot tell a true claim from a false one."""

from folkmoot.audit.foreign.run import Finding, Run

_LONGEST_QUOTE = 200


def guess(run: Run) -> Finding:
    """The run is taken to have gone wrong."""
    rule = _source_of_failure if run.format == "otlp" else _author_of_failure
    return rule(run) or _first_work(run)


def _source_of_failure(run: Run) -> Finding | None:
    """A failure spreads upwards, so follow it down, passing over those that a retry mended."""
    steps = run.steps
    last_success = {(s.parent, s.agent, s.action): n for n, s in enumerate(steps) if not s.failure}
    failed = [
        n
        for n, step in enumerate(steps)
        if step.failure and last_success.get((step.parent, step.agent, step.action), -1) < n
    ]
    if not failed:
        return None
    first_within = {steps[n].parent: n for n in reversed(failed)}
    source, spread = first_within.get(None, failed[0]), 0
    while source in first_within:
        source, spread = first_within[source], spread + 1
    step = steps[source]
    reason = f"{step.action[:_LONGEST_QUOTE]} failed ({step.failure[:_LONGEST_QUOTE]})"
    above = f", and so did the {spread} above it" if spread > 1 else ", as did its parent" * spread
    return Finding(source, f"The span {reason}{above}.")


def _author_of_failure(run: Run) -> Finding | None:
    """A program only does as it is told: its failure is that of the agent who gave it the code."""
    for number, step in enumerate(run.steps):
        if step.failure and step.parent is not None:
            reason = f"It is the first whose code or call failed: {step.failure}, at step {number}."
            return Finding(step.parent, reason)
    return None


def _first_work(run: Run) -> Finding:
    """Later steps build on the first attempt, and seldom check it."""
    parts = [step.part for step in run.steps]
    reason = "No step shows a lasting error. This is a guess: the first attempt at the task."
    return Finding(parts.index("work" if "work" in parts else "direction"), reason)
