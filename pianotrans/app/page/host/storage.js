// The edit history in the piece's directory. It replaces `page/host/storage.js`.

import { pieceId, RequestError, requestJson, serializeTask } from "app/api.js";
import { piece } from "app/host/content.js";
import { appendChange, getActiveChanges } from "page/editing/history.js";
import { originalItems } from "page/editing/items.js";
import { Sequence } from "page/editing/sequence.js";
import { requestFrame } from "page/frames.js";
import { showNotice } from "page/notices.js";

/** @import { StoredState } from "app/host/content.js" */
/** @import { History } from "page/editing/history.js" */
/** @typedef {{history: History, sequence: Sequence}} Version */

const RETRY_INTERVAL_MS = 2000;

/** @param {History} history */
const buildVersion = (history) => ({ history, sequence: new Sequence(getActiveChanges(history)) });

/** It dispatches "update" when `readUpdate` has a result, and "store" when `revision` changes. */
export class HistoryStorage extends EventTarget {
  revision = piece.state.revision;
  /** @type {Version} The version that has `revision`. */
  stored = buildVersion(piece.state.history);
  warning = "";
  /** @type {Version | null} */
  #pending = null;
  /** @type {History | undefined} */
  #update = piece.state.history;
  #shouldFetch = false;
  /** Resolves once the server has this tab's edits, or has refused them. */
  flush = serializeTask(() => this.#synchronize());

  constructor() {
    super();
    for (const type of ["focus", "pageshow", "visibilitychange"]) {
      addEventListener(type, () => document.hidden || this.fetchUpdate());
    }
  }

  get hasUnstoredHistory() {
    return this.#pending !== null;
  }

  readUpdate() {
    const history = this.#update;
    this.#update = undefined;
    return history;
  }

  /**
   * @param {History} history
   * @param {Sequence} sequence The result of `history`.
   */
  write(history, sequence) {
    this.#pending = { history, sequence };
    this.flush();
  }

  /** Looks for the edits of another tab or server. */
  fetchUpdate() {
    this.#shouldFetch = true;
    return this.flush();
  }

  async #synchronize() {
    try {
      if (this.#shouldFetch) {
        this.#shouldFetch = false;
        this.#adopt(await requestJson("GET", "state", { id: pieceId }));
      }
      if (this.#pending) await this.#send(this.#pending);
      this.warning = "";
    } catch (error) {
      if (!(error instanceof RequestError)) throw error;
      if (error.status === 409) return void this.fetchUpdate();
      this.warning = this.#pending
        ? `Your last edits are not saved. ${error.message}`
        : error.message;
      if (this.#pending) setTimeout(this.flush, RETRY_INTERVAL_MS);
    } finally {
      requestFrame();
    }
  }

  /** @param {Version} version */
  async #send(version) {
    const { history, sequence } = version;
    // These include the notes whose ends an edit has changed, so Python needs no rule for that.
    const edits = [
      ...[...sequence.edits].filter(([, item]) => !item),
      ...[...sequence.itemById].filter(([id, item]) => item !== originalItems[id]),
    ];
    const settings = Object.fromEntries(sequence.settings);
    const body = { revision: this.revision, edits, settings, history };
    this.revision = (await requestJson("PUT", "state", { id: pieceId }, body)).revision;
    this.stored = version;
    if (this.#pending === version) this.#pending = null;
    this.dispatchEvent(new Event("store"));
  }

  /**
   * Takes over another tab's history. This tab's unstored edits follow it, as one undo step.
   * @param {StoredState} state
   */
  #adopt({ revision, history }) {
    if (revision === this.revision) return;
    const [base, theirs] = [this.stored.sequence, buildVersion(history)];
    const ownChange = this.#pending ? base.computeChangeTo(this.#pending.sequence) : [];
    const theirKeys = new Set(base.computeChangeTo(theirs.sequence).map(([key]) => key));
    [this.revision, this.stored] = [revision, theirs];
    this.#pending = ownChange.length ? buildVersion(appendChange(history, ownChange)) : null;
    this.#update = (this.#pending ?? theirs).history;
    this.dispatchEvent(new Event("update"));
    this.dispatchEvent(new Event("store"));
    if (ownChange.some(([key]) => theirKeys.has(key))) {
      showNotice("Your edit replaced one from another tab. Undo brings that one back");
    }
  }
}
