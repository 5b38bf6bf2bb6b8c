// Calls the server. Paths are relative, so the page also works under a proxy's prefix.

/** @import { MissingModule, Module, Receipt } from "./types.js" */
import { askForToken, token } from "./token.js";

/** The server's refusal, in its own words. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} body
   */
  constructor(status, body) {
    let detail;
    try {
      detail = JSON.parse(body).detail;
    } catch {
      // A proxy answered, in HTML.
    }
    super(detail ?? `the server, or a proxy in front of it, answered ${status}`);
    this.status = status;
  }
}

/** @typedef {{body?: Blob, progress?: (share: number) => void}} Options */

/**
 * Uses XMLHttpRequest, since fetch tells nothing of an upload's progress.
 * @param {string} path
 * @param {Options} options
 * @returns {Promise<XMLHttpRequest>}
 */
function exchange(path, { body, progress }) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(body ? "POST" : "GET", path);
    if (token()) request.setRequestHeader("Authorization", `Bearer ${token()}`);
    if (progress) request.upload.onprogress = (event) => progress(event.loaded / event.total);
    request.onload = () => resolve(request);
    request.onerror = () => reject(new Error("the connection failed: the server is down, or this is more than it or its proxy takes"));
    request.send(body);
  });
}

/**
 * Repeats a call for as long as it wants a better token and the user has another.
 * @param {string} path
 * @param {Options} options
 */
async function withToken(path, options) {
  for (;;) {
    const reply = await exchange(path, options);
    const [, needed] = (reply.status === 401 || reply.status === 403) && /needs the (\w+) token/.exec(reply.responseText) || [];
    if (!needed) return reply;
    if (!(await askForToken(token() ? `That token is not enough. Enter the server’s ${needed} token.` : `Enter the server’s ${needed} token.`))) {
      throw new Refusal(reply.status, reply.responseText);
    }
  }
}

const largeBody = 256 << 10;

/**
 * @param {string} path
 * @param {Options} options
 */
async function call(path, options = {}) {
  // Browsers report a refusal that comes while they are still sending as a broken connection. So ask with no body first.
  if (options.body && options.body.size > largeBody) {
    const trial = await withToken(path, { body: new Blob() });
    if (trial.status === 403) throw new Refusal(trial.status, trial.responseText);
  }
  const reply = await withToken(path, options);
  if (reply.status !== 200) throw new Refusal(reply.status, reply.responseText);
  return reply.responseText;
}

/**
 * @param {Blob} body a report
 * @param {Map<string, string>} ids the debug ids that the user chose, by module name
 * @param {string} format json, text or crash
 */
export function symbolicate(body, ids, format) {
  const query = new URLSearchParams({ format });
  for (const [name, id] of ids) query.append("module", `${name}=${id}`);
  return call(`v1/symbolicate/report?${query}`, { body });
}

/**
 * @param {File} body
 * @param {(share: number) => void} progress
 * @returns {Promise<Receipt>}
 */
export async function upload(body, progress) {
  return JSON.parse(await call(`v1/modules?${new URLSearchParams({ name: body.name })}`, { body, progress }));
}

/**
 * @param {{name?: string, cursor?: string}} query
 * @returns {Promise<{modules: Module[], next_cursor?: string}>}
 */
export async function listModules(query) {
  return JSON.parse(await call(`v1/modules?${new URLSearchParams(query)}`));
}

/**
 * @param {string} id
 * @param {boolean} coverage whether to measure it, which indexes the module
 * @returns {Promise<Module>}
 */
export async function showModule(id, coverage) {
  return JSON.parse(await call(`v1/modules/${encodeURIComponent(id)}?coverage=${coverage}`));
}

/**
 * @param {boolean} system
 * @returns {Promise<MissingModule[]>}
 */
export async function listMissing(system) {
  return JSON.parse(await call(`v1/missing-modules?system=${system}`)).modules;
}
