"""An agent on the openai-agents package."""

import asyncio

import shop
from agents import Agent, Runner, TResponseInputItem, function_tool
from agents.result import RunResultBase


async def converse(agent: Agent[None]) -> None:
    history: list[TResponseInputItem] = []
    for turn in shop.turns():
        history.append({"role": "user", "content": turn})
        result: RunResultBase
        if shop.STREAM:
            result = Runner.run_streamed(agent, history)
            async for _ in result.stream_events():
                pass
        else:
            result = await Runner.run(agent, history)
        print(result.final_output)
        agent, history = result.last_agent, result.to_input_list()


support: Agent[None] = Agent(
    name="support",
    model="gpt-test",
    instructions=shop.prompt(),
    tools=[function_tool(tool) for tool in shop.TOOLS.values()],
)

if __name__ == "__main__":
    asyncio.run(converse(support))
