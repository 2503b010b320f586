"""A project's compose.yaml: the platform of docker-compose.yml, around the project's own agents."""

import re
from pathlib import Path

import yaml

from folkmoot.cli.deploying import relative, review, write
from folkmoot.cli.terminal import say
from folkmoot.project.authority import INFERENCE
from folkmoot.project.folder import CONFIG_NAME, Project
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import MEMORY

_PLATFORM = "docker-compose.yml"
_TARGETS = {"keys": "project", INFERENCE: "inference"}
_NODES = ("nats-1", "nats-2", "nats-3")


def write_compose(project: Project, source: Path) -> None:
    review(project)
    if project.file.name != CONFIG_NAME:
        message = f"the containers read {CONFIG_NAME}, not {project.file.name}"
        raise FolkmootError(Code.INVALID_INPUT, message, "Rename it.")
    example = yaml.safe_load((source / _PLATFORM).read_bytes())
    home = relative(source, project.folder).replace("$", "$$")
    settings = sorted(project.document.settings_named)
    local = any(model.local for model in project.config.models.values())
    wanted = {INFERENCE: local, MEMORY: bool(project.config.memory)}

    services: dict[str, Json] = {}
    for name, service in example["services"].items():
        if service["extends"] == example["x-agent"] or not wanted.get(name, True):
            continue
        services[name] = {"extends": {"file": f"{home}/{_PLATFORM}", "service": name}}
        if name == MEMORY:  # Extending it would bring the profile that keeps it from starting.
            kind = {**service["extends"], "file": f"{home}/{service['extends']['file']}"}
            services[name] = {"extends": kind, **{k: service[k] for k in ("command", "volumes")}}
        if example["x-settings"].keys() <= service.get("environment", {}).keys() and settings:
            services[name]["environment"] = settings
        if name in _TARGETS:
            folder = {"folder": "."}
            services[name]["build"] = {"additional_contexts": folder, "target": _TARGETS[name]}

    models = {name: wait for name, wait in example["x-model"].items() if name in services}
    taken = {*services, *_NODES}
    for name, agent in project.config.agents.items():
        keys = {"target": f"/state/keys/{name}", "volume": {"subpath": f"keys/{name}"}}
        services[f"{name}.agent" if name in taken else name] = {
            "extends": {**example["x-agent"], "file": f"{home}/{example['x-agent']['file']}"},
            "command": f"folkmoot serve {name}",
            "scale": agent.replicas,
            "environment": settings,
            "volumes": [example["x-key"] | keys],
            "depends_on": models,
        }
    for name in ("coordinator", "negotiator"):
        services[name]["scale"] = getattr(project.config.services, name).replicas

    # The example's own name would share its volumes, and so its keys.
    stack = "-".join(["folkmoot", *re.findall(r"[a-z0-9]+", project.folder.name.lower()), "stack"])
    shared = {key: example[key] for key in ("networks", "volumes")}
    write(project.folder / "compose.yaml", {"name": stack, "services": services, **shared})
    if not (ignored := project.folder / ".dockerignore").exists():
        ignored.write_text("**/.*\n")  # The image leaves them out, and .venv is slow to send.
    say("Start it with `docker compose up --detach --wait`.")
