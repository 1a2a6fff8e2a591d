"""A front desk that calls the support agent as a tool, on the openai-agents package."""

import asyncio

import shop
from agents import Agent
from with_openai_agents import converse, support

tool = support.as_tool("ask_support", "Pass a complaint to the support agent.")
asyncio.run(converse(Agent(name="desk", model="gpt-test", instructions=shop.prompt("desk.md"), tools=[tool])))
