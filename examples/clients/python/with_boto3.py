"""A tool loop on boto3, through Bedrock's Converse API."""

import json
from typing import Any

import boto3  # type: ignore[import-untyped]
import shop

client = boto3.client("bedrock-runtime")
tools = [{"toolSpec": {"name": name, "inputSchema": {"json": shop.schema(name)}}} for name in shop.TOOLS]
messages: list[dict[str, Any]] = []


def assemble(events: Any) -> list[dict[str, Any]]:
    """Joins a stream's deltas into the blocks of a message."""
    blocks: dict[int, dict[str, Any]] = {}
    for event in events:
        if start := event.get("contentBlockStart"):
            blocks[start["contentBlockIndex"]] = {"toolUse": start["start"]["toolUse"] | {"input": ""}}
        elif piece := event.get("contentBlockDelta"):
            block = blocks.setdefault(piece["contentBlockIndex"], {})
            delta = piece["delta"]
            if "reasoningContent" in delta:
                block = block.setdefault("reasoningContent", {"reasoningText": {}})["reasoningText"]
                delta = delta["reasoningContent"]
            elif "toolUse" in delta:
                block = block["toolUse"]
                delta = delta["toolUse"]
            for field, text in delta.items():
                block[field] = block.get(field, "") + text
    for block in blocks.values():
        if call := block.get("toolUse"):
            call["input"] = json.loads(call["input"] or "{}")
    return list(blocks.values())


def ask() -> Any:
    request = {
        "modelId": "eu.anthropic.claude-test-v1:0",
        "system": [{"text": shop.prompt()}],
        "messages": messages,
        "toolConfig": {"tools": tools},
    }
    if shop.STREAM:
        return assemble(client.converse_stream(**request)["stream"])
    return client.converse(**request)["output"]["message"]["content"]


def result(call: dict[str, Any]) -> dict[str, Any]:
    text = shop.TOOLS[call["name"]](**call["input"])
    return {"toolResult": {"toolUseId": call["toolUseId"], "content": [{"text": text}]}}


for turn in shop.turns():
    said: list[dict[str, Any]] = [{"text": turn}]
    while said:
        messages.append({"role": "user", "content": said})
        content = ask()
        messages.append({"role": "assistant", "content": content})
        said = [result(block["toolUse"]) for block in content if "toolUse" in block]
    print(*(block["text"] for block in content if "text" in block))
