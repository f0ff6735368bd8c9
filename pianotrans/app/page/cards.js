// Lists of pieces or takes, with the progress of their transcriptions.

import {
  getErrorMessage,
  pageQuery,
  pieceId,
  requestJson,
  serializeTask,
  showError,
} from "app/api.js";
import { appendElement, getElement, setText } from "page/dom.js";
import { showNotice } from "page/notices.js";

/**
 * @typedef {object} PieceSummary
 * @property {string} id
 * @property {string} title
 * @property {string} created
 * @property {"recording" | "queued" | "running" | "stopped" | "failed" | "ready" | "empty" | "damaged"} status
 * @property {string} message
 * @property {number | null} [fraction]
 * @property {boolean} [hasScore]
 * @property {number} [takeCount]
 *
 * @typedef {object} Listing
 * @property {PieceSummary[]} pieces
 * @property {PieceSummary[]} deleted
 * @property {string} directory
 * @property {number} maxUploadBytes
 *
 * @typedef {object} Card
 * @property {PieceSummary} piece
 * @property {string} [url]
 * @property {string} [details] They precede the date.
 * @property {[label: string, url: string][]} [links]
 */

const POLL_INTERVAL_MS = 200;
const DATE_FORMAT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @param {PieceSummary} piece */
const isBusy = ({ status }) => ["recording", "queued", "running"].includes(status);

/** It dispatches "change" with each new `listing`, and polls while a job is in progress. */
class PieceList extends EventTarget {
  /** @type {Listing} */
  listing = { pieces: [], deleted: [], directory: "", maxUploadBytes: Infinity };
  /** The piece to open as soon as it is ready. */
  awaitedId = pageQuery.get("open");
  #timer = 0;

  refresh = serializeTask(async () => {
    clearTimeout(this.#timer);
    try {
      this.listing = await requestJson("GET", "pieces", { id: pieceId });
    } catch (error) {
      return setText(getElement("warning"), getErrorMessage(error));
    }
    setText(getElement("warning"), "");
    this.dispatchEvent(new Event("change"));
    if (this.listing.pieces.some(isBusy)) this.#timer = setTimeout(this.refresh, POLL_INTERVAL_MS);
  });

  /**
   * @param {string} method
   * @param {string} name
   * @param {string} id
   * @param {object} [body]
   */
  async change(method, name, id, body) {
    await requestJson(method, name, { id }, body).catch(showError);
    await this.refresh();
  }
}

export const pieceList = new PieceList();
addEventListener("focus", pieceList.refresh);
addEventListener("pageshow", (event) => event.persisted && pieceList.refresh());

/** @type {WeakMap<Element, string>} */
const contentByElement = new WeakMap();

/**
 * Shows `cards` in `list`. A card's elements are kept while only its progress changes, so that a
 * poll takes no button from under the pointer. The awaited piece is opened once it is ready.
 * @param {HTMLElement} list
 * @param {Card[]} cards
 */
export function renderCards(list, cards) {
  const existing = new Map([...list.children].map((x) => [contentByElement.get(x), x]));
  const elements = cards.map((card) => {
    const { piece } = card;
    if (piece.id === pieceList.awaitedId && piece.status === "ready" && card.url) {
      pieceList.awaitedId = null;
      history.replaceState(null, "", pieceId ? `?${new URLSearchParams({ id: pieceId })}` : "./");
      location.href = card.url;
    }
    const status = isBusy(piece) && piece.status !== "recording" ? "busy" : piece.status;
    const content = JSON.stringify({ ...card, piece: [piece.id, piece.title, status] });
    const element = existing.get(content) ?? createCard(card);
    contentByElement.set(element, content);
    setText(/** @type {Element} */ (element.querySelector("p")), describeCard(card));
    const progress = element.querySelector("progress");
    if (progress && piece.fraction) progress.value = piece.fraction;
    return element;
  });
  const isUnchanged =
    elements.length === list.children.length && elements.every((x, i) => x === list.children[i]);
  if (!isUnchanged) list.replaceChildren(...elements);
}

/** @param {Card} card */
function describeCard({ piece: { status, message, created }, details }) {
  if (status === "recording") return "Being recorded";
  if (status === "queued" || status === "running") return `${message}…`;
  if (status === "stopped") return "Not transcribed yet";
  if (status === "failed" || status === "damaged") return message;
  return [details, DATE_FORMAT.format(new Date(created))].filter(Boolean).join(" · ");
}

/** @param {Card} card */
function createCard({ piece, url, links = [] }) {
  const { id, title, status } = piece;
  const element = Object.assign(document.createElement("li"), { className: `card ${status}` });
  const body = appendElement(element, "div");
  const heading = appendElement(body, "a", { textContent: title, className: "title" });
  appendElement(body, "p");
  if (url && (status === "ready" || piece.hasScore)) heading.href = url;
  if (isBusy(piece)) appendElement(body, "progress", { ariaLabel: `Transcription of ${title}` });
  const actions = appendElement(element, "div", { className: "actions" });
  for (const [textContent, href] of links)
    appendElement(actions, "a", { textContent, href, className: "button" });
  if (status === "recording") return element;
  if (isBusy(piece)) {
    appendAction(actions, "Cancel", () => pieceList.change("DELETE", "transcription", id));
    return element;
  }
  if (status === "stopped" || status === "failed") {
    appendAction(actions, "Transcribe", () =>
      pieceList.change("POST", "transcription", id),
    ).className = "";
  }
  if (status !== "damaged") appendAction(actions, "Rename", () => editTitle(heading, piece));
  if (id !== pieceId) appendAction(actions, "Delete", () => deletePiece(piece));
  return element;
}

/**
 * @param {Element} parent
 * @param {string} textContent
 * @param {() => void} onclick
 */
export function appendAction(parent, textContent, onclick) {
  return appendElement(parent, "button", {
    type: "button",
    className: "quiet",
    textContent,
    onclick,
  });
}

/**
 * @param {HTMLElement} heading
 * @param {PieceSummary} piece
 */
function editTitle(heading, { id, title }) {
  const properties = { type: "text", value: title, maxLength: 200, ariaLabel: "Title" };
  const input = Object.assign(document.createElement("input"), properties);
  input.onkeydown = ({ key }) => {
    if (key === "Escape") input.value = title;
    if (key === "Escape" || key === "Enter") input.blur();
  };
  input.onblur = () => {
    input.onblur = null;
    input.replaceWith(heading);
    if (input.value !== title) pieceList.change("PUT", "title", id, { title: input.value });
  };
  heading.replaceWith(input);
  input.focus();
  input.select();
}

/** @param {PieceSummary} piece */
async function deletePiece({ id, title }) {
  await pieceList.change("DELETE", "piece", id);
  if (!pieceList.listing.deleted.some((piece) => piece.id === id)) return;
  showNotice(`Moved “${title}” to Deleted`);
  appendAction(getElement("notice"), "Undo", () => {
    getElement("notice").replaceChildren();
    pieceList.change("POST", "trash", id);
  });
}
