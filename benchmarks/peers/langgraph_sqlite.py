# /// script
# dependencies = ["langgraph==1.3.6", "langgraph-checkpoint-sqlite==3.1.2", "psutil", "uvloop"]
# ///
"""A fan-out to three nodes and a join, in LangGraph with its SQLite checkpointer: one process."""

import operator
import tempfile
import uuid
from typing import Annotated, TypedDict

import uvloop
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import END, START, StateGraph
from load import PAYLOAD, report

ECHOES = ["a", "b", "c"]


class State(TypedDict):
    text: str
    echoes: Annotated[list[str], operator.add]
    output: list[str]


async def echo(state: State) -> dict[str, list[str]]:
    return {"echoes": [state["text"]]}


async def join(state: State) -> dict[str, list[str]]:
    return {"output": state["echoes"]}


async def main(folder: str) -> None:
    builder = StateGraph(State).add_node("join", join).add_edge("join", END)
    for name in ECHOES:
        builder.add_node(name, echo).add_edge(START, name)
    builder.add_edge(ECHOES, "join")
    async with AsyncSqliteSaver.from_conn_string(f"{folder}/checkpoints.db") as saver:
        graph = builder.compile(checkpointer=saver)

        async def call() -> None:
            thread = {"configurable": {"thread_id": uuid.uuid4().hex}}
            assert (await graph.ainvoke({"text": PAYLOAD}, thread))["output"] == [PAYLOAD] * 3

        await report(call)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        uvloop.run(main(scratch))
