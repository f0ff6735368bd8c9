// The pages of a score in a scrolling element. The visible ones are engraved first.

import { RequestError, serializeTask } from "app/api.js";
import { insertSvg, measurePage } from "app/score/geometry.js";
import { getPageWidth } from "app/score/source.js";
import { appendElement } from "page/dom.js";

/**
 * @import { Head, Measure, System } from "app/score/geometry.js"
 * @import { Score } from "app/score/source.js"
 *
 * @typedef {object} Page Until it is engraved, its range of units is an estimate.
 * @property {number} start
 * @property {number} stop
 * @property {HTMLElement} element
 * @property {{score: Score, svg: string, request: string}} [content] It may be outdated.
 * @property {Measure[] | null} measures Null while `content` is not in the document.
 */

const NEARBY_PAGE_COUNT = 2; // Pages further from the view keep only their text.
const SCROLL_POSITION = 0.15; // Of the view's height, for the top of a revealed system.

/**
 * It dispatches "render" when the pages in the document change, "resize" when `width` changes, and
 * "error" with a message as its `detail`.
 */
export class ScorePages extends EventTarget {
  /** @type {Page[]} */
  pages = [];
  /** @type {Score | null} */
  score = null;
  /** @type {Map<string, Head>} The noteheads in the document, by SVG id. */
  headById = new Map();
  /** @type {{unit: number, findHead: () => Head | undefined} | null} */
  #pendingReveal = null;
  #update = serializeTask(() => this.#engraveStalePages());

  /** @param {HTMLElement} container */
  constructor(container) {
    super();
    this.container = container;
    this.width = getPageWidth(container);
    container.addEventListener("scroll", () => this.#refresh(), { passive: true });
    new ResizeObserver(() => {
      const previous = this.width;
      this.width = getPageWidth(container);
      if (this.width !== previous) this.dispatchEvent(new Event("resize"));
      this.#refresh();
    }).observe(container);
  }

  /** Whether the visible pages show `score`. */
  get isCurrent() {
    const visible = this.#listVisibleIndices();
    return !!this.score && !visible.some((index) => this.#isStale(index));
  }

  /**
   * The old pages stay until their replacements arrive.
   * @param {Score} score
   */
  setScore(score) {
    this.score = score;
    this.container.classList.toggle("reflowed", this.width !== null);
    this.#removePages((page) => page.start >= score.unitCount);
    this.#appendEstimates(score);
    this.#refresh();
  }

  /**
   * Scrolls to a notehead, or to the page of its unit until that is engraved.
   * @param {number} unit
   * @param {() => Head | undefined} findHead
   */
  reveal(unit, findHead) {
    const head = findHead();
    this.#pendingReveal = head ? null : { unit, findHead };
    if (head) return this.#revealSystem(head.measure.system);
    const page = this.pages.findLast(({ start }) => start <= unit);
    if (page && !this.#listVisibleIndices().includes(this.pages.indexOf(page))) {
      this.container.scrollTop = page.element.offsetTop;
    }
  }

  /**
   * Scrolls unless `system` is in view, with room for the next one below it.
   * @param {System} system
   */
  #revealSystem({ page, top, bottom }) {
    const { scrollTop, clientHeight } = this.container;
    const [topY, bottomY] = [top, bottom].map((y) => page.offsetTop + y * page.offsetHeight);
    const marginY = Math.min(0.3 * (bottomY - topY), (clientHeight - (bottomY - topY)) / 2);
    const roomY = Math.min(
      bottomY - topY,
      clientHeight / 3,
      clientHeight - (bottomY - topY) - marginY,
    );
    if (topY - marginY >= scrollTop - 1 && bottomY + roomY <= scrollTop + clientHeight + 1) return;
    const offsetY = Math.min(
      Math.max(SCROLL_POSITION * clientHeight, marginY),
      clientHeight - (bottomY - topY) - roomY,
    );
    this.container.scrollTo({ top: topY - offsetY, behavior: "smooth" });
  }

  #refresh() {
    this.#insertNearbyPages();
    this.#update();
  }

