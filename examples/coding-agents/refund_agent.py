"""A LangGraph agent whose checkpoints and refunds are in PostgreSQL, with a counter in Redis and a ledger in SQLite."""

import sqlite3
import sys
import uuid
from pathlib import Path

import psycopg  # type: ignore[import-not-found]
import redis  # type: ignore[import-not-found]
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.postgres import PostgresSaver  # type: ignore[import-not-found]
from langgraph.prebuilt import create_react_agent

DATABASE = "postgresql://shop@localhost:5432/postgres"
CENTS_IN_A_DOLLAR = 100


def get_refunds(order: int) -> str:
    """Counts the refunds that an order has had."""
    with psycopg.connect(DATABASE) as db:
        return str(db.execute("select count(*) from refunds where order_id = %s", [order]).fetchone()[0])


def refund(order: int, dollars: int) -> str:
    """Refunds an order."""
    with psycopg.connect(DATABASE) as db:
        db.execute("insert into refunds values (%s, %s)", [order, dollars * CENTS_IN_A_DOLLAR])
    redis.Redis().incr("refunds")
    with sqlite3.connect("ledger.db") as ledger:
        ledger.execute("insert into entries values (?, 'refund')", [order])
    return "refunded"


def main() -> None:
    with PostgresSaver.from_conn_string(DATABASE) as checkpointer:
        checkpointer.setup()
        model = ChatOpenAI(model="gpt-4o")
        prompt = Path("prompt.md").read_text()
        agent = create_react_agent(model, [get_refunds, refund], prompt=prompt, checkpointer=checkpointer)
        thread = str(uuid.uuid4())
        for turn in sys.stdin:  # the checkpointer carries the history from one turn to the next
            state = agent.invoke({"messages": [("user", turn.strip())]}, {"configurable": {"thread_id": thread}})
            print(state["messages"][-1].content)


if __name__ == "__main__":
    main()
