"""`check`: every mistake that can be found with no stack and no model."""

from collections.abc import Callable, Iterator
from importlib.util import find_spec

from folkmoot.cli.checking.handoffs import handoff_mistakes
from folkmoot.cli.checking.inventory import take_inventory
from folkmoot.cli.terminal import BAD_INPUT, say, show, show_json
from folkmoot.flow.checks import placed_steps
from folkmoot.flow.document import Mistake
from folkmoot.flow.review import Contracts, review
from folkmoot.flow.steps.aggregate import Aggregate
from folkmoot.models import Endpoint
from folkmoot.project import delay
from folkmoot.project.brokers import missing_brokers
from folkmoot.project.folder import Project
from folkmoot.project.keys import key_folder
from folkmoot.project.memory import missing_embedder
from folkmoot.project.outsiders import outsiders
from folkmoot.project.redaction import missing_redaction
from folkmoot.project.vllm import SETTING, vllm_program, vllm_servers
from folkmoot.wire.errors import FolkmootError
from folkmoot.wire.subjects import GATEWAY, STRANGERS

_LOCAL_EXTRA = ("torch", "transformers", "llguidance", "jinja2")


async def check(project: Project, *, json: bool, then: Callable[[Contracts], int] | None) -> int:
    """`then` goes on with a project that has no mistakes, and gives the exit code."""
    mistakes, contracts = await _examine(project)
    for each in mistakes:
        if json:
            place = {"file": each.file, "line": each.line, "path": each.path}
            show_json({**place, "message": each.what, "suggestion": each.remedy})
        else:
            show(str(each))
    say(f"{len(mistakes) or 'no'} mistake{'s' * (len(mistakes) != 1)} in {project.file.name}")
    return BAD_INPUT if mistakes else then(contracts) if then else 0


async def find_mistakes(project: Project) -> list[Mistake]:
    """In the order of their lines. The project is left with the configuration that was checked."""
    return (await _examine(project))[0]


async def _examine(project: Project) -> tuple[list[Mistake], Contracts]:
    contracts: Contracts = {}
    try:
        document = project.document = project.read(tolerant=True)
    except Mistake as mistake:
        return [mistake], contracts
    found = [*document.mistakes, *model_mistakes(project), *_missing_extra(project)]
    found += [*missing_brokers(project), *_missing_delay_proof(project)]
    found += [*_missing_noise(project), *missing_redaction(project)]
    found += missing_embedder(project, document.config.memory)
    # With a whole section gone, every name that it gave would seem a mistake.
    if not document.left_out & {("agents",), ("flows",), ("groups",), ("models",)}:
        contracts, unloaded = await take_inventory(project)
        tokens = [path.stem for path in key_folder(project, GATEWAY).glob("tokens/*.json")]
        callers = [*tokens, *outsiders(project), *project.config.sources]
        found += [*unloaded, *review(document, contracts, callers)]
        found += handoff_mistakes(project, contracts)
    distinct = {str(each): each for each in found}
    return sorted(distinct.values(), key=lambda each: each.line), contracts


def model_mistakes(project: Project) -> Iterator[Mistake]:
    for key, model in project.config.models.items():
        try:
            if model.url:
                Endpoint(model.url, model.name, model.api_key)
        except FolkmootError as error:
            yield project.document.mistake(("models", key), error.message, error.remedy)
    for key in () if vllm_program() else vllm_servers(project):
        yield project.document.mistake(
            ("models", key, "vllm"),
            "the `vllm` program is not installed",
            f"Install vLLM in an environment of its own, and put it on PATH or set {SETTING} "
            "to its path; or give the model a `url`.",
        )


def _missing_delay_proof(project: Project) -> Iterator[Mistake]:
    config = project.config
    places: list[tuple[str, ...]] = [("owners", name) for name in config.teams if name == STRANGERS]
    places += [
        ("agents", name, "owner") for name, a in config.agents.items() if a.owner == STRANGERS
    ]
    for place in places[:1]:
        try:
            delay.check_installed()
        except FolkmootError as error:
            yield project.document.mistake(place, error.message, error.remedy)


def _missing_noise(project: Project) -> Iterator[Mistake]:
    for name, flow in project.config.flows.items():
        for step, place, _ in placed_steps(name, flow):
            if isinstance(step, Aggregate) and step.private and not find_spec("opendp"):
                what = "`private` needs OpenDP, which is not installed"
                remedy = "Install Folkmoot's `privacy` extra."
                yield project.document.mistake((*place, "private"), what, remedy)


def _missing_extra(project: Project) -> Iterator[Mistake]:
    missing = next((name for name in _LOCAL_EXTRA if not find_spec(name)), None)
    for key, model in project.config.models.items():
        if missing and not (model.url or model.vllm):
            yield project.document.mistake(
                ("models", key, "local"),
                f"a `local` model needs {missing}, which is not installed",
                "Install Folkmoot's `local` extra, or give the model a `url`.",
            )
