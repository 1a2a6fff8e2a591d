// Keeps a tool from running when Retake replays an agent. Written by "retake init --wrapper javascript".
//
//   const saveOrder = wrap("save_order", async ({ order }) => { ... });
//
// Outside Retake, wrap returns the function itself. While recording, the function runs and its result is kept. In a
// replay it does not run, and the caller gets the recorded result or error.

import { AsyncLocalStorage } from "node:async_hooks";
import { MessageChannel, Worker, receiveMessageOnPort } from "node:worker_threads";

/**
 * @typedef {Record<string, unknown>} Fields
 * @typedef {{ type?: string, message: string, fields?: Fields, thrown?: unknown }} Failure
 * @typedef {{ run?: number, async?: boolean, result?: unknown, error?: Failure }} Reply
 * @typedef {abstract new (...args: never[]) => Error} ErrorClass
 */

/** Set while a wrapped function runs. The wrapped functions that it calls are part of it. */
const inside = new AsyncLocalStorage();

/**
 * Wraps a function, sync or async. name is the tool's name as the model knows it. A recorded error of one of the
 * classes in errors, or of a built-in one, is thrown as that class again.
 *
 * @template {(...args: never[]) => unknown} F
 * @param {string} name
 * @param {F} fn
 * @param {ErrorClass[]} errors
 * @returns {F}
 */
export function wrap(name, fn, errors = []) {
  const gateway = process.env["RETAKE_GATEWAY"];
  if (!gateway) return fn;
  const isAsync = fn.constructor.name === "AsyncFunction";

  /** @type {(run: number, invoke: () => unknown) => unknown} */
  function record(run, invoke) {
    /** @param {Fields} outcome */
    const report = (outcome) => send(`${gateway}/wrapper/return`, { run, ...outcome });
    /** @type {(result: unknown, async: boolean) => unknown} */
    const finish = (result, async) => {
      let outcome;
      try {
        outcome = { result: encode(result, true) };
      } catch (error) {
        outcome = { unrecordable: /** @type {Error} */ (error).message };
      }
      report({ async, ...outcome });
      return result;
    };
    /** @type {(error: unknown, async: boolean) => never} */
    const fail = (error, async) => {
      report({ async, error: describe(error) });
      throw error;
    };
    /** @type {unknown} */
    let result;
    try {
      result = inside.run(true, invoke);
    } catch (error) {
      return fail(error, false);
    }
    if (typeof Object(result).then !== "function") return finish(result, false);
    return inside.run(true, () => Promise.resolve(result)).then(
      (value) => finish(value, true),
      (error) => fail(error, true),
    );
  }

  /** @type {(self: unknown, args: unknown[]) => unknown} */
  function call(self, args) {
    const invoke = () => Reflect.apply(fn, self, args);
    if (inside.getStore()) return invoke();
    const reply = send(`${gateway}/wrapper/call`, { name, arguments: argumentsOf(args) });
    if (reply.run !== undefined) return record(reply.run, invoke);
    const replay = () => {
      if (reply.error) throw revive(reply.error, errors);
      return decode(reply.result);
    };
    return reply.async ? Promise.resolve().then(replay) : replay();
  }

  /** @type {(this: unknown, ...args: unknown[]) => unknown} */
  const wrapped = isAsync
    ? async function (...args) {
        return call(this, args);
      }
    : function (...args) {
        return call(this, args);
      };
  Object.defineProperties(wrapped, { name: { value: fn.name }, length: { value: fn.length } });
  return Object.assign(wrapped, fn);
}

/** @type {(value: unknown) => value is Fields} */
function isPlain(value) {
  return typeof value === "object" && value !== null && [Object.prototype, null].includes(Object.getPrototypeOf(value));
}

/**
 * The fields of a first argument that is an object count by name, and all other data by position.
 * @type {(args: unknown[]) => Fields}
 */
function argumentsOf(args) {
  const contextKeys = ["toolCallId", "toolCall", "configurable", "abortSignal", "signal", "usage"];
  /** @type {Fields} */
  const named = {};
  args.forEach((arg, i) => {
    const isObject = typeof arg === "object" && arg !== null;
    if (i > 0 && isObject && contextKeys.some((key) => key in arg)) return; // what a framework passes to a tool
    Object.assign(named, i === 0 && isPlain(arg) ? encode(arg, false) : { [`$${i + 1}`]: encode(arg, false) });
  });
  return named;
}

/**
 * Returns value as JSON. If typed, decode can make the value again, or this throws.
 * @type {(value: unknown, typed: boolean) => unknown}
 */
