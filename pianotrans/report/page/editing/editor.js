// The current sequence and its undo history, which all tabs of this page share.

import { appendChange, EMPTY_HISTORY, getActiveChanges } from "page/editing/history.js";
import { Sequence } from "page/editing/sequence.js";
import { requestFrame } from "page/frames.js";
import { HistoryStorage } from "page/host/storage.js";
import { showNotice } from "page/notices.js";

/** @import { Change, History } from "page/editing/history.js" */

class Editor extends EventTarget {
  storage = new HistoryStorage();
  history = this.storage.readUpdate() ?? EMPTY_HISTORY;
  sequence = new Sequence(getActiveChanges(this.history));
  /** @type {History | undefined} The result of the last commit by the key that is held. */
  #heldKeyHistory;
  #isKeyRepeat = false;

  get canUndo() {
    return this.history.position > 0;
  }

  get canRedo() {
    return this.history.position < this.history.changes.length;
  }

  /** @param {Change} change */
  commit(change) {
    this.synchronize();
    const extendsLast = this.#isKeyRepeat && this.history === this.#heldKeyHistory;
    this.#storeHistory(appendChange(this.history, change, extendsLast));
    this.#heldKeyHistory = this.history;
  }

  /**
   * Runs the action of a key. The commits of all repeats of one press make one undo step.
   * @param {() => void} action
   * @param {boolean} isRepeat
   */
  runKeyAction(action, isRepeat) {
    if (!isRepeat) this.#heldKeyHistory = undefined;
    this.#isKeyRepeat = isRepeat;
    action();
    this.#isKeyRepeat = false;
  }

  /**
   * Undoes a change if `direction` is -1, or redoes one if it is 1. Returns that change.
   * @param {number} direction
   */
  stepHistory(direction) {
    this.synchronize();
    const { changes, position } = this.history;
    const change = changes[Math.min(position, position + direction)];
    if (change) this.#storeHistory({ changes, position: position + direction });
    return change ?? [];
  }

  /** Restores the original items and settings, as a change that can be undone. */
  revert() {
    this.synchronize();
    const { edits, settings } = this.sequence;
    const merged = /** @type {Change} */ ([...edits, ...settings]);
    const revert = this.sequence.computeChangeTo(new Sequence([]));
    this.#storeHistory({ changes: [merged, revert], position: 2 });
  }

  /** Adopts the history that another tab has stored. */
  synchronize() {
    const history = this.storage.readUpdate();
    requestFrame();
    if (!history) return;
    [this.history, this.sequence] = [history, new Sequence(getActiveChanges(history))];
    this.dispatchEvent(new Event("change"));
    showNotice("Updated with the edits from another tab");
  }

  /** @param {History} history */
  #storeHistory(history) {
    [this.history, this.sequence] = [history, new Sequence(getActiveChanges(history))];
    this.storage.write(history, this.sequence);
    this.dispatchEvent(new Event("change"));
    requestFrame();
  }
}

export const editor = new Editor();

editor.storage.addEventListener("update", () => editor.synchronize());
editor.storage.addEventListener("clear", () => {
  if (editor.history.changes.length) editor.storage.write(editor.history, editor.sequence);
});
addEventListener("beforeunload", (event) => {
  if (editor.storage.hasUnstoredHistory && editor.canUndo) event.preventDefault();
});
