// The entry point of the library's page.

import { makeUrl, requestJson, showError } from "app/api.js";
import { appendAction, pieceList, renderCards } from "app/cards.js";
import { installUploads } from "app/uploads.js";
import { appendElement, getElement, getTypedElement, setText } from "page/dom.js";
import { formatCount } from "page/formats.js";

/** @import { PieceSummary } from "app/cards.js" */

const search = getTypedElement("search", HTMLInputElement);
let shownTrash = "";

/**
 * Ignores case and accents, so that "dvorak" finds "Dvořák".
 * @param {string} text
 */
const foldText = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

/** @param {PieceSummary} piece */
function makeCard(piece) {
  const { id, hasScore, takeCount = 0 } = piece;
  const isLesson = hasScore || takeCount > 1;
  const url = makeUrl(isLesson ? "lesson" : "piece", { id });
  if (hasScore && id === pieceList.awaitedId) [pieceList.awaitedId, location.href] = [null, url];
  return { piece, url, details: isLesson ? `Lesson with ${formatCount(takeCount, "take")}` : "" };
}

function renderLibrary() {
  const { pieces, deleted, directory } = pieceList.listing;
  const words = foldText(search.value).split(" ");
  const matches = pieces
    .filter(({ title }) => words.every((word) => foldText(title).includes(word)))
    .sort((first, second) => second.created.localeCompare(first.created));
  renderCards(getElement("pieces"), matches.map(makeCard));
  getElement("library").hidden = !pieces.length;
  getElement("no-match").hidden = matches.length > 0;
  setText(getElement("directory"), `Your pieces are kept in ${directory}`);
  if (JSON.stringify(deleted) !== shownTrash) renderTrash(deleted);
}

/** @param {PieceSummary[]} deleted */
function renderTrash(deleted) {
  shownTrash = JSON.stringify(deleted);
  getElement("trash").hidden = !deleted.length;
  getElement("deleted").replaceChildren();
  for (const { id, title } of deleted) {
    const card = appendElement(getElement("deleted"), "li", { className: "card" });
    appendElement(appendElement(card, "div"), "span", { className: "title", textContent: title });
    const actions = appendElement(card, "div", { className: "actions" });
    appendAction(actions, "Restore", () => pieceList.change("POST", "trash", id)).className = "";
    appendAction(actions, "Delete forever", () => {
      const question = `Delete “${title}” and its recording forever?`;
      if (confirm(question)) pieceList.change("DELETE", "trash", id);
    });
  }
}

async function quitServer() {
  await requestJson("POST", "quit");
  removeEventListener("focus", pieceList.refresh);
  const textContent = "pianotrans has stopped, and everything is saved. You can close this tab.";
  document
    .querySelector("main")
    ?.replaceChildren(Object.assign(document.createElement("h2"), { textContent }));
  getElement("quit").remove();
}

installUploads();
search.oninput = renderLibrary;
getElement("quit").onclick = () => quitServer().catch(showError);
pieceList.addEventListener("change", renderLibrary);
pieceList.refresh();
