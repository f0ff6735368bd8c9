// The current sequence and its undo history, which all tabs of this report share.

import { originalItems } from "page/editing/items.js";
import { Sequence } from "page/editing/sequence.js";
import { HistoryStorage, STORAGE_KEY } from "page/editing/storage.js";
import { requestFrame } from "page/frames.js";
import { showNotice } from "page/notices.js";

/** @import { Change } from "page/editing/sequence.js" */
/** @import { History } from "page/editing/storage.js" */

class Editor extends EventTarget {
  storage = new HistoryStorage();
  history = this.storage.readUpdate() ?? { changes: [], position: 0, isSaved: false };
  sequence = this.#buildSequence();

  get canUndo() {
    return this.history.position > 0;
  }

  get canRedo() {
    return this.history.position < this.history.changes.length;
  }

  /** Whether closing this tab would lose edits. */
  get hasVolatileEdits() {
    return this.storage.hasUnstoredHistory && !this.history.isSaved && this.sequence.edits.size > 0;
  }

  /** @param {Change} change */
  commit(change) {
    this.synchronize();
    const changes = [...this.history.changes.slice(0, this.history.position), change];
    this.#storeHistory({ changes, position: changes.length, isSaved: false });
  }

  /**
   * Undoes a change if `direction` is -1, or redoes one if it is 1. Returns that change.
   * @param {number} direction
   */
  stepHistory(direction) {
    this.synchronize();
    const { changes, position } = this.history;
    const change = changes[Math.min(position, position + direction)];
    if (change) this.#storeHistory({ changes, position: position + direction, isSaved: false });
    return change ?? [];
  }

  /** Restores the original items, as a change that can be undone. */
  revert() {
    this.commit([...this.sequence.edits.keys()].map((id) => [id, originalItems[id] ?? null]));
  }

  markSaved() {
    this.#storeHistory({ ...this.history, isSaved: true });
  }

  /** Adopts the history that another tab has stored. */
  synchronize() {
    const history = this.storage.readUpdate();
    requestFrame();
    if (!history) return;
    this.#setHistory(history);
    showNotice("Updated with the edits from another tab");
  }

  /** Stores the history again after its entry has been removed, as by clearing the site's data. */
  restoreStorage() {
    if (this.history.changes.length) this.#storeHistory(this.history);
  }

  /** @param {History} history */
  #storeHistory(history) {
    this.storage.write(history);
    this.#setHistory(history);
  }

  /** @param {History} history */
  #setHistory(history) {
    this.history = history;
    this.sequence = this.#buildSequence();
    this.dispatchEvent(new Event("change"));
    requestFrame();
  }

  /** @returns {Sequence} */
  #buildSequence() {
    return new Sequence(this.history.changes.slice(0, this.history.position));
  }
}

export const editor = new Editor();

addEventListener("storage", (event) => {
  if (event.key !== STORAGE_KEY && event.key !== null) return;
  if (event.newValue === null) editor.restoreStorage();
  else editor.synchronize();
});
// A tab gets no storage events while it is in the back-forward cache.
addEventListener("pageshow", () => editor.synchronize());
addEventListener("beforeunload", (event) => {
  if (editor.hasVolatileEdits) event.preventDefault();
});
