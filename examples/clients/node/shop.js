// What every Node agent in the matrix shares: the tools, the prompt and the user's turns.
import { readFileSync } from "node:fs";
import { z } from "zod";

export const stream = process.argv.includes("--stream");

export const prompt = (name = "prompt.md") => readFileSync(name, "utf8");

export const turns = () => readFileSync(0, "utf8").split("\n").filter(Boolean);

/**
 * @template {z.ZodObject} Schema
 * @param {string} description
 * @param {Schema} schema
 * @param {(input: z.infer<Schema>) => string} run
 */
function tool(description, schema, run) {
  return { description, schema, run: (/** @type {unknown} */ input) => run(schema.parse(input)) };
}

/** @type {Record<string, {description: string, schema: z.ZodObject, run: (input: unknown) => string}>} */
export const tools = {
  get_order: tool(
    "Look up an order.",
    z.object({ order: z.string() }),
    ({ order }) => `Order ${order}: a kettle from Tromsø, 40 EUR, arrived broken.`,
  ),
  get_stock: tool(
    "Count the items in the warehouse.",
    z.object({ item: z.string() }),
    ({ item }) => `${item}: ${readFileSync("stock.txt", "utf8")}`,
  ),
  refund: tool(
    "Pay money back for an order.",
    z.object({ order: z.string(), euros: z.number() }),
    ({ order, euros }) => `Refunded ${euros} EUR for order ${order}.`,
  ),
};
