"""What every Python agent in the matrix shares: the tools, the prompt and the user's turns."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path

STREAM = "--stream" in sys.argv


def prompt(name: str = "prompt.md") -> str:
    return Path(name).read_text(encoding="utf-8")


def turns() -> Iterator[str]:
    return (line.strip() for line in sys.stdin if line.strip())


def get_order(order: str) -> str:
    """Look up an order."""
    return f"Order {order}: a kettle from Tromsø, 40 EUR, arrived broken."


def get_stock(item: str) -> str:
    """Count the items in the warehouse."""
    return f"{item}: {Path('stock.txt').read_text(encoding='utf-8')}"


def refund(order: str, euros: int) -> str:
    """Pay money back for an order."""
    return f"Refunded {euros} EUR for order {order}."


TOOLS: dict[str, Callable[..., str]] = {"get_order": get_order, "get_stock": get_stock, "refund": refund}


def schema(tool: str) -> dict[str, object]:
    """Return the JSON Schema of a tool's arguments, for the clients that do not derive one."""
    types = {str: "string", int: "integer"}
    arguments = {name: {"type": types[t]} for name, t in TOOLS[tool].__annotations__.items() if name != "return"}
    return {"type": "object", "properties": arguments, "required": list(arguments), "additionalProperties": False}
