"""An agent whose tools are wrapped. Each leaves the file "started" if it runs."""

import asyncio
import dataclasses
import datetime
import decimal
import enum
import importlib
import inspect
import os
import pathlib
import socket
import urllib.request
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from loop import converse

F = TypeVar("F")


def wrap(function: F) -> F:
    """The test writes retake.py beside this file."""
    real: Callable[[F], F] = importlib.import_module("retake").wrap
    return real(function)


class State(enum.Enum):
    OPEN = 1


@dataclasses.dataclass(frozen=True)
class Order:
    sku: str
    rest: Any


class SoldOutError(Exception):
    def __init__(self, sku: str, *, left: int) -> None:
        super().__init__(f"{sku}: sold out")
        self.left = left


@wrap
def audit(sku: str) -> None:
    pathlib.Path("started").touch()


@wrap
def save(sku: str, connection: object = None) -> Order:
    """Saves an order."""
    audit(sku)
    host, port = os.environ["DATABASE"].split(":")
    with socket.create_connection((host, int(port))) as database:
        database.sendall(b"\0\1")
        database.recv(16)
    urllib.request.urlopen("http://shop.test/orders", b"{}").close()
    return Order(sku, (7300000000000000001, decimal.Decimal("1.10"), {1: b"\xff"}, {State.OPEN}, {"$type": None}))


@wrap
async def refund(sku: str) -> None:
    audit(sku)
    raise SoldOutError(sku, left=0)


@wrap
def receipt() -> str:
    return pathlib.Path("no-such-file").read_text()


@wrap
async def get_time() -> datetime.datetime:
    return datetime.datetime.now(datetime.timezone.utc)


@wrap
def get_cursor() -> Iterator[int]:
    yield 1


async def call(name: str, args: dict[str, Any]) -> str:
    if name == "save":
        return f"saved {save(os.environ.get('SKU', args['sku']), connection=object())!r}"
    if name == "get_cursor":
        return str(get_cursor())
    if name == "get_time":
        return repr(await get_time())
    try:
        await refund(**args)
    except SoldOutError as error:
        try:
            receipt()
        except FileNotFoundError as missing:
            return f"caught {error} {error.left} {missing} {missing.errno}"
    raise AssertionError("refund did not fail")


assert (save.__name__, save.__doc__) == ("save", "Saves an order.")
assert list(inspect.signature(save).parameters) == ["sku", "connection"] and inspect.iscoroutinefunction(refund)
if "OPENAI_BASE_URL" in os.environ:
    asyncio.run(converse(["save", "refund", "get_time"], call))
else:
    audit("K1")
