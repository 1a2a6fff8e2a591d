"""A heating assistant on the openai package: the model picks one tool call, and the tool's result is the reply."""

import json
import sys
from pathlib import Path

from openai import OpenAI
from openai.types.chat import ChatCompletionFunctionToolParam

THERMOSTAT: ChatCompletionFunctionToolParam = {
    "type": "function",
    "function": {
        "name": "set_thermostat",
        "description": "Set the temperature of a room.",
        "parameters": {
            "type": "object",
            "properties": {"room": {"type": "string"}, "degrees": {"type": "integer"}},
            "required": ["room", "degrees"],
        },
    },
}


def set_thermostat(room: str, degrees: int) -> str:
    return f"The {room} is set to {degrees} degrees."


with OpenAI().chat.completions.stream(
    model="smollm2",
    messages=[
        {"role": "system", "content": Path("prompt.md").read_text(encoding="utf-8").strip()},
        {"role": "user", "content": sys.stdin.read().strip()},
    ],
    tools=[THERMOSTAT],
    tool_choice="required",
    parallel_tool_calls=False,
    temperature=0,
    max_tokens=60,
    stream_options={"include_usage": True},
) as stream:
    for call in stream.get_final_completion().choices[0].message.tool_calls or []:
        print(set_thermostat(**json.loads(call.function.arguments)))
