// The page's content, from the server. It replaces `page/host/content.js`.

import { getErrorMessage, makeUrl, pieceId, requestJson, sendRequest } from "app/api.js";
import { getElement, setText } from "page/dom.js";

/**
 * @import { PageData, PerformanceData } from "page/data.js"
 * @import { History } from "page/editing/history.js"
 *
 * @typedef {{title: string, revision: number, history: History}} StoredState
 * @typedef {PerformanceData & {state: StoredState, hasScore: boolean, warnings: string[]}} Piece
 */

const NAMES = ["C", "C♯", "D", "E♭", "E", "F", "F♯", "G", "A♭", "A", "B♭", "B"];

/** @type {Piece} */
export const piece = await requestJson("GET", "piece", { id: pieceId }).catch((error) => {
  setText(getElement("warning"), getErrorMessage(error));
  return new Promise(() => {}); // No other module can start.
});

/**
 * The annotations are empty until the score arrives.
 * @returns {Promise<PageData>}
 */
export async function loadData() {
  const names = Array.from({ length: 128 }, (_, x) => `${NAMES[x % 12]}${Math.floor(x / 12) - 1}`);
  const keys = [{ startSec: 0, names, scale: [] }];
  const lists = { names: {}, locations: {}, bars: [], beatsSec: [], mistakes: [] };
  return { ...piece, ...lists, keys, mistakeSummary: null };
}

export function getAudioUrl() {
  return makeUrl("api/audio", { id: pieceId });
}

/** Returns the zlib stream of the activations, which is empty if there are none. */
export function loadActivations() {
  const request = sendRequest("GET", "activations", { id: pieceId });
  return request.then((response) => response.blob()).catch(() => new Blob());
}
