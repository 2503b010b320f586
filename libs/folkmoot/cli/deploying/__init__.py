"""`deploy`: the part of a deployment that is a project's own. The rest is in Folkmoot's source."""

import os
from pathlib import Path

import yaml

import folkmoot
from folkmoot.cli.terminal import say
from folkmoot.flow.checks import check_flows
from folkmoot.project.folder import Project
from folkmoot.project.vllm import vllm_servers
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError

_MARK = "# Written by `folkmoot deploy`, which replaces it."


def source_folder(given: Path | None) -> Path:
    source = (given or Path(folkmoot.__file__).resolve().parents[2]).resolve()
    if not (source / "deploy" / "containers.yml").is_file():
        raise FolkmootError(
            Code.INVALID_INPUT,
            f"the images are built from Folkmoot's source, which is not in {source}",
            "Name a clone of its repository with --source.",
        )
    return source


def review(project: Project) -> None:
    check_flows(project.document)
    if project.config.tls:
        what = "the containers are given no certificates, so none could reach NATS"
        remedy = "Remove it, and put a proxy that ends TLS in front of the gateway."
        raise project.document.mistake(("tls",), what, remedy)
    for key in vllm_servers(project):
        what = "only `up` starts vLLM, and containers reach it by a `url`"
        remedy = "Add `url: http://vllm:8000/v1`, and the model's `name`."
        raise project.document.mistake(("models", key, "vllm"), what, remedy)


def relative(path: Path, start: Path) -> str:
    return Path(os.path.relpath(path, start)).as_posix()


def write(path: Path, document: Json) -> None:
    if path.exists() and not path.read_bytes().startswith(_MARK.encode()):
        message = f"{path} is there already, and `deploy` did not write it"
        raise FolkmootError(Code.CONFLICT, message, "Move it aside.")
    text = yaml.dump(document, Dumper=_Plain, default_flow_style=None, sort_keys=False, width=100)
    path.write_text(f"{_MARK}\n{text}", encoding="utf-8")
    say(f"wrote {path}")


class _Plain(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True
