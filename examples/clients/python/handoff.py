"""A front desk that hands the conversation to the support agent, on the openai-agents package."""

import asyncio

import shop
from agents import Agent
from with_openai_agents import converse, support

asyncio.run(converse(Agent(name="desk", model="gpt-test", instructions=shop.prompt("desk.md"), handoffs=[support])))
