// A route for the AI SDK's useChat: the page holds the messages, and a refund may need the user's approval.
import { openai } from "@ai-sdk/openai";
import { convertToModelMessages, stepCountIs, streamText, tool, validateUIMessages } from "ai";
import express from "express";
import * as shop from "./shop.js";

const guarded = shop.prompt("approvals.txt").split(/\s+/);

const tools = Object.fromEntries(
  Object.entries(shop.tools).map(([name, { description, schema, run }]) => [
    name,
    tool({ description, inputSchema: schema, execute: run, needsApproval: guarded.includes(name) }),
  ]),
);

express()
  .use(express.json())
  .post("/api/chat", async (request, response) => {
    const messages = await convertToModelMessages(await validateUIMessages({ messages: request.body.messages }));
    const model = openai("gpt-test");
    const result = streamText({ model, system: shop.prompt(), messages, tools, stopWhen: stepCountIs(10) });
    result.pipeUIMessageStreamToResponse(response);
  })
  .listen(Number(process.env.PORT), "127.0.0.1");
