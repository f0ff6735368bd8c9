// The counts of doubtful notes and of mistakes, and the list of mistakes.

import { data } from "page/data.js";
import { appendElement, getElement, setText } from "page/dom.js";
import { addListener, addRenderer } from "page/frames.js";
import { formatCount, formatTime } from "page/labels.js";
import { doubtfulStepper, mistakeStepper } from "page/navigation.js";
import { getMistakeColor } from "page/roll/marks.js";

export function installReview() {
  addRenderer(() => {
    const { index, count } = doubtfulStepper;
    const text = index < 0 ? `${count} doubtful` : `Doubtful ${index + 1} of ${count}`;
    setText(getElement("doubtful-count"), text);
  });
  document.body.classList.toggle("has-score", data.mistakeSummary !== null);
  if (data.mistakeSummary !== null) installMistakeList(data.mistakeSummary);
}

/** @param {string} summary */
function installMistakeList(summary) {
  const list = getElement("mistake-list");
  setText(getElement("mistake-summary"), summary);
  const buttons = data.mistakes.map((mistake, index) => {
    // The stepper's buttons reach each row, so the list is not a long run of tab stops.
    const button = appendElement(list, "button", { type: "button", tabIndex: -1 });
    appendElement(button, "b", { textContent: mistake.text }).style.color =
      getMistakeColor(mistake);
    appendElement(button, "span", {
      textContent: `${mistake.location} · ${formatTime(mistake.timeSec)}`,
    });
    addListener(button, "click", () => {
      mistakeStepper.visit(index);
      getElement("roll").scrollIntoView({ block: "nearest" });
    });
    return button;
  });
  addRenderer(
    () => {
      const { index, count } = mistakeStepper;
      const text = index < 0 ? formatCount(count, "mistake") : `Mistake ${index + 1} of ${count}`;
      setText(getElement("mistake-count"), text);
      list.querySelector("[aria-current]")?.removeAttribute("aria-current");
      if (index < 0) return;
      buttons[index].ariaCurrent = "true";
      list.scrollTop =
        buttons[index].offsetTop - (list.clientHeight - buttons[index].offsetHeight) / 2;
    },
    () => [mistakeStepper.index],
  );
}
