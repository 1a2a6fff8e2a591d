"""The least coding agent: AGENTS.md is its prompt, and a shell is its one tool."""

import json
import os
import subprocess
import sys
import urllib.request
from pathlib import Path
from typing import Any

BASH = {
    "type": "function",
    "function": {
        "name": "bash",
        "description": "Runs a shell command in the repository.",
        "parameters": {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]},
    },
}


def ask(messages: list[Any]) -> Any:
    body = {"model": os.environ.get("MODEL", "scripted-stand-in"), "messages": messages, "tools": [BASH]}
    headers = {"Content-Type": "application/json", "Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
    url = os.environ.get("OPENAI_BASE_URL", "https://api.openai.com/v1") + "/chat/completions"
    with urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)) as response:
        return json.load(response)["choices"][0]["message"]


def bash(command: str) -> str:
    done = subprocess.run(command, shell=True, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return f"exit {done.returncode}\n{done.stdout}{done.stderr}"


def main() -> None:
    messages = [
        {"role": "system", "content": Path("AGENTS.md").read_text()},
        {"role": "user", "content": sys.stdin.read().strip()},
    ]
    while (answer := ask(messages)).get("tool_calls"):
        messages.append(answer)
        for call in answer["tool_calls"]:
            result = bash(**json.loads(call["function"]["arguments"]))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    print(answer["content"])


if __name__ == "__main__":
    main()
