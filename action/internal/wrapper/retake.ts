// Keeps a tool from running when Retake replays an agent. Written by "retake init --wrapper typescript".
//
//   const saveOrder = wrap("save_order", async ({ order }) => { ... });
//
// Outside Retake, wrap returns the function itself. While recording, the function runs and its result is kept. In a
// replay it does not run, and the caller gets the recorded result or error.

import { AsyncLocalStorage } from "node:async_hooks";
import { MessageChannel, Worker, receiveMessageOnPort, type MessagePort } from "node:worker_threads";

type Fields = Record<string, unknown>;
type Failure = { type?: string; message: string; fields?: Fields; thrown?: unknown };
type Reply = { run?: number; async?: boolean; result?: unknown; error?: Failure };
type ErrorClass = abstract new (...args: never[]) => Error;

/** Set while a wrapped function runs. The wrapped functions that it calls are part of it. */
const inside = new AsyncLocalStorage<boolean>();

/**
 * Wraps a function, sync or async. name is the tool's name as the model knows it. A recorded error of one of the
 * classes in errors, or of a built-in one, is thrown as that class again.
 */
export function wrap<F extends (...args: never[]) => unknown>(name: string, fn: F, errors: ErrorClass[] = []): F {
  const gateway = process.env["RETAKE_GATEWAY"];
  if (!gateway) return fn;
  const isAsync = fn.constructor.name === "AsyncFunction";

  function record(run: number, invoke: () => unknown): unknown {
    const report = (outcome: Fields) => send(`${gateway}/wrapper/return`, { run, ...outcome });
    const finish = (result: unknown, async: boolean) => {
      let outcome;
      try {
        outcome = { result: encode(result, true) };
      } catch (error) {
        outcome = { unrecordable: (error as Error).message };
      }
      report({ async, ...outcome });
      return result;
    };
    const fail = (error: unknown, async: boolean) => {
      report({ async, error: describe(error) });
      throw error;
    };
    let result;
    try {
      result = inside.run(true, invoke);
    } catch (error) {
      return fail(error, false);
    }
    if (typeof (result as Fields | undefined)?.["then"] !== "function") return finish(result, false);
    return inside.run(true, () => Promise.resolve(result)).then(
      (value) => finish(value, true),
      (error) => fail(error, true),
    );
  }

  function call(self: unknown, args: unknown[]): unknown {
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

  const wrapped = isAsync
    ? async function (this: unknown, ...args: unknown[]) {
        return call(this, args);
      }
    : function (this: unknown, ...args: unknown[]) {
        return call(this, args);
      };
  Object.defineProperties(wrapped, { name: { value: fn.name }, length: { value: fn.length } });
  return Object.assign(wrapped, fn);
}

function isPlain(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && [Object.prototype, null].includes(Object.getPrototypeOf(value));
}

/** The fields of a first argument that is an object count by name, and all other data by position. */
function argumentsOf(args: unknown[]): Fields {
  const contextKeys = ["toolCallId", "toolCall", "configurable", "abortSignal", "signal", "usage"];
  const named: Fields = {};
  args.forEach((arg, i) => {
    const isObject = typeof arg === "object" && arg !== null;
    if (i > 0 && isObject && contextKeys.some((key) => key in arg)) return; // what a framework passes to a tool
    Object.assign(named, i === 0 && isPlain(arg) ? encode(arg, false) : { [`$${i + 1}`]: encode(arg, false) });
  });
  return named;
}

/** Returns value as JSON. If typed, decode can make the value again, or this throws. */
function encode(value: unknown, typed: boolean): unknown {
  const tag = (kind: string, content: unknown) => (typed ? { $type: kind, value: content } : content);
  const each = (items: Iterable<unknown>) => Array.from(items, (item) => encode(item, typed));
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
  const object = value as Fields;
  if (typeof object["toJSON"] === "function") return encode(object["toJSON"](), typed);
  if (typed) throw new TypeError(`a ${object.constructor.name} is no plain data`);
  return undefined; // a handle, such as a connection
}

function decode(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(decode);
  if (!isPlain(value)) return value;
  if (!("$type" in value)) return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, decode(item)]));
  const content = decode(value["value"]) as string & [string, unknown][];
  const makers: Record<string, () => unknown> = {
    undefined: () => undefined,
    number: () => Number(content),
    bigint: () => BigInt(content),
    Date: () => new Date(content ?? NaN),
    Buffer: () => Buffer.from(content, "base64"),
    Map: () => new Map<string, unknown>(content),
    Set: () => new Set<unknown>(content),
    Object: () => Object.fromEntries(content),
  };
  const make = makers[String(value["$type"])];
  return make ? make() : value;
}

function describe(error: unknown): Failure {
  if (!(error instanceof Error)) return { message: String(error), thrown: encode(error, false) };
  const fields = encode({ ...error, name: error.name }, false) as Fields;
  return { type: error.constructor.name, message: error.message, fields };
}

/** Makes a recorded error again, without running its constructor. */
function revive(failure: Failure, errors: ErrorClass[]): unknown {
  if ("thrown" in failure) return failure.thrown;
  const builtIn: ErrorClass[] = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];
  const kind = [...errors, ...builtIn].find((known) => known.name === failure.type) ?? Error;
  const error: Error = Object.setPrototypeOf(new Error(failure.message), kind.prototype);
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
let courier: { port: MessagePort; flag: Int32Array } | undefined;

function send(url: string, body: Fields): Reply {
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
