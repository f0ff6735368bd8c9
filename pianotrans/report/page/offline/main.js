// The entry point of the offline report.

import { addCommands } from "page/commands.js";
import { getElement, getTypedElement, setText } from "page/dom.js";
import { editor } from "page/editing/editor.js";
import { formatCount } from "page/formats.js";
import { addListener, addRenderer } from "page/frames.js";
import { openFile, saveFile } from "page/offline/files.js";
import { installCharts } from "page/panels/charts.js";
import { installWorkspace } from "page/workspace.js";

const fileInput = getTypedElement("file-input", HTMLInputElement);

addCommands("Correct", {
  open: { description: "Open a file that this page saved", keys: [], run: () => fileInput.click() },
  saveMidi: {
    description: "Save MIDI",
    keys: ["Ctrl+S"],
    isGlobal: true,
    run: () => saveFile("mid"),
  },
  saveJson: { description: "Save JSON", keys: [], run: () => saveFile("json") },
});
installWorkspace();
installCharts();

addListener(fileInput, "change", () => {
  for (const file of fileInput.files ?? []) openFile(file);
  fileInput.value = "";
});
// A page cannot tell whether a download was accepted, so the status never claims a file.
addRenderer(() => {
  const count = editor.sequence.edits.size;
  const location = editor.storage.hasUnstoredHistory ? "only in this tab" : "kept in this browser";
  const text = count ? `${formatCount(count, "edit")}, ${location}` : "No edits";
  setText(getElement("save-status"), text);
});
