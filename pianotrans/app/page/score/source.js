// A score that Python has engraved, and the requests for its pages.

import { pieceId, requestJson } from "app/api.js";

/**
 * @import { Annotations } from "page/data.js"
 *
 * @typedef {"notation" | "marks" | "progress" | "plain"} View
 * @typedef {[svgId: string, noteId: number, timeSec: number, unit: number]} Anchor
 * @typedef {{label: string, startSec: number, description: string}} MarkedBar
 *
 * @typedef {object} ScoreData A page holds a range of units, which are measures or whole pages.
 * @property {string} key It changes with the score.
 * @property {number} revision
 * @property {number} unitCount
 * @property {Annotations} annotations
 * @property {Anchor[]} anchors The notehead of each played note, in order of time.
 * @property {string} summary
 * @property {string[]} warnings
 * @property {Record<number, number>} [hands] 1 or 2, by note id.
 * @property {Reading} [reading]
 * @property {MarkedBar | null} [worstBar]
 * @property {Record<string, number>} [notePages] The unit of each SVG id.
 * @property {import("app/lesson.js").ProgressData} [progress]
 *
 * @typedef {object} Reading What the score shows, whether it was set or estimated.
 * @property {string} time_signature
 * @property {number | null} tempo
 * @property {string} key
 * @property {number} upbeat_beats
 * @property {number} beatCount
 *
 * @typedef {ScoreData & {loadPage: (start: number, number: number) => Promise<PageData>}} Score
 * @typedef {{svg: string, stop: number}} PageData
 */

const MIN_PAPER_WIDTH = 640; // In a narrower view, the music is reflowed.
const PIXELS_PER_MM = 3.5;

/**
 * Returns the width of a reflowed page in millimetres, or null for the paper's.
 * @param {HTMLElement} container
 */
export function getPageWidth({ offsetWidth }) {
  if (offsetWidth >= MIN_PAPER_WIDTH) return null;
  return Math.max(10 * Math.round(offsetWidth / PIXELS_PER_MM / 10), 80);
}

/**
 * @param {View} view
 * @param {number | null} width
 * @returns {Promise<Score>}
 */
export async function loadScore(view, width) {
  const query = { id: pieceId, view, width };
  const data = await requestJson("GET", "score", query);
  /** @type {Score["loadPage"]} */
  const loadPage = (start, number) =>
    requestJson("GET", "page", { ...query, key: data.key, start, number });
  return { ...data, loadPage };
}
