// An agent on the @openai/agents package.
import { Agent, run, tool, user } from "@openai/agents";
import * as shop from "./shop.js";

const agent = new Agent({
  name: "support",
  model: "gpt-test",
  instructions: shop.prompt(),
  tools: Object.entries(shop.tools).map(([name, { description, schema, run: execute }]) =>
    tool({ name, description, parameters: schema, execute }),
  ),
});

/** @param {import("@openai/agents").AgentInputItem[]} input */
async function ask(input) {
  if (!shop.stream) {
    return run(agent, input);
  }
  const result = await run(agent, input, { stream: true });
  await result.completed;
  return result;
}

/** @type {import("@openai/agents").AgentInputItem[]} */
let history = [];
for (const turn of shop.turns()) {
  const result = await ask([...history, user(turn)]);
  console.log(result.finalOutput);
  history = result.history;
}
