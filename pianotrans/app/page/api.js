// Requests to the app's server.

import { showNotice } from "page/notices.js";

/** @typedef {Record<string, string | number | null | undefined>} Query Empty values are omitted. */

const URL_LIFETIME_MS = 60_000;
export const OFFLINE_MESSAGE =
  "pianotrans has stopped. Start it again, and use the tab that it opens.";

export const pageQuery = new URLSearchParams(location.search);
/** The piece that this page shows. */
export const pieceId = pageQuery.get("id");

export class RequestError extends Error {
  /**
   * @param {string} message
   * @param {number} status 0 if the server did not answer.
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * @param {string} path
 * @param {Query} query
 */
export function makeUrl(path, query) {
  const entries = Object.entries(query).flatMap(([name, value]) =>
    value === null || value === undefined ? [] : [[name, `${value}`]],
  );
  return `${path}?${new URLSearchParams(entries)}`;
}

/**
 * Returns the response, or throws a RequestError with the server's message.
 * @param {string} method
 * @param {string} name
 * @param {Query} [query]
 * @param {object} [body]
 */
export async function sendRequest(method, name, query = {}, body = undefined) {
  const content = body instanceof FormData ? body : JSON.stringify(body);
  const response = await fetch(makeUrl(`api/${name}`, query), { method, body: content }).catch(
    () => null,
  );
  // A restarted server has another token.
  if (!response || response.status === 403) throw new RequestError(OFFLINE_MESSAGE, 0);
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: response.statusText }));
  throw new RequestError(error, response.status);
}

/**
 * @param {Parameters<typeof sendRequest>} parameters
 * @returns {Promise<any>}
 */
export async function requestJson(...parameters) {
  return (await sendRequest(...parameters)).json();
}

/** @param {unknown} error */
export function getErrorMessage(error) {
  if (error instanceof RequestError) return error.message;
  throw error;
}

/** @param {unknown} error */
export function showError(error) {
  showNotice(getErrorMessage(error));
}

/**
 * @param {Query & {format: string}} query
 * @param {string} stem
 */
export async function downloadExport(query, stem) {
  const link = document.createElement("a");
  link.download = `${stem}.${query.format}`;
  showNotice(`Making ${link.download}…`);
  const response = await sendRequest("GET", "export", query);
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), URL_LIFETIME_MS);
  const [warning] = JSON.parse(response.headers.get("Pianotrans-Warnings") ?? "[]");
  showNotice(warning ?? `Look for ${link.download} in your downloads`);
}

/**
 * Returns a function that runs `task`. Calls during a run cause one more run after it.
 * @param {() => Promise<void>} task
 */
export function serializeTask(task) {
  /** @type {Promise<void> | null} */
  let running = null;
  let isRequested = false;
  const runWhileRequested = async () => {
    try {
      while (isRequested) {
        isRequested = false;
        await task();
      }
    } finally {
      running = null;
    }
  };
  return () => {
    isRequested = true;
    running ??= runWhileRequested();
    return running;
  };
}
