// An agent on Vercel's ai package.
import { openai } from "@ai-sdk/openai";
import { generateText, stepCountIs, streamText, tool } from "ai";
import * as shop from "./shop.js";

const tools = Object.fromEntries(
  Object.entries(shop.tools).map(([name, { description, schema, run }]) => [
    name,
    tool({ description, inputSchema: schema, execute: run }),
  ]),
);

/**
 * Answers one turn, and adds it to messages.
 * @param {string} turn
 * @param {import("ai").ModelMessage[]} messages
 */
export async function answer(turn, messages) {
  messages.push({ role: "user", content: turn });
  const request = { model: openai("gpt-test"), system: shop.prompt(), messages, tools, stopWhen: stepCountIs(10) };
  const result = shop.stream ? streamText(request) : await generateText(request);
  messages.push(...(await result.response).messages);
  return result.text;
}

if (import.meta.filename === process.argv[1]) {
  /** @type {import("ai").ModelMessage[]} */
  const messages = [];
  for (const turn of shop.turns()) {
    console.log(await answer(turn, messages));
  }
}
