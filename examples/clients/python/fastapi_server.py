"""The pydantic-ai agent behind a FastAPI server, with a history for each session."""

import os
from collections import defaultdict

import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel
from pydantic_ai import ModelMessage
from with_pydantic_ai import answer

app = FastAPI()
sessions: defaultdict[str, list[ModelMessage]] = defaultdict(list)


class Turn(BaseModel):
    session: str
    message: str


@app.get("/health")
def health() -> str:
    return "ok"


@app.post("/chat")
async def chat(turn: Turn) -> dict[str, str]:
    return {"reply": await answer(turn.message, sessions[turn.session])}


uvicorn.run(app, host="127.0.0.1", port=int(os.environ["PORT"]))
