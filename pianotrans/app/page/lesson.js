// The entry point of a lesson's page: a printed score, its takes, and the progress over them.

import {
  downloadExport,
  getErrorMessage,
  makeUrl,
  pieceId,
  requestJson,
  serializeTask,
  showError,
} from "app/api.js";
import { pieceList, renderCards } from "app/cards.js";
import { ScorePages } from "app/score/pages.js";
import { loadScore } from "app/score/source.js";
import { installUploads, showRefusal } from "app/uploads.js";
import { appendElement, getElement, getTypedElement, setText } from "page/dom.js";

/**
 * @import { PieceSummary } from "app/cards.js"
 * @import { MarkedBar } from "app/score/source.js"
 *
 * @typedef {object} ProgressData
 * @property {{id: string, summary: string, count: number, worstBar: MarkedBar | null}[]} takes
 *   Oldest first.
 * @property {{number: number, status: string, cells: ((MarkedBar & {count: number}) | null)[]}[]} bars
 *   Each has a cell for each take, which is null if the take did not play the bar.
 * @property {Record<string, string>} errors Why a take does not fit the score, by its id.
 */

const pages = new ScorePages(getElement("score"));
const status = getElement("score-status");

const getLesson = () => pieceList.listing.pieces[0];
/**
 * @param {string} id
 * @param {MarkedBar} [loopedBar]
 */
const makeTakeUrl = (id, loopedBar) =>
  makeUrl("piece", { id, view: "marks", loop: loopedBar?.startSec });

const refreshScore = serializeTask(async () => {
  if (!getLesson()?.hasScore) return;
  const previousKey = pages.score?.key;
  status.className = "";
  setText(status, "Marking…");
  try {
    pages.setScore(await loadScore("progress", pages.width));
    setText(status, "");
  } catch (error) {
    status.className = "error";
    setText(status, getErrorMessage(error));
  }
  renderTakes();
  if (pages.score?.key !== previousKey) renderProgress();
});

function renderLesson() {
  const { title, hasScore } = getLesson();
  setText(getElement("title"), title);
  document.title = `${title} – pianotrans`;
  getElement("no-score").hidden = !!hasScore;
  getElement("replace-score").hidden = !hasScore;
  renderTakes();
  if (!pieceList.listing.pieces.some((x) => x.status === "running")) refreshScore();
}

function renderTakes() {
  const progress = pages.score?.progress;
  const takes = pieceList.listing.pieces
    .filter((piece) => piece.status !== "empty")
    .sort((first, second) => second.created.localeCompare(first.created));
  /**
   * @param {PieceSummary} piece
   * @returns {import("app/cards.js").Card}
   */
  const makeCard = (piece) => {
    const { id } = piece;
    const index = progress?.takes.findIndex((take) => take.id === id) ?? -1;
    const [take, error] = [progress?.takes[index], progress?.errors[id]];
    const url = getLesson().hasScore && !error ? makeTakeUrl(id) : makeUrl("piece", { id });
    const bar = take?.worstBar;
    const details = take ? `Take ${index + 1}: ${take.summary}` : error;
    return { piece, url, details, links: bar ? [[`Loop ${bar.label}`, makeTakeUrl(id, bar)]] : [] };
  };
  renderCards(getElement("pieces"), takes.map(makeCard));
}

function renderProgress() {
  const { takes = [], bars = [] } = pages.score?.progress ?? {};
  getElement("save-pdf").hidden = !takes.length;
  getElement("progress").hidden = !bars.length;
  const table = getTypedElement("progress-table", HTMLTableElement);
  table.replaceChildren();
  const header = table.createTHead().insertRow();
  for (const textContent of ["Bar", ...takes.map((_, index) => `Take ${index + 1}`), ""]) {
    appendElement(header, "th", { textContent });
  }
  const body = table.createTBody();
  for (const { number, status, cells } of bars) {
    const row = body.insertRow();
    appendElement(row, "th", { textContent: `${number}` });
    for (const [index, cell] of cells.entries()) {
      const parent = row.insertCell();
      parent.textContent = cell ? "" : "–";
      if (!cell) continue;
      const [href, title] = [makeTakeUrl(takes[index].id, cell), cell.description];
      const className = cell.count ? "count" : "count faultless";
      appendElement(parent, "a", { href, title, className, textContent: `${cell.count || "✓"}` });
    }
    const label = appendElement(row, "td", { textContent: takes.length > 1 ? status : "" });
    label.dataset.status = status;
  }
  const total = table.createTFoot().insertRow();
  appendElement(total, "th", { textContent: "All" });
  for (const { count } of takes) appendElement(total, "td", { textContent: `${count}` });
}

/** @param {File} [file] Without one, the piece's own sheet music is taken. */
async function setPrintedScore(file) {
  const form = new FormData();
  if (file) form.append("files", file);
  await requestJson("PUT", "score", { id: pieceId }, file && form).catch((error) =>
    showRefusal(getErrorMessage(error)),
  );
  pieceList.refresh();
}

const scoreInput = getTypedElement("score-input", HTMLInputElement);
for (const button of document.querySelectorAll(".choose-score")) {
  button.addEventListener("click", () => scoreInput.click());
}
scoreInput.onchange = () => {
  for (const file of scoreInput.files ?? []) setPrintedScore(file);
  scoreInput.value = "";
};
getElement("use-notation").onclick = () => setPrintedScore();
getElement("save-pdf").onclick = () =>
  downloadExport({ id: pieceId, view: "progress", format: "pdf" }, getLesson().title).catch(
    showError,
  );
getTypedElement("record", HTMLAnchorElement).href = makeUrl("record", { id: pieceId });
installUploads();
pages.addEventListener("resize", refreshScore);
pieceList.addEventListener("change", renderLesson);
pieceList.refresh();
