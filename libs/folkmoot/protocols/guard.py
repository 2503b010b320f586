"""Whether a guarded call goes ahead. The job's Machine decides, by its mark, and no model does."""

from folkmoot.protocols.job import Job
from folkmoot.protocols.machine import Returned, call_name
from folkmoot.protocols.people import APPROVAL, GROUP, ask_people
from folkmoot.wire.content import Json, encode, token
from folkmoot.wire.envelope import NEVER, error_as_json
from folkmoot.wire.errors import Code, FolkmootError

GUARD = "guard"
"""The kind of call by which a skill asks leave for another."""
OUTSIDE = "outside"
"""The kind of call by which a skill says that it reads content from outside."""
UNTRUSTED_CALL = "untrusted"
"""The code of a call that was stopped. It counts as an answer, so no retry or rival gets round."""

_QUOTED = 200


def read_outside(job: Job, source: str) -> None:
    if source and not job.untrusted:
        says = f"what {source} gives is from outside, so all that follows is untrusted"
        job.minute({"kind": OUTSIDE, "step": job.served.step, "source": source, "says": says})
    job.distrust()


async def judge(job: Job, asked: Returned) -> None:
    """Give the skill `{}` if it may make the call, or else an `error`."""
    name, terms = asked.call.name, asked.result
    # Its digest covers the arguments, and is salted by the order. So the step names one call.
    step = f"{job.served.step}/{name}[{token(call_name(asked.call))[:10]}]".lstrip("/")
    if not job.untrusted:
        verdict, why = "passed", "nothing untrusted shaped it"
    elif terms["approve"] is None:
        verdict, why = "refused", "untrusted content shaped it"
    else:
        verdict, why = await _put_to_a_person(job, name, terms, step)

    arguments = encode(terms["input"]).decode()
    quoted = arguments if len(arguments) <= _QUOTED else f"{arguments[:_QUOTED]}…"
    went_ahead = verdict in ("passed", "approved")
    says = f"the guard {'allowed' if went_ahead else 'stopped'} {name}({quoted}): {why}"
    says += f" (from {terms['source']})" if terms["source"] else ""
    job.minute({"kind": GUARD, "step": step, "call": name, "verdict": verdict, "says": says})
    stopped = FolkmootError(UNTRUSTED_CALL, f"{name} was stopped: {why}", data={"verdict": verdict})
    job.outcomes[call_name(asked.call)] = {} if went_ahead else {"error": error_as_json(stopped)}


async def _put_to_a_person(job: Job, name: str, terms: Json, step: str) -> tuple[str, str]:
    group, since = terms["approve"], job.now
    until = job.now + terms["timeout"] if terms["timeout"] else None
    about = {
        "agent": job.agent,
        "call": name,
        "arguments": terms["input"],
        "source": terms["source"],
        "signs": terms["signs"],
    }
    question = {"group": group, "about": about, "until": until, "by_step": True}
    try:
        answer = await ask_people(
            job, job.fact(GROUP, group), APPROVAL, question, step, until or NEVER
        )
    except FolkmootError as error:
        if error.code != Code.TOO_LARGE:
            raise
        job.hang_up()
        return "refused", "it is too large to put to a person"
    job.spent.waited += job.now - since
    job.rely_on_branch()
    if answer is None:
        return "expired", f"nobody in {group} approved it in time"
    person, note = answer.envelope.sender, str(answer.value.get("note", ""))[:_QUOTED]
    if answer.value["yes"]:
        return "approved", f"{person} approved it"
    return "rejected", f"{person} said no" + (f": {note}" if note else "")
