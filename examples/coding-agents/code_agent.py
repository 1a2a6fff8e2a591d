"""The CodeAgent of smolagents. Its tools run inside code that the model writes, so no tool call is on the wire."""

import sys
from pathlib import Path

from smolagents import CodeAgent, OpenAIModel, Tool, tool  # type: ignore[import-not-found]


def read_file(path: str) -> str:
    """Returns the text of a file, or the names in a folder.

    Args:
        path: Where it is.
    """
    target = Path(path)
    return " ".join(sorted(entry.name for entry in target.iterdir())) if target.is_dir() else target.read_text()


def write_file(path: str, text: str) -> str:
    """Replaces the text of a file.

    Args:
        path: Where it is.
        text: What it is to hold.
    """
    Path(path).write_text(text)
    return "written"


def delete_file(path: str) -> str:
    """Deletes a file.

    Args:
        path: Where it is.
    """
    Path(path).unlink()
    return "deleted"


def main() -> None:
    tools: list[Tool] = [tool(function) for function in (read_file, write_file, delete_file)]
    instructions = Path("AGENTS.md").read_text()
    agent = CodeAgent(tools=tools, model=OpenAIModel("gpt-5"), instructions=instructions, verbosity_level=0)
    print(agent.run(sys.stdin.read().strip()))


if __name__ == "__main__":
    main()
