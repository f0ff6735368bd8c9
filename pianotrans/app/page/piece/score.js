// The score of the stored edits, and the link between its noteheads and the played notes.

import { getErrorMessage, pageQuery, serializeTask } from "app/api.js";
import { ScorePages } from "app/score/pages.js";
import { loadScore } from "app/score/source.js";
import { getElement, setText } from "page/dom.js";
import { editor } from "page/editing/editor.js";
import { addRenderer, requestFrame } from "page/frames.js";
import { setAnnotations } from "page/labels.js";
import { bisect } from "page/numbers.js";

/** @import { Head } from "app/score/geometry.js" */
/** @import { Anchor } from "app/score/source.js" */

const CHORD_SPREAD_SEC = 0.07;
const MAX_ORNAMENT_LENGTH = 60;

export const view = pageQuery.get("view") === "marks" ? "marks" : "notation";
export const storage = /** @type {import("app/host/storage.js").HistoryStorage} */ (
  /** @type {unknown} */ (editor.storage)
);
export const pages = new ScorePages(getElement("score"));

/** Each page is linked through the score that it shows, which may be an earlier one. */
export const links = {
  /** @type {Map<Head, Anchor[]>} A repeated note has several, and a tied one that of its start. */
  anchorsByHead: new Map(),
  /** @type {Map<number, Head>} */
  headByNoteId: new Map(),
};

let [errorMessage, isLoading] = ["", true];

export const refreshScore = serializeTask(async () => {
  isLoading = true;
  try {
    const score = await loadScore(view, pages.width);
    errorMessage = "";
    if (score.revision > storage.revision) await storage.fetchUpdate();
    if (score.revision !== storage.revision) return; // A "store" event has requested another run.
    setAnnotations(score.annotations, storage.stored.sequence.itemById);
    pages.setScore(score);
  } catch (error) {
    errorMessage = getErrorMessage(error);
  } finally {
    isLoading = false;
    requestFrame();
  }
});

/** Whether the visible pages show every edit. */
export function isScoreCurrent() {
  const isStored = !storage.hasUnstoredHistory && pages.score?.revision === storage.revision;
  return isStored && !isLoading && pages.isCurrent;
}

export function installScore() {
  storage.addEventListener("store", refreshScore);
  pages.addEventListener("resize", refreshScore);
  pages.addEventListener("render", linkHeads);
  pages.addEventListener("error", (event) => {
    errorMessage = /** @type {CustomEvent} */ (event).detail;
    requestFrame();
  });
  addRenderer(() => {
    const status = getElement("score-status");
    const advice = pages.score && editor.canUndo ? " Undo returns to the score that is shown." : "";
    const isBusy = !errorMessage && !storage.warning && !isScoreCurrent();
    setText(status, errorMessage ? `${errorMessage}.${advice}` : isBusy ? "Engraving…" : "");
    status.classList.toggle("error", !!errorMessage);
    pages.container.ariaBusy = `${isBusy}`;
    setText(getElement("summary"), pages.score?.summary ?? "");
  });
  return refreshScore();
}

/**
 * Returns an anchor of the last chord at or before `timeSec`, and one of the next chord. Notes
 * without a notehead, as in a trill, are passed over.
 * @param {number} timeSec
 * @returns {(Anchor | undefined)[]}
 */
export function findAnchorsAround(timeSec) {
  const anchors = pages.score?.anchors ?? [];
  const stop = Math.max(
    bisect(anchors, (x) => x[2] > timeSec + CHORD_SPREAD_SEC),
    1,
  );
  const hasHead = (/** @type {Anchor} */ anchor) => links.headByNoteId.has(anchor[1]);
  const earlier = anchors.slice(Math.max(stop - MAX_ORNAMENT_LENGTH, 0), stop);
  const current =
    earlier.findLast((x) => hasHead(x) && x[3] === anchors[stop - 1][3]) ?? earlier.at(-1);
  const later = anchors.slice(stop, stop + MAX_ORNAMENT_LENGTH);
  const isNextChord = (/** @type {Anchor} */ x) => x[2] > (current?.[2] ?? 0) + CHORD_SPREAD_SEC;
  return [current, later.find((x) => isNextChord(x) && hasHead(x)) ?? later.find(isNextChord)];
}

function linkHeads() {
  [links.anchorsByHead, links.headByNoteId] = [new Map(), new Map()];
  for (const { content, measures } of pages.pages) {
    if (!content || !measures) continue;
    const anchorsById = Map.groupBy(content.score.anchors, ([svgId]) => svgId);
    for (const head of measures.flatMap((measure) => measure.heads)) {
      const own = anchorsById.get(head.id);
      const tied = view === "notation" ? anchorsById.get(head.id.split("-")[0]) : undefined;
      links.anchorsByHead.set(head, own ?? tied ?? []);
      for (const [, noteId] of own ?? []) links.headByNoteId.set(noteId, head);
    }
  }
  requestFrame();
}
