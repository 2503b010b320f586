"""A project's kustomization. It lies in the state folder, whose keys become its Secrets."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from folkmoot.bus.connection import ADMIN
from folkmoot.cli.deploying import relative, review, write
from folkmoot.cli.terminal import say
from folkmoot.project import files
from folkmoot.project.authority import INFERENCE, access_file, issue_keys
from folkmoot.project.folder import Project
from folkmoot.project.keys import key_folder
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import MEMORY, OPERATOR, PLATFORM

_IMAGE = re.compile(r"([a-z0-9][\w./:-]*):(\w[\w.-]*)", re.ASCII)
_NODES = [f"nats-{n}.nats-headless:6222" for n in range(3)]


def write_kustomization(project: Project, source: Path, image: str) -> None:
    review(project)
    if not (named := _IMAGE.fullmatch(image)):
        remedy = "Write it as registry.example.com/triage:1."
        raise FolkmootError(Code.INVALID_INPUT, f"--image {image!r} is not NAME:TAG", remedy)
    if not os.environ.get("FOLKMOOT_STATE") or project.ports_file.exists():
        raise FolkmootError(
            Code.BAD_CONFIG,
            "a cluster needs keys of its own, which no local stack shares",
            "Set FOLKMOOT_STATE to a new folder outside the project's, and keep it safe.",
        )
    if project.state.is_relative_to(project.folder):
        message = f"{project.state} is in the project's folder, which goes into the image"
        raise FolkmootError(Code.BAD_CONFIG, message, "Set FOLKMOOT_STATE to one outside it.")
    agents = _kubernetes_names(project)
    issue_keys(project)

    platform = relative(source / "deploy" / "kubernetes", project.state)
    local = [INFERENCE] if project.config.local_models else []
    local += [MEMORY] if project.config.memory else []
    always = [name for name in PLATFORM if name not in (OPERATOR, MEMORY)]
    services = {name: name for name in (*always, *local)}
    secrets = {f"keys.{label}": name for name, label in (services | agents).items()}
    deployments = [_deployment(project, name, label) for name, label in agents.items()]
    write(project.state / "agents.yaml", {"apiVersion": "v1", "kind": "List", "items": deployments})
    write(
        project.state / "kustomization.yaml",
        {
            "resources": ["agents.yaml", *(f"{platform}/{name}" for name in local)],
            "components": [platform],
            "images": [
                {"name": f"folkmoot{kind}", "newName": named[1], "newTag": f"{named[2]}{kind}"}
                for kind in ("", "-inference")
            ],
            "secretGenerator": [
                _bus_secret(project),
                *_secrets(project, "admin", key_folder(project, ADMIN)),
                *(
                    each
                    for secret, name in secrets.items()
                    for each in _secrets(project, secret, key_folder(project, name))
                ),
            ],
        },
    )
    say(f"Apply it with `kubectl apply -k {shlex.quote(str(project.state))}`.")


def _kubernetes_names(project: Project) -> dict[str, str]:
    """Kubernetes takes no underscore, and only a letter or a digit at the end."""
    labels: dict[str, str] = {}
    for name in project.config.agents:
        label = f"agent-{name}"[:63].replace("_", "-").rstrip("-")
        if label in labels.values():
            what = f"this and another agent would both be {label} in Kubernetes"
            raise project.document.mistake(("agents", name), what, "Rename one.")
        labels[name] = label
    return labels


def _deployment(project: Project, name: str, label: str) -> Json:
    labels = {"app.kubernetes.io/name": label}
    process = {
        "name": "process",
        "image": "folkmoot",
        "command": ["folkmoot", "serve", name],
        "volumeMounts": [{"name": "keys", "mountPath": f"/state/keys/{name}"}],
    }
    keys = {"name": "keys", "secret": {"secretName": f"keys.{label}"}}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": label},
        "spec": {
            "replicas": project.config.agents[name].replicas,
            "selector": {"matchLabels": labels},
            "template": {
                "metadata": {"labels": labels},
                "spec": {"containers": [process], "volumes": [keys]},
            },
        },
    }


def _secrets(project: Project, name: str, folder: Path) -> Iterator[Json]:
    """A Secret holds no folder, so each folder is one."""
    paths = sorted(folder.glob("[!.]*"))
    if held := [relative(path, project.state) for path in paths if path.is_file()]:
        yield {"name": name, "files": held}
    for inner in filter(Path.is_dir, paths):
        yield from _secrets(project, f"{name}.{inner.name}", inner)


def _bus_secret(project: Project) -> Json:
    """What nats-values.yaml includes. The chart cannot follow a name that changes."""
    access = access_file(project)
    if not (routes := access.with_name("routes.conf")).exists():
        password = os.urandom(32).hex()
        urls = [f"nats://route:{password}@{node}" for node in _NODES]
        text = f"authorization: {{user: route, password: '{password}'}}\nroutes: {urls}\n"
        files.write_private(routes, text.encode())
    return {
        "name": "nats-access",
        "files": [relative(path, project.state) for path in (access, routes)],
        "options": {"disableNameSuffixHash": True},
    }
