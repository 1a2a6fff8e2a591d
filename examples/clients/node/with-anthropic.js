// An agent on the @anthropic-ai/sdk package, whose tool runner runs the loop.
import Anthropic from "@anthropic-ai/sdk";
import { betaZodTool } from "@anthropic-ai/sdk/helpers/beta/zod";
import * as shop from "./shop.js";

const client = new Anthropic();
const tools = Object.entries(shop.tools).map(([name, { description, schema, run }]) =>
  betaZodTool({ name, description, inputSchema: schema, run }),
);

/** @type {Anthropic.Beta.BetaMessageParam[]} */
let messages = [];
for (const turn of shop.turns()) {
  messages.push({ role: "user", content: turn });
  const request = { model: "claude-test", max_tokens: 2048, system: shop.prompt(), messages, tools };
  const runner = client.beta.messages.toolRunner({ ...request, stream: shop.stream });
  const { content } = await runner.runUntilDone();
  console.log(content.map((block) => (block.type === "text" ? block.text : "")).join(""));
  messages = [...runner.params.messages];
}
