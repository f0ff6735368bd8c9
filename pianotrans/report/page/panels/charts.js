// The analysis charts. Each shows the value under the pointer, and a click goes to its time.

import { getBarStartSec } from "page/bars.js";
import { data } from "page/data.js";
import { appendElement, getElement, setText } from "page/dom.js";
import { formatTime } from "page/formats.js";
import { addListener } from "page/frames.js";
import { getPitchName } from "page/labels.js";
import { seekAndReveal } from "page/navigation.js";
import { showNotice } from "page/notices.js";
import { clamp, computeTicks, computeTimeTicks, findMinimum } from "page/numbers.js";
import { drawPlot, labelTicks } from "page/panels/plot.js";

/** @import { ChartData } from "page/data.js" */
/** @import { Plot, Tick } from "page/panels/plot.js" */
/**
 * @typedef {object} Axis
 * @property {string} title
 * @property {(x: number, chart: ChartData) => string} describe
 * @property {(low: number, high: number, chart: ChartData) => Tick[]} listTicks
 * @property {(x: number) => number} [getTimeSec]
 */

/** @param {number} pitch */
const formatPitch = (pitch) => getPitchName(pitch, data.startSec);

/** @type {Record<ChartData["axis"], Axis>} */
const AXES = {
  bar: {
    title: "bar",
    describe: (x) => data.bars[x].label,
    listTicks: (low, high) =>
      labelTicks(computeTicks(low, high, 7, [1]), (x) => `${data.bars[x].number}`),
    getTimeSec: getBarStartSec,
  },
  time: {
    title: "time",
    describe: (x) => formatTime(x),
    listTicks: (low, high) =>
      labelTicks(computeTimeTicks(low, Math.max(high, low + 1), 6), (x) => formatTime(x)),
    getTimeSec: (x) => x,
  },
  pitch: {
    title: "key",
    describe: formatPitch,
    listTicks: (low, high) => labelTicks(computeTicks(low, high, 8, [12]), formatPitch),
  },
  class: {
    title: "",
    describe: (x, chart) => chart.xLabels?.[x] ?? "",
    listTicks: (_low, _high, chart) => [...(chart.xLabels ?? []).entries()],
  },
};

export function installCharts() {
  const charts = data.charts.filter((chart) => chart.y.some((value) => value !== null));
  getElement("analyses").hidden = !charts.length;
  charts.forEach(appendChart);
}

/** @param {ChartData} chart */
function appendChart(chart) {
  const [axis, plot] = [AXES[chart.axis], buildPlot(chart)];
  const figure = appendElement(getElement("charts"), "figure");
  const caption = appendElement(figure, "figcaption");
  const title = chart.title + (chart.axis === "bar" ? " by bar" : "");
  appendElement(caption, "b", { textContent: title });
  const readout = appendElement(caption, "output", { textContent: chart.unit });
  const canvas = appendElement(figure, "canvas", {
    tabIndex: 0,
    role: "application",
    ariaLabel: title,
  });
  canvas.classList.toggle("clickable", "getTimeSec" in axis);
  let index = -1;
  /** @type {(x: number) => number} */
  let toPixelX;

  /** @param {number} newIndex -1 for none. */
  const showValue = (newIndex) => {
    index = newIndex;
    toPixelX = drawPlot(canvas, { ...plot, cursorX: chart.x[index] });
    setText(readout, index < 0 ? chart.unit : describeValue(chart, index));
  };
  /** @param {MouseEvent} event */
  const showValueAtPointer = ({ offsetX }) =>
    showValue(findMinimum(chart.x.keys(), (i) => Math.abs(toPixelX(chart.x[i]) - offsetX)) ?? -1);
  const goToValue = () => {
    if (!axis.getTimeSec || index < 0) return;
    seekAndReveal(axis.getTimeSec(chart.x[index]));
    showNotice(`${chart.title}, ${describeValue(chart, index)}`);
    getElement("workspace").scrollIntoView();
    getElement("roll").focus({ preventScroll: true });
  };

  new ResizeObserver(() => showValue(index)).observe(canvas);
  addListener(canvas, "pointermove", showValueAtPointer);
  addListener(canvas, "mouseleave", () => showValue(-1));
  addListener(canvas, "focus", () => showValue(Math.max(index, 0)));
  addListener(canvas, "blur", () => showValue(-1));
  addListener(canvas, "click", (event) => {
    showValueAtPointer(event);
    goToValue();
  });
  addListener(canvas, "keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
    if (step) showValue(clamp(index + step * (event.shiftKey ? 10 : 1), 0, chart.x.length - 1));
    else if (event.key === "Enter") goToValue();
    else return;
    event.preventDefault();
  });
}

/**
 * @param {ChartData} chart
 * @param {number} index
 */
function describeValue(chart, index) {
  const value = chart.y[index];
  const quantity = chart.unit.startsWith("%") ? `${value}${chart.unit}` : `${value} ${chart.unit}`;
  const text = value === null ? "no value" : (chart.yLabels?.[value] ?? quantity);
  return `${AXES[chart.axis].describe(chart.x[index], chart)}: ${text}`;
}

/**
 * @param {ChartData} chart
 * @returns {Plot}
 */
function buildPlot(chart) {
  const { kind, x, isLog, yLabels } = chart;
  const y = chart.y.map((value) => (isLog && value !== null ? Math.log10(value) : value));
  const values = y.filter((value) => value !== null).sort((a, b) => a - b);
  const [minimum, maximum] = [kind === "bars" ? 0 : values[0], values[values.length - 1]];
  const margin = yLabels || isLog ? 0.5 : 0.08 * (maximum - minimum) || 1;
  const [low, high] = [kind === "bars" ? 0 : minimum - margin, maximum + margin];
  const [first, last] = [x[0], x[x.length - 1]];
  const halfStep = (last - first) / (x.length - 1) / 2 || 0.5;
  const axis = AXES[chart.axis];
  let yTicks = labelTicks(computeTicks(low, high, 5));
  if (isLog)
    yTicks = labelTicks(computeTicks(low, high, 5, [1]), (power) => `${Number(`1e${power}`)}`);
  if (yLabels) yTicks = [...yLabels.entries()];
  return {
    kind,
    x,
    y,
    xRange: [first - halfStep, last + halfStep],
    yRange: [low, high],
    xTicks: axis.listTicks(first, last, chart),
    yTicks,
    xTitle: axis.title,
  };
}
