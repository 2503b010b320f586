import socket
from pathlib import Path

import pytest
from fastapi import FastAPI

from folkmoot import FolkmootError
from folkmoot.host.webserver import serve_http
from folkmoot.testing import Recording, Sandbox


async def test_a_list_is_answered_in_turn_until_it_runs_out(shop: Path) -> None:
    script = ["Sorry.", {"role": "assistant", "content": "Again."}, "no JSON", {"angry": True}]
    async with Sandbox(shop, models={"default": script}) as moot:
        assert (await moot.run("reply", "Hello")).output == "Sorry."
        assert (await moot.run("reply", "Hello")).output == "Again."
        assert (await moot.run("mood", "Hello")).output == {"angry": True}
        assert "only 4 in its script" in str((await moot.run("reply", "Hello")).error)


async def test_a_function_answers_each_request(shop: Path) -> None:
    models = {"default": lambda request: request["messages"][-1]["content"].upper()}
    async with Sandbox(shop, models=models) as moot:
        assert (await moot.run("reply", "Hello")).output == "HELLO"


async def test_a_model_without_a_script_is_not_called(moot: Sandbox) -> None:
    assert "has no script" in str((await moot.run("reply", "Hello")).error)


async def test_a_script_for_no_model_is_refused(shop: Path) -> None:
    with pytest.raises(FolkmootError, match="Did you mean 'default'"):
        async with Sandbox(shop, models={"defualt": "Sorry."}):
            pass


async def test_a_recording_is_made_when_asked_and_then_replayed(shop: Path, tmp_path: Path) -> None:
    file, server, calls = tmp_path / "answers.jsonl", FastAPI(), []
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]

    @server.post("/v1/chat/completions")
    async def chat() -> object:
        calls.append(None)
        return {"choices": [{"message": {"content": f"answer {len(calls)}"}}]}

    async def replies(record: bool, *texts: str) -> list[str]:
        env = {"MODEL_URL": f"http://127.0.0.1:{port}/v1"}
        models = {"default": Recording(file, record=record)}
        async with Sandbox(shop, env=env, models=models) as moot:
            tasks = [await moot.run("reply", text) for text in texts]
        return [task.output or task.error.code for task in tasks]

    async with serve_http(server, "127.0.0.1", port):
        assert await replies(True, "a", "a") == ["answer 1", "answer 2"]
        assert await replies(False, "a", "a", "b") == ["answer 1", "answer 2", "bad_config"]
        assert await replies(True, "a", "b") == ["answer 1", "answer 3"]
    assert len(calls) == 3


async def test_a_damaged_recording_is_refused_by_line(shop: Path, tmp_path: Path) -> None:
    (file := tmp_path / "answers.jsonl").write_text("\n<<<<<<< ours\n")
    with pytest.raises(FolkmootError, match=r"answers\.jsonl:2"):
        async with Sandbox(shop, models={"default": Recording(file)}):
            pass
