// The positions of the systems, measures and noteheads of a page, as fractions of its size.

/**
 * @typedef {{left: number, right: number, top: number, bottom: number}} Box
 * @typedef {Box & {page: HTMLElement}} System From its highest staff line to its lowest.
 * @typedef {Box & {system: System, heads: Head[]}} Measure
 *
 * @typedef {object} Head
 * @property {string} id
 * @property {Element} element The note, with its accidental.
 * @property {number} x The center.
 * @property {number} y
 * @property {Box} staff
 * @property {Measure} measure
 */

/**
 * Inserts an SVG document. The ids of a user's score must not shadow those of the page.
 * @param {HTMLElement} parent
 * @param {string} svg
 */
export function insertSvg(parent, svg) {
  const template = Object.assign(document.createElement("template"), { innerHTML: svg });
  for (const group of template.content.querySelectorAll("svg svg g[id]")) {
    group.setAttribute("data-id", group.id);
    group.removeAttribute("id");
  }
  parent.replaceChildren(template.content);
}

/**
 * @param {HTMLElement} page
 * @returns {Measure[]}
 */
export function measurePage(page) {
  const { x, y, width, height } = page.getBoundingClientRect();
  /** @param {Element} element */
  const getBox = (element) => {
    const { left, right, top, bottom } = element.getBoundingClientRect();
    const [horizontal, vertical] = [
      { left: (left - x) / width, right: (right - x) / width },
      { top: (top - y) / height, bottom: (bottom - y) / height },
    ];
    return { ...horizontal, ...vertical };
  };
  /** @type {Measure[]} */
  const measures = [];
  for (const systemElement of page.querySelectorAll(".system")) {
    const system = { ...mergeBoxes([]), page };
    for (const barElement of systemElement.querySelectorAll(".measure")) {
      /** @type {Measure} */
      const measure = { ...mergeBoxes([]), system, heads: [] };
      for (const staffElement of barElement.querySelectorAll(".staff")) {
        const lines = [...staffElement.querySelectorAll(":scope > path")];
        const staff = mergeBoxes(lines.map(getBox));
        Object.assign(measure, mergeBoxes([measure, staff]));
        for (const element of staffElement.querySelectorAll(".note[data-id]")) {
          const box = getBox(element.querySelector(".notehead") ?? element);
          const center = { x: (box.left + box.right) / 2, y: (box.top + box.bottom) / 2 };
          const id = element.getAttribute("data-id") ?? "";
          measure.heads.push({ id, element, ...center, staff, measure });
        }
      }
      Object.assign(system, mergeBoxes([system, measure]));
      measures.push(measure);
    }
  }
  return measures;
}

/** @param {Box[]} boxes */
function mergeBoxes(boxes) {
  return {
    left: Math.min(...boxes.map((box) => box.left)),
    right: Math.max(...boxes.map((box) => box.right)),
    top: Math.min(...boxes.map((box) => box.top)),
    bottom: Math.max(...boxes.map((box) => box.bottom)),
  };
}

/**
 * Places `element` over the staves of `system`, from `left` to `right`.
 * @param {HTMLElement} element
 * @param {System} system
 * @param {number} left
 * @param {number} [right]
 */
export function placeOverlay(element, { page, top, bottom }, left, right = left) {
  if (element.parentElement !== page) page.append(element);
  const box = { left, width: right - left, top, height: bottom - top };
  for (const [name, value] of Object.entries(box))
    element.style.setProperty(name, `${100 * value}%`);
}
