"""A front desk that calls the support agent as a tool, on the openai-agents package."""

import asyncio

import shop
from agents import Agent
from with_openai_agents import converse, support

on_stream = (lambda _: None) if shop.STREAM else None  # a sub-agent streams only for a listener
tool = support.as_tool("ask_support", "Pass a complaint to the support agent.", on_stream=on_stream)
asyncio.run(converse(Agent(name="desk", model="gpt-test", instructions=shop.prompt("desk.md"), tools=[tool])))
