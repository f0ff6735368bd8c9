// The choice between the score and the roll, and between the side panels.

import { view } from "app/piece/score.js";
import { revealTime } from "app/piece/score-marks.js";
import { focusStage, getElement, getTypedElement, setAttribute } from "page/dom.js";
import { addListener, addRenderer } from "page/frames.js";
import { getFocusSec, mistakeStepper } from "page/navigation.js";
import { viewport } from "page/roll/viewport.js";
import { selection } from "page/selection.js";

/** @import { Command } from "page/commands.js" */

const workspace = getElement("workspace");
// A narrow screen shows a panel only on request, since it covers part of the music.
const narrowScreen = matchMedia("(max-width: 900px)");
const defaultTab = view === "marks" ? "mistakes" : "bars";
/** @type {string | null} */
let activeTab = narrowScreen.matches ? null : defaultTab;

/**
 * @param {"score" | "roll"} name
 * @returns {Command}
 */
function makeViewCommand(name) {
  return {
    description: name === "score" ? "Show the score" : "Show the piano roll",
    keys: [name === "score" ? "1" : "2"],
    isPressed: () => workspace.dataset.view === name,
    run: () => {
      workspace.dataset.view = name;
      viewport.reveal(getFocusSec());
      focusStage();
    },
  };
}

export const VIEW_COMMANDS = {
  showScore: makeViewCommand("score"),
  showRoll: makeViewCommand("roll"),
};

export function installLayout() {
  document.body.classList.add(view);
  const tabs = [...getElement("tabs").querySelectorAll("button")];
  for (const tab of tabs) {
    addListener(tab, "click", () => {
      const isClosing = narrowScreen.matches && activeTab === tab.dataset.tab;
      activeTab = isClosing ? null : (tab.dataset.tab ?? null);
    });
  }
  let previousIds = "";
  addRenderer(() => {
    const ids = selection.items
      .slice(0, 2)
      .map(({ id }) => id)
      .join();
    const isNewSelection = ids && ids !== previousIds && !mistakeStepper.current;
    const wasClosed = !activeTab;
    previousIds = ids;
    if (isNewSelection) activeTab = "note";
    if (!narrowScreen.matches) activeTab ??= defaultTab;
    for (const tab of tabs) setAttribute(tab, "aria-pressed", tab.dataset.tab === activeTab);
    for (const panel of workspace.querySelectorAll("[data-panel]")) {
      panel.toggleAttribute("hidden", panel.getAttribute("data-panel") !== activeTab);
    }
    if (isNewSelection && wasClosed) revealTime(getFocusSec());
  });
  addListener(getElement("show-help"), "click", () =>
    getTypedElement("help", HTMLDialogElement).showModal(),
  );
}
