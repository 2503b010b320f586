"""What `check` finds wrong with `handoff: kv`, from the configuration and from files at hand."""

import json
from collections.abc import Iterator
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

from folkmoot.flow.checks import placed_steps
from folkmoot.flow.config import Config
from folkmoot.flow.document import Mistake
from folkmoot.flow.review import Contracts
from folkmoot.flow.steps.pattern import is_cached
from folkmoot.flow.steps.planning.planner import Planner
from folkmoot.models.architecture import obstacle
from folkmoot.project.folder import Project

_REMEDY = "Give its skills prompts for one `local` model, or hand off text."


def handoff_mistakes(project: Project, contracts: Contracts) -> Iterator[Mistake]:
    for name, flow in project.config.flows.items():
        for step, place, _ in placed_steps(name, flow):
            if isinstance(step, Planner):
                offered = _offered(contracts, step)
                cached = [each for skill in offered for each in step.cached_patterns(skill)]
                key = "handoff" if step.handoff == "kv" else "patterns"
            elif is_cached(step):
                cached, key = [step], "handoff" if step.handoff == "kv" else "by"
            else:
                continue
            faults = (_faults(project, contracts, each.cached_skills()) for each in cached)
            for fault in dict.fromkeys(chain.from_iterable(faults)):
                what = f"this step needs its model's KV cache, but {fault}"
                yield project.document.mistake((*place, key), what, _REMEDY)


def _offered(contracts: Contracts, step: Planner) -> list[str]:
    """The skills that it may ask through a pattern, which is kept from effects and flows."""
    effects = {name: each[name].effects for each in contracts.values() for name in each}
    named = step.skills or sorted(effects)
    return [target for target in named if effects.get(target.rpartition(".")[2]) is False]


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
