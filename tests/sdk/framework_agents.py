"""Other frameworks' agents as skills, for test_models.py."""

import pydantic_ai
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from folkmoot import Agent, Context

wrapper = Agent("wrapper")


def stock(item: str) -> str:
    """How many of an item are left."""
    return "hold"


@wrapper.skill
async def by_pydantic_ai(question: str, ctx: Context) -> str:
    model = OpenAIChatModel("default", provider=OpenAIProvider(openai_client=ctx.model))
    async with pydantic_ai.Agent(model, tools=[stock]).run_stream(question) as run:
        return await run.get_output()


@wrapper.skill
async def by_langgraph(question: str, ctx: Context) -> str:
    llm = ChatOpenAI(
        model="default",
        api_key="unused",
        async_client=ctx.model.chat.completions,
        root_async_client=ctx.model,
    )

    async def draft(state: MessagesState):
        return {"messages": [await llm.ainvoke(state["messages"]), ("user", "hold")]}

    async def revise(state: MessagesState):
        return {"messages": [await llm.ainvoke(state["messages"])]}

    graph = StateGraph(MessagesState).add_sequence([draft, revise]).add_edge(START, "draft")
    state = await graph.compile().ainvoke({"messages": [("user", question)]})
    return state["messages"][-1].content