function encode(value, typed) {
  /** @type {(kind: string, content: unknown) => unknown} */
  const tag = (kind, content) => (typed ? { $type: kind, value: content } : content);
  /** @param {Iterable<unknown>} items */
  const each = (items) => Array.from(items, (item) => encode(item, typed));
  if (value === null || typeof value === "string" || typeof value === "boolean" || Number.isFinite(value)) return value;
  if (value === undefined) return tag("undefined", undefined);
  if (typeof value === "number" || typeof value === "bigint") return tag(typeof value, String(value));
  if (value instanceof Date) return tag("Date", value.toJSON());
  if (value instanceof Uint8Array) return tag("Buffer", Buffer.from(value).toString("base64"));
  if (value instanceof Map) return tag("Map", each(value));
  if (value instanceof Set) return tag("Set", each(value));
  if (Array.isArray(value)) return each(value);
  if (isPlain(value) && !("$type" in value)) {
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, encode(item, typed)]));
  }
  if (isPlain(value)) return tag("Object", each(Object.entries(value)));
  const object = /** @type {Fields} */ (value);
  if (typeof object["toJSON"] === "function") return encode(object["toJSON"](), typed);
  if (typed) throw new TypeError(`a ${object.constructor.name} is no plain data`);
  return undefined; // a handle, such as a connection
}

/** @type {(value: unknown) => unknown} */
function decode(value) {
  if (Array.isArray(value)) return value.map(decode);
  if (!isPlain(value)) return value;
  if (!("$type" in value)) return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, decode(item)]));
  const content = /** @type {string & [string, unknown][]} */ (decode(value["value"]));
  /** @type {Record<string, () => unknown>} */
  const makers = {
    undefined: () => undefined,
    number: () => Number(content),
    bigint: () => BigInt(content),
    Date: () => new Date(content ?? NaN),
    Buffer: () => Buffer.from(content, "base64"),
    Map: () => new Map(content),
    Set: () => new Set(content),
    Object: () => Object.fromEntries(content),
  };
  const make = makers[String(value["$type"])];
  return make ? make() : value;
}

/** @type {(error: unknown) => Failure} */
function describe(error) {
  if (!(error instanceof Error)) return { message: String(error), thrown: encode(error, false) };
  const fields = /** @type {Fields} */ (encode({ ...error, name: error.name }, false));
  return { type: error.constructor.name, message: error.message, fields };
}

/**
 * Makes a recorded error again, without running its constructor.
 * @type {(failure: Failure, errors: ErrorClass[]) => unknown}
 */
function revive(failure, errors) {
  if ("thrown" in failure) return failure.thrown;
  const builtIn = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];
  const kind = [...errors, ...builtIn].find((known) => known.name === failure.type) ?? Error;
  const error = Object.setPrototypeOf(new Error(failure.message), kind.prototype);
  for (const [key, value] of Object.entries(failure.fields ?? {})) {
    if (key === "name" && error.name === value) continue;
    Object.defineProperty(error, key, { value, enumerable: true, writable: true, configurable: true });
  }
  return error;
}

// A sync function cannot wait for a request, so a thread makes it while this one sleeps on a flag.
const courierSource = `
  Promise.all([import("node:http"), import("node:worker_threads")]).then(([http, { workerData: { port, flag } }]) => {
    const done = (message) => (port.postMessage(message), Atomics.store(flag, 0, 1), Atomics.notify(flag, 0));
    port.on("message", ({ url, body }) => {
      new Promise((resolve, reject) => http.request(url, { method: "POST", agent: false }, resolve).on("error", reject).end(body))
        .then(async (response) => ({ status: response.statusCode, reply: JSON.parse(Buffer.concat(await response.toArray())) }))
        .then(done, (error) => done({ failure: error.message }));
    });
  });`;
/** @type {{ port: import("node:worker_threads").MessagePort, flag: Int32Array } | undefined} */
let courier;

/** @type {(url: string, body: Fields) => Reply} */
function send(url, body) {
  if (!courier) {
    const { port1, port2 } = new MessageChannel();
    courier = { port: port1, flag: new Int32Array(new SharedArrayBuffer(4)) };
    const workerData = { port: port2, flag: courier.flag };
    new Worker(courierSource, { eval: true, env: {}, execArgv: [], workerData, transferList: [port2] }).unref();
  }
  const { port, flag } = courier;
  Atomics.store(flag, 0, 0);
  port.postMessage({ url, body: JSON.stringify(body) });
  let answer;
  while (!(answer = receiveMessageOnPort(port)?.message)) {
    if (Atomics.wait(flag, 0, 0, 60_000) === "timed-out") {
      courier = undefined; // its late answer must not be taken for the next call's
      throw new Error("Retake's gateway does not answer");
    }
    Atomics.store(flag, 0, 0);
  }
  if (answer.failure) throw new Error(`Retake's gateway does not answer: ${answer.failure}`);
  if (answer.status !== 200) throw new Error(answer.reply.error.message);
  return answer.reply;
}
