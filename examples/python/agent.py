"""A library's desk on the OpenAI Agents SDK. It reads one request from standard input, and knows nothing of Retake."""

import json
import os
import sys
from pathlib import Path

from agents import Agent, Runner, function_tool

LOANS = {
    "Middlemarch": {"due": "2027-03-02", "reserved": False},
    "Moby-Dick": {"due": "2027-03-05", "reserved": True},
}


@function_tool
def get_loan(title: str) -> str:
    """Say when a borrowed book is due, and whether another reader has reserved it."""
    return json.dumps(LOANS[title])


@function_tool
def renew_loan(title: str, weeks: int) -> str:
    """Extend a loan."""
    return f"{title} is renewed for {weeks} weeks."


agent = Agent(
    name="desk",
    model=os.environ.get("DESK_MODEL", "scripted-stand-in"),
    instructions=Path("prompt.md").read_text(encoding="utf-8"),
    tools=[get_loan, renew_loan],
)
print(Runner.run_sync(agent, sys.stdin.read().strip()).final_output)
