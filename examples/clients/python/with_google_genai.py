"""A chat on the google-genai package, which calls the tools itself."""

import shop
from google import genai
from google.genai.types import GenerateContentConfig

client = genai.Client()
config = GenerateContentConfig(system_instruction=shop.prompt(), tools=[*shop.TOOLS.values()])
chat = client.chats.create(model="gemini-test", config=config)

for turn in shop.turns():
    if shop.STREAM:
        print("".join(chunk.text or "" for chunk in chat.send_message_stream(turn)))
    else:
        print(chat.send_message(turn).text)
