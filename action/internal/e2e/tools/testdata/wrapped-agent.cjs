// An agent whose tools are wrapped, by the file that its argument names. Each leaves the file "started" if it runs.

const assert = require("node:assert");
const { once } = require("node:events");
const { writeFileSync } = require("node:fs");
const { connect } = require("node:net");
const { inspect } = require("node:util");
const { converse } = require("./loop.cjs");

class SoldOut extends Error {
  left = 0;
}

/** @param {{ wrap: <F>(name: string, fn: F, errors?: unknown[]) => F }} wrapper */
async function main({ wrap }) {
  const audit = wrap("audit", () => writeFileSync("started", ""));
  /** @type {(args: { sku: string }, options?: object) => Promise<object>} */
  const save = wrap("save", async function save({ sku }) {
    await null;
    audit();
    const [host, port] = String(process.env.DATABASE).split(":");
    await once(connect(Number(port), host).resume().end("\0\x01"), "close");
    await fetch("http://shop.test/orders", { method: "POST", body: "{}" });
    return { sku, id: 7300000000000000001n, rest: [new Map([[1, Buffer.from("é")]]), undefined, NaN, { $type: "x" }] };
  });
  /** @type {(args: Record<string, string>) => Promise<never>} */
  const refund = wrap("refund", ({ sku }) => (audit(), Promise.reject(new SoldOut(`${sku}: sold out`))), [SoldOut]);
  const getTime = wrap("get_time", () => new Date());
  const getCursor = wrap("get_cursor", () => [1].values());

  assert.deepEqual([save.name, save.length, save.constructor.name], ["save", 1, "AsyncFunction"]);
  if (!process.env.OPENAI_BASE_URL) return audit();
  await converse(["save", "refund", "get_time"], async (name, args) => {
    if (name === "get_time") return getTime().toISOString();
    if (name === "get_cursor") return String(getCursor());
    if (name === "refund") return refund(args).catch((error) => `caught ${error} ${error instanceof SoldOut} ${error.left}`);
    return `saved ${inspect(await save({ sku: process.env.SKU ?? args.sku }, { toolCallId: Math.random() }), { depth: 9 })}`;
  });
}

import(process.argv[2]).then(main);
