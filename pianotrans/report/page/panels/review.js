// The counts of doubtful notes and of mistakes, the list of mistakes, and the storage's warning.

import { data } from "page/data.js";
import { appendElement, getElement, setText } from "page/dom.js";
import { editor } from "page/editing/editor.js";
import { formatCount, formatTime } from "page/formats.js";
import { addListener, addRenderer } from "page/frames.js";
import { doubtfulStepper, mistakeStepper } from "page/navigation.js";
import { getMistakeColor } from "page/roll/marks.js";

export function installReview() {
  addRenderer(() => {
    const { index, count } = doubtfulStepper;
    const text = index < 0 ? `${count} doubtful` : `Doubtful ${index + 1} of ${count}`;
    setText(getElement("doubtful-count"), text);
    setText(getElement("warning"), editor.storage.warning);
  });
  addRenderer(renderMistakeList, () => [data.mistakes]);
  addRenderer(renderCurrentMistake, () => [data.mistakes, mistakeStepper.index]);
}

function renderMistakeList() {
  document.body.classList.toggle("has-score", data.mistakeSummary !== null);
  const [list, summary] = [getElement("mistake-list"), getElement("mistake-summary")];
  setText(summary, data.mistakeSummary ?? "");
  list.replaceChildren(summary);
  data.mistakes.forEach((mistake, index) => {
    // The stepper's buttons reach each row, so the list is not a long run of tab stops.
    const button = appendElement(list, "button", { type: "button", tabIndex: -1 });
    appendElement(button, "b", { textContent: mistake.text }).style.color =
      getMistakeColor(mistake);
    appendElement(button, "span", {
      textContent: `${mistake.location} · ${formatTime(mistake.timeSec)}`,
    });
    addListener(button, "click", () => {
      mistakeStepper.visit(index);
      getElement("stage").scrollIntoView({ block: "nearest" });
    });
  });
}

/** As in the summary, the uncertain entries are counted apart from the mistakes. */
function renderCurrentMistake() {
  const { current, index } = mistakeStepper;
  const isConfident = current?.isConfident ?? true;
  const entries = data.mistakes.filter((mistake) => mistake.isConfident === isConfident);
  const text = current
    ? `${isConfident ? "Mistake" : "Uncertain"} ${entries.indexOf(current) + 1} of ${entries.length}`
    : formatCount(entries.length, "mistake");
  setText(getElement("mistake-count"), text);
  const list = getElement("mistake-list");
  list.querySelector("[aria-current]")?.removeAttribute("aria-current");
  const button = list.querySelectorAll("button")[index];
  if (!button) return;
  button.ariaCurrent = "true";
  list.scrollTop = button.offsetTop - (list.clientHeight - button.offsetHeight) / 2;
}
