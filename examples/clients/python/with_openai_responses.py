"""A tool loop on the openai package's Responses, which leaves the history with the provider."""

import json

import shop
from openai import OpenAI, omit
from openai.types.responses import FunctionToolParam, Response, ResponseInputParam

client = OpenAI()
tools: list[FunctionToolParam] = [
    {"type": "function", "name": name, "parameters": shop.schema(name), "strict": True} for name in shop.TOOLS
]


def ask(items: ResponseInputParam, previous: Response | None) -> Response:
    after = previous.id if previous else omit
    if shop.STREAM:
        with client.responses.stream(
            model="gpt-test", instructions=shop.prompt(), input=items, tools=tools, previous_response_id=after
        ) as stream:
            return stream.get_final_response()
    return client.responses.create(
        model="gpt-test", instructions=shop.prompt(), input=items, tools=tools, previous_response_id=after
    )


response: Response | None = None
for turn in shop.turns():
    response = ask([{"role": "user", "content": turn}], response)
    while calls := [item for item in response.output if item.type == "function_call"]:
        results: ResponseInputParam = [
            {
                "type": "function_call_output",
                "call_id": c.call_id,
                "output": shop.TOOLS[c.name](**json.loads(c.arguments)),
            }
            for c in calls
        ]
        response = ask(results, response)
    print(response.output_text)
