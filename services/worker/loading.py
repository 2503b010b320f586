"""Importing and starting the user's code, with its failures told in one line."""

import contextlib
import copy
import importlib
import logging
import os
import sys
import traceback
from collections.abc import AsyncIterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from folkmoot.flow.fields import suggest
from folkmoot.flow.guards import Guard
from folkmoot.project.folder import Project
from folkmoot.project.redaction import Redactor
from folkmoot.sdk.agent import Agent
from folkmoot.wire.errors import Code, FolkmootError

from .configured import configured_agent

log = logging.getLogger(__name__)


def load_agent(project: Project, name: str) -> Agent:
    """A copy, with what the configuration adds, as one `Agent` may run under several names."""
    spec, agent = project.config.agents[name], copy.copy(_as_written(project, name))
    agent._skills = {key: copy.copy(skill) for key, skill in agent._skills.items()}
    agent._redactor = Redactor(spec.redact)
    known = {*agent._skills, *(tool for skill in spec.skills.values() for tool in skill.tools)}
    for key in sorted(spec.guards.keys() - known):
        what = f"{name} has no skill {'or tool ' * bool(spec.skills)}{key!r} to guard"
        raise project.document.mistake(("agents", name, "guards", key), what, suggest(key, known))
    outside = bool(spec.proxy or spec.a2a) if spec.outside is None else spec.outside
    for key, skill in agent._skills.items():
        skill.guard, skill.outside = spec.guards.get(key, skill.guard), skill.outside or outside
        _require_group(project, name, key, skill.guard)
    for key, guard in spec.guards.items():
        _require_group(project, name, key, guard)
    return agent


def _require_group(project: Project, name: str, guarded: str, guard: Guard | None) -> None:
    groups = project.config.groups
    if groups and guard and guard.approve and guard.approve not in groups:
        what = f"there is no group {guard.approve!r} to approve {guarded}"
        raise project.document.mistake(("agents", name), what, suggest(guard.approve, groups))


def _as_written(project: Project, name: str) -> Agent:
    spec = project.config.agents[name]
    if spec.a2a and not find_spec("a2a"):
        what, remedy = (
            "this needs a2a-sdk, which is not installed",
            "Install Folkmoot's `a2a` extra.",
        )
        raise project.document.mistake(("agents", name, "a2a"), what, remedy)
    if spec.skills:
        return configured_agent(name, spec)
    place = ("agents", name, "run")
    module_name, _, attribute = spec.run.partition(":")
    os.environ.setdefault("FOLKMOOT_CALLER_DIR", str(Path.cwd()))
    os.chdir(project.folder)
    sys.path.insert(0, str(project.folder))
    try:
        module = importlib.import_module(module_name)
    except (Exception, SystemExit) as error:
        what = f"importing {module_name} failed: {describe(error)}"
        raise project.document.mistake(place, what) from None

    agents = {key: value for key, value in vars(module).items() if isinstance(value, Agent)}
    if attribute not in agents:
        what = f"{module_name} has no Agent called {attribute!r}"
        raise project.document.mistake(place, what, suggest(attribute, agents))
    if not agents[attribute]._skills:
        remedy = f"Mark a function with @{attribute}.skill."
        raise project.document.mistake(place, f"{attribute} has no skill", remedy)
    return agents[attribute]


@contextlib.asynccontextmanager
async def started(agent: Agent) -> AsyncIterator[Any]:
    """The agent's lifespan. Its clean-up runs however the worker stops."""
    lifespan = agent._lifespan()
    try:
        deps = await lifespan.__aenter__()
    except Exception as error:
        raise FolkmootError(Code.BAD_CONFIG, f"its lifespan failed: {describe(error)}") from None
    try:
        yield deps
    finally:
        await lifespan.__aexit__(None, None, None)


def describe(error: BaseException) -> str:
    """An exception, and the last line of the project's own code that it passed through."""
    if isinstance(error, FolkmootError):
        return str(error)
    log.error("the project's code raised", exc_info=error)
    folder = Path.cwd()
    own = [
        f" ({path.relative_to(folder)}:{frame.lineno})"
        for frame in traceback.extract_tb(error.__traceback__)
        if (path := Path(frame.filename)).is_relative_to(folder)
        and "site-packages" not in path.parts
    ]
    return f"{type(error).__name__}: {error}".removesuffix(": ") + (own[-1] if own else "")
