// An agent on the openai package, whose runTools runs the loop over Chat Completions.
import OpenAI from "openai";
import { zodFunction } from "openai/helpers/zod";
import * as shop from "./shop.js";

const client = new OpenAI();
const tools = Object.entries(shop.tools).map(([name, { description, schema, run }]) =>
  zodFunction({ name, description, parameters: schema, function: run }),
);

/** @type {OpenAI.ChatCompletionMessageParam[]} */
let messages = [{ role: "system", content: shop.prompt() }];
for (const turn of shop.turns()) {
  messages.push({ role: "user", content: turn });
  const request = { model: "gpt-test", messages, tools };
  const runner = shop.stream
    ? client.chat.completions.runTools({ ...request, stream: true })
    : client.chat.completions.runTools(request);
  console.log(await runner.finalContent());
  messages = runner.messages;
}
