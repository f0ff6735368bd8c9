// The edit history in localStorage, under a key that is specific to this transcription.

import { data } from "page/data.js";
import { EMPTY_HISTORY } from "page/editing/history.js";

/** @import { History } from "page/editing/history.js" */
/** @import { Sequence } from "page/editing/sequence.js" */

const STORAGE_KEY = `pianotrans-edits-1:${data.id}`;
const ADVICE = "Save MIDI or JSON before you close this tab.";
const WARNINGS = {
  refused: `This browser’s storage is full or turned off, so a reload would lose your edits. ${ADVICE}`,
  conflict: `Another tab has stored other edits, so a reload would lose the edits in this one. ${ADVICE}`,
  unreadable:
    "The edits stored in this browser are damaged, so this is the unedited transcription.",
};

/** It dispatches "update" when `readUpdate` may have a result, and "clear" to request a write. */
export class HistoryStorage extends EventTarget {
  /** @type {string | null} The stored text, as this tab last read or wrote it. */
  #text = null;
  /** @type {keyof typeof WARNINGS | null} Why this tab's history is not stored. */
  #failure = null;

  constructor() {
    super();
    addEventListener("storage", (event) => {
      if (event.key !== STORAGE_KEY && event.key !== null) return;
      this.dispatchEvent(new Event(event.newValue === null ? "clear" : "update"));
    });
    // A tab gets no storage events while it is in the back-forward cache.
    addEventListener("pageshow", () => this.dispatchEvent(new Event("update")));
  }

  get hasUnstoredHistory() {
    return this.#failure === "refused" || this.#failure === "conflict";
  }

  get warning() {
    return this.#failure ? WARNINGS[this.#failure] : "";
  }

  /**
   * Returns the stored history if it has changed, unless this tab has edits that are not stored.
   * @returns {History | undefined}
   */
  readUpdate() {
    let text;
    try {
      text = localStorage.getItem(STORAGE_KEY);
    } catch {
      return undefined; // `write` reports this, once there is an edit to lose.
    }
    if (text === null || text === this.#text) return undefined;
    if (this.hasUnstoredHistory) {
      this.#failure = "conflict";
      return undefined;
    }
    this.#text = text;
    const history = parseHistory(text);
    this.#failure = history ? null : "unreadable";
    return history;
  }

  /**
   * The undo steps are left out if they do not fit, and if they add up to no edit.
   * @param {History} history
   * @param {Sequence} sequence The result of `history`.
   */
  write(history, { edits }) {
    if (this.#failure === "conflict") return;
    const minimal = edits.size ? { changes: [[...edits]], position: 1 } : EMPTY_HISTORY;
    const isDiscarded = !edits.size && history.position === history.changes.length;
    for (const candidate of isDiscarded ? [minimal] : [history, minimal]) {
      const text = JSON.stringify(candidate);
      try {
        localStorage.setItem(STORAGE_KEY, text);
        [this.#text, this.#failure] = [text, null];
        return;
      } catch {
        this.#failure = "refused";
      }
    }
  }
}

/**
 * @param {string} text
 * @returns {History | undefined}
 */
function parseHistory(text) {
  try {
    const history = JSON.parse(text);
    return history.changes.flat().every(Array.isArray) ? history : undefined;
  } catch {
    return undefined;
  }
}
