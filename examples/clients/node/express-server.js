// The Vercel ai agent behind an Express server, with a history for each session.
import express from "express";
import { z } from "zod";
import { answer } from "./with-vercel-ai.js";

const Turn = z.object({ session: z.string(), message: z.string() });

/** @type {Map<string, import("ai").ModelMessage[]>} */
const sessions = new Map();

express()
  .use(express.json())
  .get("/health", (_, response) => response.send("ok"))
  .post("/chat", async (request, response) => {
    const { session, message } = Turn.parse(request.body);
    const messages = sessions.get(session) ?? [];
    sessions.set(session, messages);
    response.json({ reply: await answer(message, messages) });
  })
  .listen(Number(process.env.PORT), "127.0.0.1");
