"""A digest of what an agent runs, by which an evaluation knows that its results are out of date."""

import contextlib
import sys
from pathlib import Path

from folkmoot.project.folder import Project
from folkmoot.wire.content import digest, token


def edition_of(project: Project, name: str) -> str:
    """Of its settings, the models, and the project's modules that it has imported. No secret."""
    spec = project.config.agents[name]
    settings = [spec.model_dump_json(exclude={"token", "replicas"})]
    for key, model in sorted(project.config.models.items()):
        settings += [key, model.model_dump_json(exclude={"api_key", "concurrency"})]

    package, sources = spec.run.partition(":")[0].partition(".")[0], []
    for module_name, module in sorted(sys.modules.copy().items()):
        file = str(getattr(module, "__dict__", {}).get("__file__"))
        own = file.startswith(f"{project.folder}/") and "site-packages" not in file
        if own or module_name.partition(".")[0] == package:
            with contextlib.suppress(OSError):
                sources.append(digest(Path(file).read_bytes()).hex())
    return token(*settings, *sources)
