// The entry point of a piece's page: the report's workspace, with the score as its main view.

import { makeUrl, pageQuery, pieceId } from "app/api.js";
import { piece } from "app/host/content.js";
import { BAR_COMMANDS, installBarControls, listSideEffects } from "app/piece/bars.js";
import { EXPORT_COMMANDS, installFileControls } from "app/piece/files.js";
import { installLayout, VIEW_COMMANDS } from "app/piece/layout.js";
import { installScore, pages, view } from "app/piece/score.js";
import { installScoreGestures } from "app/piece/score-gestures.js";
import { installScoreMarks } from "app/piece/score-marks.js";
import { installSettingControls } from "app/piece/settings.js";
import { installTapping, TAP_COMMANDS } from "app/piece/tapping.js";
import { findBarIndex } from "page/bars.js";
import { addCommands } from "page/commands.js";
import { data } from "page/data.js";
import { focusStage, getElement, getTypedElement, setText } from "page/dom.js";
import { addNote } from "page/editing/actions.js";
import { isNote } from "page/editing/items.js";
import { addRenderer } from "page/frames.js";
import { showNotice } from "page/notices.js";
import { loopBarIndices } from "page/playback/loops.js";
import { player } from "page/playback/player.js";
import { selection } from "page/selection.js";
import { installWorkspace } from "page/workspace.js";

const THIRD_SEMITONES = 4;

/** @param {number} startSec The bar line of one pass. */
function loopBar(startSec) {
  const index = findBarIndex(startSec);
  if (data.bars.length) loopBarIndices(index, index);
}

function installLessonLinks() {
  const lessonUrl = makeUrl("lesson", { id: pieceId?.split("/")[0] });
  const link = getTypedElement("lesson-link", HTMLAnchorElement);
  link.href = view === "marks" ? makeUrl("piece", { id: pieceId }) : lessonUrl;
  link.textContent = view === "marks" ? "As played" : "Lesson";
  link.title = view === "marks" ? "This take as sheet music" : "Mark takes on a printed score";
  if (!piece.hasScore) return;
  const back = getTypedElement("back", HTMLAnchorElement);
  back.href = lessonUrl;
  setText(/** @type {Element} */ (back.firstElementChild), " Lesson");
  addRenderer(() => {
    const bar = pages.score?.worstBar;
    getElement("worst-bar").hidden = !bar;
    if (bar) setText(getElement("worst-bar"), `Loop the worst: ${bar.label}`);
  });
}

addCommands("Find", VIEW_COMMANDS);
addCommands("Listen", {
  loopWorstBar: {
    description: "Loop the bar with the most mistakes",
    keys: ["W"],
    isEnabled: () => !!pages.score?.worstBar,
    run: () => {
      loopBar(pages.score?.worstBar?.startSec ?? 0);
      player.play();
    },
  },
});
addCommands("Correct", {
  addToChord: {
    description: "Add a note to this chord",
    keys: [],
    run: () => {
      const note = selection.items.find(isNote);
      if (note) addNote(note.onset_sec, note.pitch + THIRD_SEMITONES);
    },
  },
});
addCommands("Engrave", { ...BAR_COMMANDS, ...TAP_COMMANDS, ...EXPORT_COMMANDS });

const firstScore = installScore();
installLayout();
installWorkspace();
installScoreMarks();
installScoreGestures();
installBarControls();
installTapping();
installFileControls();
installSettingControls(listSideEffects);
installLessonLinks();
// The browser would leave this page for the dropped file.
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  showNotice("Drop files on the library, or on a lesson");
};
focusStage();
await firstScore;
if (pageQuery.has("loop")) loopBar(Number(pageQuery.get("loop")));
