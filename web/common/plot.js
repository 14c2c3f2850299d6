/** A line plot with a cursor, which follows the pointer or the arrow keys. */
import { find, instantiate, say } from "./dom.js";

const SIZE = 1000; // of the SVG's view box, which is stretched to fit

/**
 * @typedef {object} Series
 * @property {number} count
 * @property {(index: number) => number} x From 0 at the left to 1 at the right, ascending.
 * @property {(index: number) => number} y From 0 at the bottom to 1 at the top. Not finite for a
 *   gap.
 * @property {(index: number) => string} describe
 * @property {number} [widestStep] A longer step in x is a gap.
 * @property {boolean} [marksPoints]
 */

/**
 * Unbroken runs of points. Of those in one column, the highest and lowest stand for all.
 * @param {Series} series
 */
function trace({ count, x, y, widestStep = Infinity }) {
  /** @type {{x: number, top: number, bottom: number}[][]} */
  const runs = [];
  for (let index = 0, isBroken = true; index < count; index++) {
    const height = SIZE * (1 - y(index));
    const column = Math.round(SIZE * x(index));
    if (!Number.isFinite(height)) {
      isBroken = true;
      continue;
    }
    const last = runs.at(-1)?.at(-1);
    if (last?.x === column) {
      last.top = Math.min(last.top, height);
      last.bottom = Math.max(last.bottom, height);
    } else {
      if (isBroken || x(index) - x(index - 1) > widestStep) runs.push([]);
      runs[runs.length - 1].push({ x: column, top: height, bottom: height });
    }
    isBroken = false;
  }
  return runs;
}

export class Plot {
  root = instantiate("plot");
  #field = find(".field", this.root);
  /** @type {Series | undefined} */
  #series;
  /** @type {number | undefined} */
  #cursorX;

  /** @param {string} label */
  constructor(label) {
    this.#field.ariaLabel = label;
    this.#field.onpointermove = this.#field.onpointerdown = (event) => {
      const { left, width } = this.#field.getBoundingClientRect();
      this.#point((event.clientX - left) / width);
    };
    this.#field.onpointerleave = this.#field.onblur = () => this.#point(undefined);
    this.#field.onkeydown = (event) => this.#step(event);
  }

  /**
   * @param {Series} series
   * @param {Record<"top" | "bottom" | "left" | "right" | "note", string>} labels
   */
  draw(series, labels) {
    this.#series = series;
    const paths = { line: "", area: "", dots: "" };
    for (const run of trace(series)) {
      const points = run.map(
        ({ x, top, bottom }) => `${x},${top.toFixed()} ${x},${bottom.toFixed()}`,
      );
      paths.line += `M${points.join(" ")}`;
      paths.area += `M${run[0].x},${SIZE} ${points.join(" ")}V${SIZE}Z`;
      if (series.marksPoints || run.length === 1) paths.dots += `M${points.join("M")}`;
    }
    for (const [name, path] of Object.entries(paths))
      find(`.${name}`, this.root).setAttribute("d", path);
    for (const [name, text] of Object.entries(labels)) say(find(`.${name}`, this.root), text);
    this.#point(this.#cursorX);
  }

  /**
   * @param {Series} series
   * @param {number} target
   */
  static #nearest({ count, x }, target) {
    let low = 0;
    for (let high = count - 1; low < high; ) {
      const middle = (low + high) >>> 1;
      if (target <= (x(middle) + x(middle + 1)) / 2) high = middle;
      else low = middle + 1;
    }
    return low;
  }

  /** @param {number | undefined} x */
  #point(x) {
    const series = this.#series;
    const cursor = find(".cursor", this.root);
    const tip = find(".tip", this.root);
    this.#cursorX = x;
    cursor.hidden = tip.hidden = x === undefined || !series?.count;
    if (!series?.count) {
      this.#field.ariaValueText = "no values";
      return;
    }
    const index = Plot.#nearest(series, x ?? 1);
    this.#field.style.setProperty("--at", `${100 * series.x(index)}%`);
    this.#field.ariaValueNow = (100 * series.x(index)).toFixed();
    this.#field.ariaValueText = tip.textContent = series.describe(index);
  }

  /** @param {KeyboardEvent} event */
  #step(event) {
    const series = this.#series;
    const move = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
    if (!move || !series?.count) return;
    event.preventDefault();
    const index = Plot.#nearest(series, this.#cursorX ?? 1) + move * Math.ceil(series.count / 300);
    // At an end it keeps to the edge, and so stays there as a live plot slides.
    this.#point(index <= 0 ? 0 : index >= series.count - 1 ? 1 : series.x(index));
  }
}
