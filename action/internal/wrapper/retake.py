"""Keeps a tool from running when Retake replays an agent. Written by "retake init --wrapper python".

    @function_tool  # the framework's decorator stays on the outside
    @wrap
    def save_order(order: str) -> str: ...

Outside Retake, wrap returns the function itself. While recording, the function runs and its result is kept. In a
replay it does not run, and the caller gets the recorded result or exception.
"""

from __future__ import annotations

import base64
import contextvars
import dataclasses
import datetime
import decimal
import enum
import functools
import http.client
import inspect
import json
import math
import os
import pathlib
import sys
import urllib.parse
import uuid
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar, cast, overload

__all__ = ["RetakeError", "wrap"]

F = TypeVar("F", bound=Callable[..., Any])


class RetakeError(Exception):
    """Retake could not answer a call, or the recorded exception's class is not loaded."""


@overload
def wrap(function: F, /, *, name: str | None = None) -> F: ...
@overload
def wrap(*, name: str | None = None) -> Callable[[F], F]: ...
def wrap(function: Callable[..., Any] | None = None, /, *, name: str | None = None) -> Any:
    """Wraps a function, sync or async. Give name if the model knows the tool by another than the function's."""
    if function is None:
        return functools.partial(wrap, name=name)
    gateway = os.environ.get("RETAKE_GATEWAY")
    if not gateway:
        return function
    tool = _Tool(gateway, name or function.__name__, function)

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if _inside.get():
            return function(*args, **kwargs)
        reply = tool.begin(args, kwargs)
        if "run" not in reply:
            return _later(tool.replay, reply) if reply["async"] else tool.replay(reply)
        token = _inside.set(True)
        try:
            result = function(*args, **kwargs)
        except BaseException as error:
            tool.fail(reply, error)
            raise
        finally:
            _inside.reset(token)
        return tool.watch(reply, result) if inspect.iscoroutine(result) else tool.finish(reply, result)

    @functools.wraps(function)
    async def call_async(*args: Any, **kwargs: Any) -> Any:
        if _inside.get():
            return await function(*args, **kwargs)
        reply = tool.begin(args, kwargs)
        if "run" not in reply:
            return tool.replay(reply)
        return await tool.watch(reply, function(*args, **kwargs))

    return call_async if inspect.iscoroutinefunction(function) else call


# Set while a wrapped function runs. The wrapped functions that it calls are part of it.
_inside = contextvars.ContextVar("retake_inside", default=False)

# What frameworks pass to a tool beside the model's arguments.
_CONTEXTS = ("Context", "ContextWrapper", "Runtime")


async def _later(function: Callable[[Any], Any], argument: Any) -> Any:
    return function(argument)


@dataclasses.dataclass
class _Tool:
    gateway: str
    name: str
    function: Callable[..., Any]

    def send(self, action: str, body: dict[str, Any]) -> dict[str, Any]:
        """Blocks, in async code too: the gateway answers at once, and calls keep their order."""
        url = urllib.parse.urlsplit(self.gateway)
        connection = http.client.HTTPConnection(url.netloc, timeout=60)
        try:
            connection.request("POST", f"{url.path}/wrapper/{action}", json.dumps(body))
            response = connection.getresponse()
            reply = cast("dict[str, Any]", json.loads(response.read()))
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise RetakeError(f"{self.name}: Retake's gateway does not answer: {error}") from None
        finally:
            connection.close()
        if response.status != 200:
            raise RetakeError(reply["error"]["message"])
        return reply

    def begin(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        signature = inspect.signature(self.function)
        given: dict[str, Any] = {}
        for key, value in signature.bind(*args, **kwargs).arguments.items():
            given.update(value if signature.parameters[key].kind is inspect.Parameter.VAR_KEYWORD else {key: value})
        arguments = {
            key: _encode(value, typed=False)
            for key, value in given.items()
            if key not in ("self", "cls") and not _is_context(value)
        }
        return self.send("call", {"name": self.name, "arguments": {k: v for k, v in arguments.items() if v != _OPAQUE}})

    async def watch(self, run: dict[str, Any], running: Awaitable[Any]) -> Any:
        run = {**run, "async": not inspect.iscoroutinefunction(self.function)}
        token = _inside.set(True)
        try:
            result = await running
        except BaseException as error:
            self.fail(run, error)
            raise
        finally:
            _inside.reset(token)
        return self.finish(run, result)

    def finish(self, run: dict[str, Any], result: Any) -> Any:
        try:
            outcome = {"result": _encode(result, typed=True)}
        except (TypeError, RecursionError) as error:
            outcome = {"unrecordable": str(error)}
        self.send("return", {**run, **outcome})
        return result

    def fail(self, run: dict[str, Any], error: BaseException) -> None:
        if not isinstance(error, Exception):  # cancelled or interrupted, which is the caller's doing
            self.send("return", run)
            return
        described: dict[str, Any] = {"type": _name_of(type(error)), "message": str(error), "fields": {}}
        system = {key: getattr(error, key) for key in ("errno", "strerror", "filename") if getattr(error, key, None)}
        for key, value in {"args": error.args, **system, **vars(error)}.items():
            try:
                described["fields"][key] = _encode(value, typed=True)
            except (TypeError, RecursionError):
                continue
        self.send("return", {**run, "error": described})

    def replay(self, reply: dict[str, Any]) -> Any:
        if "error" in reply:
            raise _exception(reply["error"])
        wants_text = inspect.signature(self.function).return_annotation in (str, "str")
        if wants_text and not reply["exact"] and not isinstance(reply["result"], str):
            return json.dumps(reply["result"])
        return _decode(reply["result"])


def _is_context(value: Any) -> bool:
    if isinstance(value, dict):
        return "configurable" in value and "callbacks" in value  # LangChain's RunnableConfig
    origin = type(value).__module__.partition(".")[0]
    frameworks = ("agents", "langchain", "langgraph", "pydantic_ai", "mcp", "fastmcp", "google", "llama_index")
    return origin.startswith(frameworks) and type(value).__name__.endswith(_CONTEXTS)


# Stands for an argument that is no data, such as a connection.
_OPAQUE = "<object>"

# The types that are kept as text: how to write each, and how to read it. A subclass comes before its base.
_TEXTS: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Any]]] = {
    "datetime": (datetime.datetime, datetime.datetime.isoformat, datetime.datetime.fromisoformat),
    "date": (datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.isoformat, datetime.time.fromisoformat),
    "timedelta": (datetime.timedelta, lambda v: str(v.total_seconds()), lambda s: datetime.timedelta(0, float(s))),
    "decimal": (decimal.Decimal, str, decimal.Decimal),
    "uuid": (uuid.UUID, str, uuid.UUID),
    "path": (pathlib.PurePath, str, pathlib.Path),
    "bytes": (bytes, lambda v: base64.b64encode(v).decode(), base64.b64decode),
    "float": (float, str, float),
}
_COLLECTIONS: dict[str, type] = {"tuple": tuple, "set": set, "frozenset": frozenset, "dict": dict}


