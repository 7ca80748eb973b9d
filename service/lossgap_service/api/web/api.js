// Calls of the public API, which wait out a lost connection and ask for a key when one is needed.

import { byId } from "./dom.js";
import { currentKey, replaceKey } from "./key.js";

export const ROOT = new URL("..", import.meta.url);
const PAUSE = 2000;
const MOST_BREAKS = 3;

export class Refusal extends Error {
  constructor({ code, detail }) {
    super(detail);
    this.code = code;
  }
}

/** The reply's JSON. `json` is a body, and the other options are those of `send`. */
export async function call(method, path, { json, ...options } = {}) {
  if (json) {
    options.body = JSON.stringify(json);
    options.headers = { "Content-Type": "application/json", ...options.headers };
  }
  const reply = await checked(method, path, options);
  return reply.status === 204 ? null : parseJson(await reply.text());
}

/** A seed may have more digits than a float, and must be sent back as it came. */
export const parseJson = (text) =>
  JSON.parse(text, (_, value, context) =>
    typeof value === "number" && Math.abs(value) >= 2 ** 53 && JSON.rawJSON
      ? JSON.rawJSON(context.source)
      : value,
  );

export async function checked(method, path, options) {
  const reply = await send(method, path, options);
  if (reply.ok) return reply;
  throw new Refusal(await problemOf(reply));
}

/** For `catch`, where it is no fault that something has gone. */
export function unlessGone(error) {
  if (error.code !== "not_found") throw error;
}

/** The items of a list, through all its pages. */
export async function* itemsOf(path, signal) {
  let next = null;
  do {
    const page = await call("GET", `${path}?limit=100${next ? `&cursor=${next}` : ""}`, { signal });
    yield* page.items;
    next = page.next;
  } while (next);
}

/** Like fetch, but it tries again. The page sends nothing that does harm when it is repeated. */
export async function send(method, path, options = {}) {
  let breaks = 0;
  let hasWaited = false;
  try {
    for (;;) {
      const key = currentKey();
      const reply = await sendOnce(method, new URL(path, ROOT), key, options);
      if (reply?.status === 401) {
        await replaceKey(key);
        continue;
      }
      if (reply && ![502, 503, 504].includes(reply.status)) return reply;
      // If the service answers otherwise, the fault is this request's, and waiting will not help.
      if (!reply && (await isReachable()) && ++breaks === MOST_BREAKS) {
        const detail = "The request keeps breaking off. If its file has changed, choose it again.";
        throw new Refusal({ code: "broken_off", detail });
      }
      const cause = reply ? (await problemOf(reply)).detail : "The service cannot be reached.";
      byId("connection").textContent = `${cause} Trying again…`;
      hasWaited = true;
      await new Promise((resolve) => setTimeout(resolve, PAUSE));
    }
  } finally {
    if (hasWaited) byId("connection").textContent = "";
  }
}

/** Null if the connection broke. Unlike fetch, XMLHttpRequest tells how far an upload is. */
function sendOnce(method, url, key, { body, headers, signal, onProgress }) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = Object.assign(new XMLHttpRequest(), { responseType: "blob" });
    const abort = () => request.abort();
    request.open(method, url);
    if (key && url.origin === ROOT.origin)
      request.setRequestHeader("Authorization", `Bearer ${key}`);
    for (const header of new Headers(headers)) request.setRequestHeader(...header);
    request.upload.onprogress = (event) => onProgress?.(event.loaded / event.total);
    request.onload = () => {
      const { status, response } = request;
      resolve(new Response(status === 204 ? null : response, { status }));
    };
    request.onerror = () => resolve(null);
    request.onabort = () => reject(new DOMException("It was called off.", "AbortError"));
    request.onloadend = () => signal?.removeEventListener("abort", abort);
    signal?.addEventListener("abort", abort);
    request.send(body);
  });
}

const isReachable = () =>
  fetch(new URL("livez", ROOT)).then(
    (reply) => reply.ok,
    () => false,
  );

/** A proxy's refusal is no JSON. */
const problemOf = (reply) =>
  reply.json().catch(() => ({ detail: `The server answered with status ${reply.status}.` }));