  /** A page's start depends on the pages before it, so those follow the visible ones. */
  async #engraveStalePages() {
    for (let score = this.score; score; score = this.score) {
      const visible = this.#listVisibleIndices();
      const preceding = [...this.pages.keys()].slice(0, (visible.at(-1) ?? 0) + 2);
      const index = [...visible, ...preceding].find((x) => this.#isStale(x));
      if (index === undefined) return;
      const [page, request] = [this.pages[index], this.#formatRequest(index)];
      try {
        const { svg, stop } = await score.loadPage(page.start, index + 1);
        if (score !== this.score) continue;
        Object.assign(page, { stop, content: { score, svg, request }, measures: null });
        this.#repaginateAfter(page, score);
        this.#insertNearbyPages();
      } catch (error) {
        if (!(error instanceof RequestError)) throw error;
        if (error.status !== 409)
          this.dispatchEvent(new CustomEvent("error", { detail: error.message }));
        return;
      }
    }
  }

  /**
   * @param {Page} page
   * @param {Score} score
   */
  #repaginateAfter(page, score) {
    const index = this.pages.indexOf(page);
    const isLast = page.stop >= score.unitCount;
    this.#removePages((other, i) => i > index && (isLast || other.stop <= page.stop));
    if (this.pages[index + 1]) this.pages[index + 1].start = page.stop;
    this.#appendEstimates(score);
    const size = /viewBox="0 0 ([\d.]+) ([\d.]+)"/.exec(page.content?.svg ?? "");
    for (const { element, content } of this.pages) {
      if (size && (element === page.element || !content))
        element.style.aspectRatio = `${size[1]} / ${size[2]}`;
    }
  }

  /** @param {Score} score */
  #appendEstimates({ unitCount }) {
    for (let last = this.pages.at(-1); (last?.stop ?? 0) < unitCount; last = this.pages.at(-1)) {
      const start = last?.stop ?? 0;
      const stop = last ? start + Math.ceil(start / this.pages.length) : unitCount;
      const element = appendElement(this.container, "div", { className: "page" });
      this.pages.push({ start, stop, element, measures: null });
    }
  }

  /** @param {(page: Page, index: number) => boolean} shouldRemove */
  #removePages(shouldRemove) {
    const removed = this.pages.filter(shouldRemove);
    for (const { element } of removed) element.remove();
    this.pages = this.pages.filter((page) => !removed.includes(page));
  }

  #insertNearbyPages() {
    const visible = this.#listVisibleIndices();
    const changed = this.pages.filter((page, index) => {
      const isNearby = visible.some((x) => Math.abs(x - index) <= NEARBY_PAGE_COUNT);
      if (!page.content || isNearby === (page.measures !== null)) return false;
      insertSvg(page.element, isNearby ? page.content.svg : "");
      page.measures = isNearby ? measurePage(page.element) : null;
      return true;
    });
    if (!changed.length) return;
    const heads = this.pages.flatMap((page) => page.measures ?? []).flatMap((x) => x.heads);
    this.headById = new Map(heads.map((head) => [head.id, head]));
    this.dispatchEvent(new Event("render"));
    const pending = this.#pendingReveal;
    if (pending) this.reveal(pending.unit, pending.findHead);
    if (this.isCurrent) this.#pendingReveal = null;
  }

  #listVisibleIndices() {
    const { scrollTop, clientHeight } = this.container;
    return [...this.pages.keys()].filter((index) => {
      const { offsetTop, offsetHeight } = this.pages[index].element;
      return offsetTop < scrollTop + clientHeight && offsetTop + offsetHeight > scrollTop;
    });
  }

  /** @param {number} index */
  #formatRequest(index) {
    return `${this.score?.key} ${this.pages[index].start} ${index}`;
  }

  /** @param {number} index */
  #isStale(index) {
    return this.pages[index].content?.request !== this.#formatRequest(index);
  }
}
