"""The openai-agents agent in a terminal loop, which fails on the end of its input as it asks for another turn."""

from agents import Runner, SQLiteSession
from with_openai_agents import support

session = SQLiteSession("terminal")

while True:
    print(Runner.run_sync(support, input("> "), session=session).final_output)
