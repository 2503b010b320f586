"""`replay`, and `blame` for a task or its bundle."""

import re
from collections.abc import Sequence
from pathlib import Path

from folkmoot.archive.precedent import precedent
from folkmoot.audit import bundle_zip
from folkmoot.audit.blame import Blame, blame
from folkmoot.audit.bundle import read_bundle
from folkmoot.audit.checkpoint import origin
from folkmoot.audit.history import INVALID, Fault, History
from folkmoot.audit.replay import UNKNOWN, Counterfactual, Need, Outcome, Replay, WhatIf
from folkmoot.audit.replay.transcript import Transcript
from folkmoot.cli.auditing.settled import settled_records, unsound
from folkmoot.cli.terminal import FAILED, compact, counted, say, show, show_json, show_table
from folkmoot.project.archive import open_archive
from folkmoot.project.folder import Project
from folkmoot.protocols.people import APPROVAL, GROUP
from folkmoot.wire.content import Json, unpack
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import PLATFORM

_WIDTH = 100
_ROOT = re.compile(origin(b"") + "([0-9a-f]{64})\n")
_FACTS = {"offers": "who offers {}", "flow": "the flow {}", "group": "an approval by one of {}"}
_METHODS = {
    "comparison": "answers swapped for those in {against}",
    "repair": "failures undone",
    "absence": "answers withheld",
}


async def replay_task(
    project: Project,
    task: str,
    without: Sequence[str],
    settings: Sequence[str],
    rerun: Sequence[str],
    *,
    live: bool,
    json: bool,
) -> int:
    what_if = WhatIf(without, dict(map(_setting, settings)), rerun=rerun)
    root, (record,) = await settled_records(project, task)
    with unsound(task):
        transcript = Transcript(History(record, root))
    if live:
        from folkmoot.cli.auditing.rehearsal import replay_live

        replay = (await replay_live(project, transcript, what_if)).report()
    else:
        replay = Counterfactual(transcript, what_if).report()
    if json:
        show_json(replay)
    else:
        _tell_replay(replay, live=live)
    untrue = replay.same is False and not (without or settings or rerun)
    return FAILED if untrue or replay.state == UNKNOWN else 0


async def blame_task(project: Project, task: str, against: str | None, *, json: bool) -> None:
    root, records = await settled_records(project, task, *([] if against is None else [against]))
    with unsound(" or ".join(record.task for record in records)):
        history, *others = (History(record, root) for record in records)
        if others:
            found = blame(history, others[0])
        else:
            with open_archive(project) as archive:
                usual = precedent(archive, history, root)
            found = blame(history, precedent=usual)
    _report_blame(found, json=json)


async def blame_bundle(path: Path, *, json: bool) -> None:
    with path.open("rb") as file:
        data = file.read(bundle_zip.MAX_BYTES + 1)
    with unsound(str(path)):
        try:
            bundle = read_bundle(data)
        except FolkmootError as error:
            raise FolkmootError(error.code, f"{path}: {error.message}", error.remedy) from None
        named = _ROOT.match(bundle.proofs.manifest.checkpoint) if bundle.proofs.manifest else None
        if named is None:
            raise Fault(INVALID, "its checkpoint", "it names no root")
        found = blame(History(bundle.record, bytes.fromhex(named[1])))
    say("this takes the bundle's word for its root: `folkmoot verify --trust` checks that")
    _report_blame(found, json=json)


def _setting(text: str) -> tuple[str, Json]:
    """What is not JSON is text, unless it begins as JSON does."""
    step, equals, value = text.partition("=")
    if not (step.strip() and equals):
        message = f"--set {text[:60]} is not STEP=VALUE"
        raise FolkmootError(Code.INVALID_INPUT, message, "Write it as in --set intent=refund.")
    try:
        return step.strip(), unpack(value.encode(errors="replace"))
    except FolkmootError as error:
        if error.code == Code.MALFORMED and not value.lstrip().startswith(("{", "[", '"')):
            return step.strip(), value
        message = f"--set {step}: {error.message}"
        raise FolkmootError(Code.INVALID_INPUT, message, error.remedy) from None


def _tell_replay(replay: Replay, *, live: bool) -> None:
    rows = [["replay", _outcome(Outcome(replay.state, replay.output, replay.error))]]
    if replay.recorded.state == UNKNOWN:
        rows.append(["recorded", "it has not ended"])
    else:
        rows.append(["recorded", "the same" if replay.same else _outcome(replay.recorded)])
    for each in replay.changes:
        said = compact(each.error or each.output, _WIDTH)
        rows.append([each.source, f"{each.agent}'s {each.skill} at {each.step}: {said}"])
    label = "needs" if replay.state == UNKNOWN else "did without"
    show_table([*rows, *([label, _need(each)] for each in replay.needs)])
    if replay.state == UNKNOWN and replay.recorded.state != UNKNOWN:
        show(_advice(replay.needs, live=live))


def _advice(needs: Sequence[Need], *, live: bool) -> str:
    """`--live` runs skills, and asks neither people nor the platform's services."""
    for need in needs:
        if need.kind == GROUP or need.skill == APPROVAL:
            return f"Suppose the answer with --set {need.step.rpartition('/')[2]}=true, or false."
    may_run = any(need.kind != "answer" or need.agent not in PLATFORM for need in needs)
    hint = ", or try --live" if may_run and not live else ""
    return f"Give that step's result with --set{hint}."


def _outcome(outcome: Outcome) -> str:
    if outcome.state == UNKNOWN:
        return "unknown, as it needs what was not recorded"
    told = outcome.error["message"] if outcome.error else compact(outcome.output)
    return f"{outcome.state}: {told}"


def _need(need: Need) -> str:
    place = f" at {need.step}" if need.step else ""
    if need.kind == "answer":
        return f"{need.agent}'s answer to {need.skill}{place}, given {compact(need.input, _WIDTH)}"
    return _FACTS.get(need.kind, f"the {need.kind} {{}}").format(need.skill) + place


def _report_blame(found: Blame, *, json: bool) -> None:
    if json:
        show_json(found)
        return
    named = f"{found.agent or 'nobody'}{f', at step {found.step}' if found.step else ''}"
    show("undecided" if found.undecided else named)
    rows = [["  why", found.reason], *(["  note", note] for note in found.notes)]
    for fact in found.facts:
        told = f"{fact.id}, which {fact.author} wrote in task {fact.task}"
        rows.append(["  fact", f"{told}: {compact(fact.text, _WIDTH)}"])
    if (first := found.earliest) and not found.undecided:  # In a tie, it was only the quickest.
        rows.append(
            ["  earliest", f"{first.agent}'s answer at {first.step or 'the task'} flips it"]
        )
    if found.method in _METHODS:
        how = _METHODS[found.method].format(against=found.against)
        rows.append(["  method", f"{counted(found.replays, 'replay')}, with {how}"])
    show_table(rows)
    if found.shares:
        show()
        heading = ["  agent", "Shapley value" + ("" if found.exact else " (sampled, 95% interval)")]
        shares = (
            [
                f"  {each.agent}",
                f"{each.value:.3f}" + ("" if found.exact else f" ± {each.margin:.3f}"),
            ]
            for each in found.shares
        )
        show_table([heading, *shares])
