"""`keys rotate`, `keys revoke` and `keys list`, for every kind of name."""

import uvloop

from folkmoot.cli.keys import credentials, rotation
from folkmoot.cli.operating import changes
from folkmoot.cli.operating.runstate import RunState
from folkmoot.cli.terminal import compact, moment, say, show, show_json, show_table
from folkmoot.flow.fields import milliseconds
from folkmoot.project.folder import Project
from folkmoot.project.tokens import list_tokens
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError

_OVERLAP_MS = range(2000, 30 * 86_400_000 + 1)
"""A running process needs a moment to notice its new key."""


async def rotate(project: Project, name: str, overlap: str, *, json: bool) -> None:
    try:
        if (length := milliseconds(overlap)) not in _OVERLAP_MS:
            raise ValueError("it is from 2s to 30d")
    except ValueError as error:
        raise FolkmootError(Code.INVALID_INPUT, f"--overlap: {error}") from None
    done = await rotation.rotate(project, name, length)
    show(compact(done) if json else f"{name}'s key is now {done['key']}")
    if not done["retiring"]:
        say("It had been revoked. Start it again, with `folkmoot apply` or `serve`.")


def revoke(project: Project, name: str, compromised_since: int, *, json: bool) -> None:
    if any(each["name"] == name for each in _outside_callers(project)):
        uvloop.run(credentials.revoke(project, name))
        return show(compact({"revoked": name}) if json else f"{name} is revoked")
    done = uvloop.run(rotation.revoke_keys(project, name, compromised_since))
    runs_here = done.pop("local")
    show(compact(done) if json else f"{name} is revoked, from position {done['position']}")
    if runs_here and RunState(project).load():  # Or its processes would be restarted for ever.
        changes.apply(project, json=False)
    return None


async def list_all(project: Project, *, json: bool) -> None:
    lines = _outside_callers(project)
    try:
        lines = [*await rotation.list_keys(project), *lines]
    except FolkmootError as error:
        if error.code != Code.UNREACHABLE:
            raise
        say(f"agents and owners are not listed, as {error.message}")
    if not json:
        rows = [[each["name"], each["kind"], _about(each)] for each in lines]
        return show_table([["name", "kind", ""], *rows])
    for line in lines:
        show_json(line)
    return None


def _outside_callers(project: Project) -> list[Json]:
    tokens = [{**each, "kind": "token"} for each in list_tokens(project)]
    made = *tokens, *credentials.list_credentials(project)
    return [{**each, "expires": each["expires"] and moment(each["expires"])} for each in made]


def _about(line: Json) -> str:
    if line["kind"] == "agent":
        return f"{line['state']}  {line['key']}  of {line['owner']}"
    if line["kind"] == "owner":
        limits = {name: limit for name, limit in line["limits"].items() if limit}
        held = line["held_back"] and "over its {quota} until {until}".format(**line["held_back"])
        return f"{held or line['state']}  {line['key']}  {compact(limits)}"
    parts = ",".join(line["scopes"]), line["person"], line["expires"]
    return "  ".join(
        f"{word}{x}" for word, x in zip(("", "as ", "until "), parts, strict=True) if x
    )
