// The title, the state of saving, and the exports with their options.

import { downloadExport, pieceId, requestJson, showError } from "app/api.js";
import { piece } from "app/host/content.js";
import { refreshScore, storage, view } from "app/piece/score.js";
import { setOptions } from "app/piece/settings.js";
import { getElement, getTypedElement, setText } from "page/dom.js";
import { addField, setFieldText } from "page/fields.js";
import { formatCount } from "page/formats.js";
import { addListener, addRenderer } from "page/frames.js";
import { showNotice } from "page/notices.js";

/** @import { Command } from "page/commands.js" */

const SPLIT_KEYS = "F3 G3 A3 B3 C4 D4 E4 F4 G4".split(" ");

const titleField = getTypedElement("title", HTMLInputElement);
let { title } = piece.state;
let renaming = Promise.resolve();

/**
 * @param {string} format
 * @param {string} name
 * @param {string[]} [keys]
 * @returns {Command}
 */
function makeExportCommand(format, name, keys = []) {
  const exportFile = async () => {
    await Promise.all([renaming, storage.flush()]);
    if (storage.hasUnstoredHistory)
      return showNotice("The file would lack your last edits, which are not saved");
    await downloadExport({ id: pieceId, view, format, revision: storage.revision }, title);
  };
  /** @param {unknown} error */
  const handleError = (error) => {
    showError(error);
    storage.fetchUpdate();
  };
  return {
    description: `Save ${name}`,
    keys,
    isGlobal: true,
    run: () => exportFile().catch(handleError),
  };
}

export const EXPORT_COMMANDS = {
  savePdf: makeExportCommand("pdf", "PDF", ["Ctrl+P", "Ctrl+S"]),
  saveMusicXml: makeExportCommand("musicxml", "MusicXML"),
  saveMidi: makeExportCommand("mid", "MIDI"),
  saveJson: makeExportCommand("json", "the notes as JSON"),
};

function showTitle() {
  setFieldText(titleField, title);
  document.title = `${title} – pianotrans`;
}

async function renamePiece() {
  try {
    ({ title } = await requestJson("PUT", "title", { id: pieceId }, { title: titleField.value }));
    refreshScore();
  } catch (error) {
    showError(error);
  }
  showTitle();
}

export function installFileControls() {
  showTitle();
  addField(titleField, () => {
    renaming = renamePiece();
  });
  addListener(titleField, "keydown", (event) => event.key === "Enter" && titleField.blur());
  addRenderer(() => {
    const unsavedText = storage.warning ? "Not saved" : "Saving…";
    setText(getElement("save-status"), storage.hasUnstoredHistory ? unsavedText : "Saved");
  });
  setOptions(
    "transpose",
    Array.from({ length: 25 }, (_, index) => {
      const count = 12 - index;
      const label = `${formatCount(Math.abs(count), "semitone")} ${count > 0 ? "up" : "down"}`;
      return count ? [count, label] : [null, "As played"];
    }),
  );
  setOptions("split", [
    [null, "Automatic"],
    ...SPLIT_KEYS.map(
      (x) => /** @type {[string, string]} */ ([x, x === "C4" ? "At middle C" : `At ${x}`]),
    ),
  ]);
}