def _encode(value: Any, *, typed: bool) -> Any:
    """Returns value as JSON. With typed, _decode can make the value again, or this raises TypeError."""

    def tag(kind: str, content: Any) -> Any:
        return {"$type": kind, "value": content} if typed else content

    def each(fields: Mapping[str, Any]) -> dict[str, Any]:
        return {key: _encode(item, typed=typed) for key, item in fields.items()}

    kind = type(value)
    if isinstance(value, enum.Enum):
        return tag(_name_of(kind), _encode(value.value, typed=typed))
    if value is None or isinstance(value, (str, int)) or (isinstance(value, float) and math.isfinite(value)):
        return value
    for name, (base, write, _) in _TEXTS.items():
        if isinstance(value, base):
            return tag(name, write(value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return tag(_name_of(kind), each({f.name: getattr(value, f.name) for f in dataclasses.fields(value)}))
    if hasattr(kind, "model_construct"):  # Pydantic
        return tag(_name_of(kind), each(dict(value)))
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and key != "$type" for key in value):
            return each(value)
        return tag("dict", [[_encode(key, typed=typed), _encode(item, typed=typed)] for key, item in value.items()])
    if isinstance(value, (set, frozenset)):
        return tag(kind.__name__, sorted((_encode(item, typed=typed) for item in value), key=json.dumps))
    if isinstance(value, (list, tuple)):
        items = [_encode(item, typed=typed) for item in value]
        return items if isinstance(value, list) else tag(_name_of(kind) if hasattr(kind, "_make") else "tuple", items)
    if typed:
        raise TypeError(f"a {kind.__qualname__} is no plain data")
    return _OPAQUE


def _decode(value: Any) -> Any:
    if isinstance(value, list):
        return [_decode(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "$type" not in value:
        return {key: _decode(item) for key, item in value.items()}
    name, content = value["$type"], _decode(value["value"])
    if name in _TEXTS:
        return _TEXTS[name][2](content)
    if name in _COLLECTIONS:
        return _COLLECTIONS[name](content)
    kind: Any = _loaded(name)
    if kind is not None and issubclass(kind, enum.Enum):
        return kind(content)
    if kind is not None and issubclass(kind, tuple):
        return kind._make(content)
    if hasattr(kind, "model_construct"):
        return kind.model_construct(**content)
    if not dataclasses.is_dataclass(kind):
        raise RetakeError(f"the recorded result is a {name}, but no such class is loaded")
    made: object = object.__new__(cast("type", kind))
    for key, item in content.items():
        object.__setattr__(made, key, item)
    return made


def _name_of(kind: type) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"


def _loaded(name: str) -> type | None:
    """Finds a class among the loaded modules. A trace must not be able to import anything."""
    module, _, path = name.partition(":")
    found: Any = sys.modules.get(module)
    for part in path.split("."):
        found = getattr(found, "__dict__", {}).get(part)
    return found if isinstance(found, type) else None


def _exception(described: dict[str, Any]) -> Exception:
    """Makes a recorded exception again, without running its constructor."""
    message = described["message"]
    kind = _loaded(described.get("type", ""))
    if kind is None or not issubclass(kind, Exception):
        return RetakeError(message)
    fields = {"args": (message,), **_decode(described.get("fields", {}))}
    for override in (None, {"__str__": lambda _: message, "__module__": kind.__module__}):
        try:
            made: Any = kind if override is None else type(kind.__name__, (kind,), override)
            error: Exception = made.__new__(made)
            for key, value in fields.items():
                setattr(error, key, value)
            if str(error) == message:
                return error
        except Exception:  # its text may need something that could not be recorded
            continue
    return RetakeError(message)
