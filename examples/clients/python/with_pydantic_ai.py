"""An agent on the pydantic-ai package."""

import asyncio

import shop
from pydantic_ai import Agent, ModelMessage

agent = Agent("openai:gpt-test", instructions=shop.prompt(), tools=[*shop.TOOLS.values()])


async def answer(turn: str, history: list[ModelMessage]) -> str:
    """Answer one turn, and add it to history."""
    if shop.STREAM:
        async with agent.run_stream(turn, message_history=history) as stream:
            output = await stream.get_output()
        history += stream.new_messages()
        return output
    result = await agent.run(turn, message_history=history)
    history += result.new_messages()
    return result.output


async def main() -> None:
    history: list[ModelMessage] = []
    for turn in shop.turns():
        print(await answer(turn, history))


if __name__ == "__main__":
    asyncio.run(main())
