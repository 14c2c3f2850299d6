/**
 * The least and greatest of each run of a vector's elements, so that no peak is missed.
 * @import {TypedVector} from "../client.js"
 * @import {Version} from "../workbench/versions.js"
 *
 * @typedef {{start: number, stop: number, run: number}} Stretch
 * @typedef {Stretch & {low: TypedVector, high: TypedVector}} Envelope
 */
import { SIZE, showTicks, stretched, svgElement } from "../charts/drawing.js";
import { clamp, Field } from "../charts/field.js";
import { quote } from "../charts/job.js";
import { ticksOf } from "../charts/ticks.js";
import { element, say } from "../common/dom.js";
import { exact, whole } from "../common/format.js";
import { extremesOf } from "../workbench/extremes.js";
import { scaleTo } from "../workbench/result_plot.js";

const MOST_RUNS = 1000;
const MOST_MARKED_POINTS = 120;

/**
 * @param {Version} vector
 * @param {{start?: number, stop?: number}} range
 * @returns {Stretch}
 */
export function stretchOf({ length }, range) {
  const start = clamp(range.start ?? 0, 0, length - 1);
  const stop = clamp(range.stop ?? length, start + 1, length);
  return { start, stop, run: Math.ceil((stop - start) / MOST_RUNS) };
}

/**
 * @param {Version} vector
 * @param {Stretch} stretch
 */
export function envelopeJob({ name, dtype }, { start, stop, run }) {
  const x = `${quote(name)}[${start}:${stop}]`;
  const expr = { low: `nanmin(${x}, every=${run})`, high: `nanmax(${x}, every=${run})` };
  return {
    expr: { ...expr, ...(dtype.includes("float") && { missing: `count(where=isnan(${x}))` }) },
  };
}

export class EnvelopePlot {
  #band = svgElement("path", { class: "band" });
  #dots = svgElement("path", { class: "points" });
  #bounds = [element("span", { className: "highest" }), element("span", { className: "lowest" })];
  #ticks = element("div", { className: "gs-ticks gs-across" });
  #field;
  #describe = (/** @type {number} */ _) => "";

  /**
   * @param {(span: number[]) => void} choose Takes a span of runs.
   * @param {(isInwards: boolean) => void} zoom
   */
  constructor(choose, zoom) {
    /** @type {Field} */
    const field = new Field("Elements", stretched(this.#band, this.#dots), {
      describe: ([index]) => this.#describe(index),
      select(spans, isFinal) {
        field.mark(isFinal ? undefined : spans);
        if (spans && isFinal) choose(spans[0]);
      },
      zoom,
    });
    this.#field = field;
    this.root = element("div", { className: "gs-plot" }, ...this.#bounds, field.root, this.#ticks);
  }

  /**
   * @param {Version} vector
   * @param {Envelope} envelope
   */
  draw({ dtype }, { start, stop, run, low, high }) {
    const { bounds, infinities } = extremesOf([...low, ...high]);
    const scale = scaleTo(bounds);
    /** @type {(index: number, value: number | bigint) => string} */
    const point = (index, value) => {
      const height = Math.abs(Number(value)) === Infinity ? Number(value > 0) : scale(value);
      return `${((SIZE * (index + 0.5)) / low.length).toFixed(1)},${Math.round(SIZE * (1 - height))}`;
    };
    /** @type {number[][]} */
    const unbroken = [[]];
    for (let index = 0; index < low.length; index++)
      if (Number.isNaN(low[index])) unbroken.push([]);
      else unbroken[unbroken.length - 1].push(index);
    const outline = (/** @type {number[]} */ indexes) => [
      ...indexes.map((index) => point(index, high[index])),
      ...indexes.map((index) => point(index, low[index])).reverse(),
    ];
    const bands = unbroken
      .filter(({ length }) => length)
      .map((indexes) => `M${outline(indexes).join(" ")}Z`);
    const marked = low.length <= MOST_MARKED_POINTS ? unbroken.flat() : [];
    this.#band.setAttribute("d", bands.join(""));
    this.#dots.setAttribute("d", marked.map((index) => `M${point(index, low[index])}h0`).join(""));

    /** @param {number | bigint} value */
    const write = (value) => exact(value, dtype);
    const finite = infinities ? " finite" : "";
    say(
      this.#bounds[0],
      bounds.length ? `highest${finite} ${write(bounds[1])}` : "no finite values",
    );
    say(this.#bounds[1], bounds.length ? `lowest${finite} ${write(bounds[0])}` : "");
    const ticks = ticksOf(start, stop - 0.5, { grain: 1 });
    showTicks(
      this.#ticks,
      ticks.map(({ value, text }) => ({ at: (value + 0.5 - start) / (run * low.length), text })),
    );
    this.#describe = (index) => {
      const first = start + index * run;
      return run === 1
        ? `[${whole(first)}] = ${write(low[index])}`
        : `[${whole(first)}:${whole(Math.min(stop, first + run))}] from ${write(low[index])} to ${write(high[index])}`;
    };
    this.#field.resize([low.length]);
  }
}
