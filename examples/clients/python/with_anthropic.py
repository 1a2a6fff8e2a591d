"""A tool loop on the anthropic package, which hands signed thinking blocks back."""

import os

import shop
from anthropic import Anthropic, AnthropicBedrock, AnthropicVertex
from anthropic.types import Message, MessageParam, ToolParam, ToolResultBlockParam


def connect() -> Anthropic | AnthropicBedrock | AnthropicVertex:
    match os.environ.get("SHOP_CLOUD"):
        case "bedrock":
            return AnthropicBedrock()
        case "vertex":
            return AnthropicVertex()
    return Anthropic()


client = connect()
tools: list[ToolParam] = [{"name": name, "input_schema": shop.schema(name)} for name in shop.TOOLS]
messages: list[MessageParam] = []


def ask() -> Message:
    if shop.STREAM:
        with client.messages.stream(
            model="claude-test", max_tokens=2048, system=shop.prompt(), messages=messages, tools=tools
        ) as stream:
            return stream.get_final_message()
    return client.messages.create(
        model="claude-test", max_tokens=2048, system=shop.prompt(), messages=messages, tools=tools
    )


for turn in shop.turns():
    messages.append({"role": "user", "content": turn})
    while True:
        message = ask()
        messages.append({"role": "assistant", "content": message.content})
        results: list[ToolResultBlockParam] = [
            {"type": "tool_result", "tool_use_id": block.id, "content": shop.TOOLS[block.name](**block.input)}
            for block in message.content
            if block.type == "tool_use"
        ]
        if not results:
            print(*(block.text for block in message.content if block.type == "text"))
            break
        messages.append({"role": "user", "content": results})
