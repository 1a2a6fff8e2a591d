"""An agent's loop, for tools that the caller brings."""

import json
import os
import urllib.request
from collections.abc import Awaitable, Callable
from typing import Any


async def converse(tools: list[str], call: Callable[[str, dict[str, Any]], Awaitable[str]]) -> None:
    offered = [{"type": "function", "function": {"name": name, "parameters": {"type": "object"}}} for name in tools]
    messages = [{"role": "user", "content": os.environ["RETAKE_INPUT"] + os.environ.get("PROMPT", "")}]
    while True:
        body = json.dumps({"model": "mock-1", "messages": messages, "tools": offered}).encode()
        with urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body) as response:
            answer = json.load(response)["choices"][0]["message"]
        if not answer.get("tool_calls"):
            return
        messages.append(answer)
        for c in answer["tool_calls"]:
            result = await call(c["function"]["name"], json.loads(c["function"]["arguments"]))
            messages.append({"role": "tool", "tool_call_id": c["id"], "content": result})
