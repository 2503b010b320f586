import asyncio
import importlib
import os
import sys
from pathlib import Path

import pytest

from folkmoot import FolkmootError
from folkmoot.testing import Sandbox

AGENTS = """
from folkmoot import Agent
from words.mine import WORD

speaker, log = Agent("speaker"), []

@speaker.lifespan
async def lifespan():
    yield
    log.append("closed")

@speaker.skill
def speak() -> str:
    log.append("spoke")
    return WORD
"""


def project(folder: Path, word: str, run: str = "agents:speaker", ask: str = "speak") -> Path:
    (folder / "words").mkdir(parents=True)
    (folder / "words" / "mine.py").write_text(f"WORD = {word!r}")
    (folder / "agents.py").write_text(AGENTS)
    (folder / "folkmoot.yaml").write_text(
        f"version: 1\nagents: {{speaker: {{run: '{run}', owner: us}}}}\n"
        f"flows: {{talk: {{steps: [{{ask: {ask}}}]}}}}"
    )
    return folder


def surroundings() -> object:
    modules = [sys.modules.get(name) for name in ("agents", "words", "words.mine")]
    return Path.cwd(), list(sys.path), dict(os.environ), modules, asyncio.all_tasks()


async def test_skills_run_in_the_projects_folder_with_the_given_settings(shop: Path) -> None:
    async with Sandbox(shop / "folkmoot.yaml", env={"GREETING": "hello"}) as moot:
        assert (await moot.run("surroundings")).output == ["shop", "hello"]


async def test_projects_with_equally_named_modules_do_not_mix(tmp_path: Path) -> None:
    before = surroundings()
    for word in ("one", "two"):
        folder = project(tmp_path / word, word)
        files = set(folder.rglob("*"))
        async with Sandbox(folder) as moot:
            assert (await moot.run("talk")).output == word
        assert (set(folder.rglob("*")), surroundings()) == (files, before)


async def test_a_module_that_the_test_imported_is_shared_with_its_project_only(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    mine, other = project(tmp_path / "mine", "mine"), project(tmp_path / "other", "other")
    with monkeypatch.context() as patch:
        patch.syspath_prepend(mine)
        for name in ("agents", "words", "words.mine"):
            patch.delitem(sys.modules, name, raising=False)
        agents = importlib.import_module("agents")
        for folder in (other, mine):
            async with Sandbox(folder) as moot:
                assert (await moot.run("talk")).output == folder.name
        for name in ("words", "words.mine"):
            del sys.modules[name]
        assert sys.modules.pop("agents") is agents
    assert agents.log == ["spoke", "closed"]


@pytest.mark.parametrize(
    ("mistake", "told"),
    [
        ({"run": "agents:speakr"}, "folkmoot.yaml:2.*Did you mean 'speaker'"),
        ({"ask": "speek"}, "folkmoot.yaml:3.*Did you mean 'speak'"),
    ],
)
async def test_a_mistake_is_raised_at_the_start_and_leaves_nothing_behind(
    tmp_path: Path, mistake: dict[str, str], told: str
) -> None:
    before = surroundings()
    with pytest.raises(FolkmootError, match=told):
        async with Sandbox(project(tmp_path, "word", **mistake)):
            pass
    assert surroundings() == before


async def test_leaving_stops_skills_that_still_run(shop: Path) -> None:
    before = surroundings()
    async with Sandbox(shop) as moot:
        await moot.submit("pay_slowly", "order")
        await sys.modules["agents"].paying.wait()
    assert surroundings() == before
