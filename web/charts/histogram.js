/**
 * A measure along numbers or times, over that of all rows.
 * @import {Drawable} from "./crossfilter.js"
 * @import {Edit, Picture} from "./drawing.js"
 * @import {Chart} from "./view.js"
 */
import { element, say } from "../common/dom.js";
import { roughly } from "../common/format.js";
import {
  addsUp,
  ownerOf,
  SIZE,
  scalesOf,
  showTicks,
  spansOf,
  stretched,
  svgElement,
} from "./drawing.js";
import { Field } from "./field.js";

const THINNEST = 7; // about a pixel, so that a single row still shows
const WIDEST = 160;
const LONE_WIDTH = 28;

/** @typedef {(values: number[], place: (value: number) => number, all: number[]) => string} Trace */

/**
 * Bars that all stand alone, as the first days of months do, may be wider than their bins.
 * @param {number[]} all
 */
function barWidth(all) {
  const bin = SIZE / all.length;
  const filled = all.flatMap((value, index) => (value ? [index] : []));
  const apart = Math.min(...filled.slice(1).map((index, before) => index - filled[before]));
  const fitted = Math.min(bin - Math.min(bin * 0.14, 12), WIDEST);
  return Math.max(fitted, Math.min((apart * bin) / 2, LONE_WIDTH));
}

/** @type {Trace} */
function bars(values, place, all) {
  const width = SIZE / values.length;
  const gap = width - barWidth(all);
  const base = Math.round(SIZE * (1 - place(0)));
  const bar = (/** @type {number} */ value, /** @type {number} */ index) => {
    const height = Math.max(THINNEST, Math.round(SIZE * Math.abs(place(value) - place(0))));
    const left = (index * width + gap / 2).toFixed(1);
    return `M${left},${base}v${value > 0 ? -height : height}h${(width - gap).toFixed(1)}V${base}Z`;
  };
  return values.map((value, index) => (value ? bar(value, index) : "")).join("");
}

/**
 * The runs of points between the cells that have no value.
 * @param {number[]} values
 * @param {(value: number) => number} place
 */
const runsOf = (values, place) =>
  values
    .map((value, index) =>
      Number.isNaN(value)
        ? "|"
        : `${((SIZE * (index + 0.5)) / values.length).toFixed(1)},${Math.round(SIZE * (1 - place(value)))}`,
    )
    .join(" ")
    .split("|")
    .map((run) => run.trim())
    .filter(Boolean);

/** @type {Trace} */
const line = (values, place) =>
  runsOf(values, place)
    .map((run) => `M${run}h0`)
    .join("");

/** @type {Trace} */
function area(values, place) {
  const base = Math.round(SIZE * (1 - place(0)));
  const close = (/** @type {string} */ run) => `M${Number.parseFloat(run)},${base} ${run}V${base}Z`;
  return runsOf(values, place).map(close).join("");
}

/** @implements {Picture} */
export class Histogram {
  #all = svgElement("path", { class: "gs-all" });
  #selected = svgElement("path", { class: "gs-selected" });
  #top = element("span");
  #bottom = element("span");
  #ticks = element("div", { className: "gs-ticks gs-across" });
  #field;
  #drawn;

  /**
   * @param {Drawable} drawable
   * @param {Edit} edit
   * @param {(isInwards: boolean) => void} zoom
   */
  constructor(drawable, edit, zoom) {
    this.#drawn = drawable;
    const owner = ownerOf(() => this.#drawn, edit, zoom);
    this.#field = new Field(drawable.chart.by[0], stretched(this.#all, this.#selected), owner);
    const scale = element("div", { className: "gs-scale" }, this.#top, this.#bottom);
    this.root = element("div", { className: "gs-plot" }, scale, this.#field.root, this.#ticks);
  }

  /**
   * @param {Drawable} drawable
   * @param {boolean} magnify
   */
  draw(drawable, magnify) {
    const { chart, shape, values } = drawable;
    const [axis] = shape.axes;
    if (shape !== this.#drawn.shape || !this.#ticks.firstChild)
      showTicks(this.#ticks, axis.ticks());
    this.#drawn = drawable;
    const isTimeLine =
      axis.column.kind === "time" &&
      shape.values.filter(Boolean).length > Math.max(20, axis.size / 2);
    const trace = !addsUp(chart) ? line : isTimeLine ? area : bars;
    const [all, selected] = scalesOf(drawable, magnify, addsUp(chart) ? [0] : []);
    if (this.root.dataset.trace !== trace.name) this.root.dataset.trace = trace.name;
    const behind = trace(shape.values, all.place, shape.values);
    if (behind !== this.#all.getAttribute("d")) this.#all.setAttribute("d", behind);
    this.#selected.setAttribute("d", trace(values, selected.place, shape.values));
    say(this.#top, roughly(selected.high));
    say(this.#bottom, roughly(selected.low));
    this.#field.resize([axis.size]);
  }

  /** @param {Chart} chart */
  mark(chart) {
    this.#field.mark(spansOf(this.#drawn.shape.axes, chart));
  }
}
