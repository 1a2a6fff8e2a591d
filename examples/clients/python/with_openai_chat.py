"""A tool loop on the openai package's Chat Completions."""

import json
from typing import cast

import shop
from openai import OpenAI
from openai.types.chat import ChatCompletionFunctionToolParam, ChatCompletionMessage, ChatCompletionMessageParam

client = OpenAI()
tools: list[ChatCompletionFunctionToolParam] = [
    {"type": "function", "function": {"name": name, "parameters": shop.schema(name)}} for name in shop.TOOLS
]
messages: list[ChatCompletionMessageParam] = [{"role": "system", "content": shop.prompt()}]


def ask() -> ChatCompletionMessage:
    if shop.STREAM:
        with client.chat.completions.stream(model="gpt-test", messages=messages, tools=tools) as stream:
            return stream.get_final_completion().choices[0].message
    return client.chat.completions.create(model="gpt-test", messages=messages, tools=tools).choices[0].message


for turn in shop.turns():
    messages.append({"role": "user", "content": turn})
    while True:
        message = ask()
        messages.append(cast(ChatCompletionMessageParam, message))
        if not message.tool_calls:
            print(message.content)
            break
        for call in message.tool_calls:
            if call.type == "function":
                result = shop.TOOLS[call.function.name](**json.loads(call.function.arguments))
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
