"""One real stack, and a search of every byte in its state folder."""

import contextlib
import shutil
from pathlib import Path

import pytest
from stack import Stack, until

ANA, BEN = "a heron named Quillon", "an otter named Maundrel, lost"


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = shutil.copytree(Path(__file__).with_name("desk"), tmp_path_factory.mktemp("on") / "d")
    with (folder / "folkmoot.yaml").open("a") as config:
        config.write("memory: {embeddings: none}\n")
    with Stack(folder, env={"NOTES": str(folder / "notes"), "TRIM_AFTER": "2s"}) as stack:
        yield stack


def places(stack, text):
    """The streams, logs and other folders that hold it."""
    found = set()
    for path in stack.project.state.rglob("*"):
        with contextlib.suppress(OSError):  # A folder, or NATS has just replaced it.
            if text.encode() in path.read_bytes():
                parts = path.relative_to(stack.project.state).parts
                found.add(parts[parts.index("streams") + 1] if "streams" in parts else parts[0])
    return found


async def test_nothing_of_one_person_is_left_in_any_file(stack):
    async with stack.connect() as moot:
        await moot.run("complain", ANA, id="trimmed", subject="ana")
        kept = await moot.run("complain", BEN, id="kept", subject="ben")
        until(lambda: "MESSAGES" not in places(stack, ANA) | places(stack, BEN))
        assert await moot.run("complain", BEN, id="kept", subject="ben") == kept

        await moot.run("choke", ANA, id="failed", subject="ana")
        await moot.submit("escalate", ANA, id="waiting", subject="ana")
        await moot.submit("await_parcel", ANA, id="expecting", subject="ana")
        await moot.submit("escalate", BEN, id="other", subject="ben")
        for type in ("com.example.complaint", "com.example.unknown"):
            for id in (await moot.publish(type, ANA, subject="ana")).tasks:
                await moot.wait(id)
        everywhere = {"archive", "logs", "MESSAGES", "TASKS", "JOURNAL_till", "KEPT", "SIGNALS"}
        until(lambda: places(stack, ANA) >= everywhere)

        stack.cli("holds", "place", "case-1", "--subject", "ana")
        refused = stack.cli("erase", "--subject", "ana", "--force")
        assert (refused.code, "legal hold: case-1" in refused.out) == (1, True)
        until(lambda: places(stack, ANA) >= everywhere)  # Trimming rewrites files meanwhile.
        assert stack.cli("holds", "release", "case-1", "--json").json["name"] == "case-1"

        erased = stack.cli("erase", "--subject", "Ana", "--force", "-o", "receipt.json")
        assert (erased.code, erased.out) == (0, "erased 5 tasks and 1 event\n")
        assert places(stack, "Quillon") == set()
        until(lambda: places(stack, BEN) >= everywhere - {"KEPT", "SIGNALS"})

        stack.kill("nats")
        assert (await moot.approve("other")).error is None
        assert (await moot.wait("other")).output == f"Sorry that {BEN}"
        assert await moot.get("kept") == kept

    assert places(stack, "Quillon") == set()
    assert "erased" in stack.cli("show", "trimmed").out
    assert "erased" in stack.cli("explain", "trimmed").out
    verdicts = {
        line["task"]: line["verdict"] for line in stack.cli("verify", "--all", "--json").lines
    }
    assert (verdicts.pop("kept"), verdicts.pop("other")) == ("verified", "verified")
    assert list(verdicts.values()) == ["redacted"] * 5
    assert (stack.folder / "notes").read_text().split().count("tidied") == 2

    checked = stack.cli("verify", "receipt.json", "--subject", "ana", "--json").json
    assert (checked["verdict"], checked["tasks"]) == ("verified", 5)


async def test_a_fact_outlives_memorys_process_but_not_the_erasure_of_its_person(stack):
    fact = {"text": "Cy keeps bees in Zanzibar.", "scope": "team:office"}
    async with stack.connect() as moot:
        await moot.run("memory.remember", fact, subject="cy")
        stack.kill("memory")
        found = await moot.run("memory.recall", {"query": "bee"}, subject="cy")
        assert found.output["text"] == f"- [operator] {fact['text']}"
        assert "FACTS" in places(stack, "Zanzibar")

        assert "keeps what it had recalled" in stack.cli("erase", "--subject", "cy").err

        assert places(stack, "Zanzibar") == set()
        assert (await moot.run("memory.recall", {"query": "bee"})).output["facts"] == []
