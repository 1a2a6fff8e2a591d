/**
 * An agent's loop, for tools that the caller brings.
 * @param {string[]} names
 * @param {(name: string, args: Record<string, string>, id: string) => Promise<string>} call
 */
exports.converse = async (names, call) => {
  const tools = names.map((name) => ({ type: "function", function: { name, parameters: { type: "object" } } }));
  /** @type {object[]} */
  const messages = [{ role: "user", content: process.env.RETAKE_INPUT + (process.env.PROMPT ?? "") }];
  for (;;) {
    const body = JSON.stringify({ model: "mock-1", messages, tools });
    const response = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, { method: "POST", body });
    const answer = (await response.json()).choices[0].message;
    if (!answer.tool_calls) return;
    messages.push(answer);
    for (const { id, function: f } of answer.tool_calls) {
      messages.push({ role: "tool", tool_call_id: id, content: await call(f.name, JSON.parse(f.arguments), id) });
    }
  }
};
