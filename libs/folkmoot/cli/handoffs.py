"""What `check` finds wrong with `handoff: kv`, from the configuration and from files at hand."""

import json
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from folkmoot.flow.checks import placed_steps
from folkmoot.flow.config import Config
from folkmoot.flow.document import Mistake
from folkmoot.flow.review import Contracts
from folkmoot.flow.steps.pattern import Pattern
from folkmoot.models.architecture import obstacle
from folkmoot.project.folder import Project

_REMEDY = "Give its skills prompts for one `local` model, or hand off text."


def handoff_mistakes(project: Project, contracts: Contracts) -> Iterator[Mistake]:
    for name, flow in project.config.flows.items():
        for step, place, _ in placed_steps(name, flow):
            if isinstance(step, Pattern) and step.by_cache:
                key = "handoff" if step.handoff == "kv" else "by"
                for fault in dict.fromkeys(_faults(project, contracts, step.cached_skills())):
                    what = f"this step needs its model's KV cache, but {fault}"
                    yield project.document.mistake((*place, key), what, _REMEDY)


def _faults(project: Project, contracts: Contracts, targets: list[str]) -> Iterator[str]:
    config, weights = project.config, {}
    for target in targets:
        wanted, _, skill = target.rpartition(".")
        if skill in config.flows:
            yield f"{skill} is a flow"
        for agent in filter(contracts.__contains__, config.agents):
            if skill not in contracts[agent] or wanted not in ("", agent):
                continue
            keys = _models_of(config, agent, skill)
            reasons = [_unfit(project, key) for key in keys]
            if all(reasons):
                yield f"{agent}.{skill} {reasons[0] if reasons else 'asks no model'}"
            elif len(keys) == 1:
                weights[config.models[keys[0]].local] = f"{agent}.{skill}"
    if len(weights) > 1:
        used = ", ".join(f"{skill} on {local}" for local, skill in weights.items())
        yield f"its skills have different weights: {used}"


def _models_of(config: Config, agent: str, skill: str) -> list[str]:
    """Those that it may ask. Python code may ask any."""
    if (written := config.agents[agent].skills.get(skill)) is None:
        return list(config.models)
    return [written.model] if written.prompt else []


def _unfit(project: Project, key: str) -> str:
    model = project.config.models[key]
    if model.url or model.vllm:
        kind = "url" if model.url else "vllm"
        return f"asks {key!r}, a `{kind}` model, whose server gives out no caches"
    try:
        why = obstacle(json.loads(Path(_config_file(project, model.local)).read_bytes()))
    except (OSError, ValueError, AttributeError):  # The service judges it once it is downloaded.
        return ""
    return why and f"asks {model.local}, and {why}"


def _config_file(project: Project, local: str) -> str:
    folder = project.file.parent / Path(local).expanduser()
    if folder.is_dir() or not find_spec("huggingface_hub"):
        return str(folder / "config.json")
    from huggingface_hub import try_to_load_from_cache  # It comes with the `local` extra.

    return str(try_to_load_from_cache(local, "config.json"))
