"""Checks that frameworks read a wrapped function as they read the function, and runs one of them."""

import importlib
import os
import pathlib
from typing import Any

from agents import Agent, RunContextWrapper, Runner, function_tool
from langchain_core.tools import tool
from pydantic import BaseModel
from pydantic_ai import Tool

wrap: Any = importlib.import_module("retake").wrap


class Order(BaseModel):
    sku: str


def price(order: Order, count: int = 1) -> str:
    """Gives a price.

    Args:
        order: What to price.
        count: How many.
    """
    return order.sku * count


async def save(context: RunContextWrapper[Any], sku: str) -> Order:
    """Saves an order."""
    pathlib.Path("started").touch()
    return Order(sku=sku)


assert tool(wrap(price)).tool_call_schema.model_json_schema() == tool(price).tool_call_schema.model_json_schema()  # type: ignore[union-attr]
assert Tool(wrap(price)).tool_def == Tool(price).tool_def
assert function_tool(wrap(save)).params_json_schema == function_tool(save).params_json_schema
agent = Agent(name="shop", model="mock-1", tools=[function_tool(wrap(save))])
Runner.run_sync(agent, os.environ["RETAKE_INPUT"], context={"pid": os.urandom(8).hex()})
