/**
 * The cells along one side of a chart: equal bins, or some labels.
 * @import {Brush, Variable} from "./view.js"
 *
 * @typedef {object} Spread
 * @property {number[]} quantiles Of the finite values, at `QUANTILES`. NaN if there are none.
 * @property {number} grain Every value is a multiple of it, unless it is 0.
 * @property {number} [per] How many grains make 1, if they are decimal fractions. `grain` is then 1.
 *
 * @typedef {Bins | Labels} Axis
 */
import { roundTo } from "../client.js";
import { counted, figures, instant, roundUp } from "../common/format.js";
import { MONDAY, ticksOf, timeStep, WEEK } from "./ticks.js";

export const QUANTILES = [0, 0.001, 0.01, 0.25, 0.75, 0.99, 0.999, 1];
const MOST_SINGLE_VALUES = 64;
const FARTHEST = 1e300; // so that no width overflows

/**
 * The values without their outliers. A tail that is short is kept whole.
 * @param {number[]} quantiles
 */
function bulkOf([least, lowest, low, lower, upper, high, highest, most]) {
  const reach = 10 * (upper - lower) || Infinity;
  const [from, to] = [Math.max(low, lower - reach), Math.min(high, upper + reach)];
  const slack = (to - from) / 2 || Infinity;
  /** @type {(inner: number, outer: number, last: number) => number} */
  const end = (inner, outer, last) =>
    Math.abs(last - inner) <= slack ? last : Math.abs(outer - inner) <= slack / 2 ? outer : inner;
  return [end(from, lowest, least), end(to, highest, most)];
}

/** It counts decimals in their grains, since a bin with one more of them than the next is a false peak. */
export class Bins {
  #per;
  /** In grains, as is the width. */
  #first;
  #width;

  /**
   * @param {Variable} column
   * @param {Spread} spread
   * @param {number} most Roughly the most bins.
   * @param {Brush} [zoom]
   */
  constructor(column, { quantiles, grain, per = 1 }, most, { from, to } = {}) {
    const isTime = column.kind === "time";
    const isWhole = grain > 0 && !isTime;
    const inGrains = (/** @type {number} */ value) => (per > 1 ? Math.round(value * per) : value);
    const extremes = [quantiles[0] || 0, quantiles.at(-1) || 0];
    const [least, greatest] = extremes.map(inGrains);
    const isZoomed = from !== undefined && to !== undefined && from < to;
    /** @type {(low: number, high: number) => boolean} */
    const areFew = (low, high) => isWhole && high - low <= MOST_SINGLE_VALUES;
    const isShownWhole = areFew(least, greatest) || least === greatest;
    const range = isZoomed ? [from, to] : isShownWhole ? extremes : bulkOf(quantiles);
    const [low, high] = range.map((end) => Math.max(-FARTHEST, Math.min(FARTHEST, inGrains(end))));
    const finest = Math.max(grain, 1e-300, Math.max(-low, high) * 2 ** -48);
    const rough = Math.max(finest, areFew(low, high) ? 1 : (high - low) / most || 1);
    // A decimal fraction is not exact in binary, so 0.3 would fall below the edge that is named so.
    const step =
      rough < 1 ? 2 ** Math.ceil(Math.log2(rough)) : (isTime ? timeStep : roundUp)(rough);
    const origin = isTime && step % WEEK === 0 ? MONDAY : 0;
    const first = Math.floor((low - origin) / step) * step + origin;
    const steps = (high - first) / step;

    this.column = column;
    this.isWhole = isWhole;
    this.isBlank = Number.isNaN(quantiles[0]);
    this.extremes = extremes;
    this.size = Math.max(1, isZoomed ? Math.ceil(steps) : Math.floor(steps) + 1);
    // The daemon's last bin includes its upper edge, so it is asked for one that is not shown.
    const beyond = first + (this.size + 1) * step;
    this.#per = per;
    this.#first = first;
    this.#width = (beyond - first) / (this.size + 1);
    /** The ends for bin(). Between decimals, its edges are halfway, where no rounding matters. */
    this.asked = [first, beyond].map((end) => (per > 1 ? (end - 0.5) / per : end));
    this.low = this.edge(0);
    this.step = this.#width / per;
  }

  /** Each bin holds one value. */
  get isDiscrete() {
    return this.isWhole && this.#width === 1;
  }

  /**
   * So many grains, to the last bit as the column holds that number.
   * @param {number} grains
   */
  #stored(grains) {
    return this.#per > 1 ? roundTo(this.column.dtype, grains / this.#per) : grains;
  }

  /**
   * It parts the rows just as the daemon's edge does.
   * @param {number} index
   */
  edge(index) {
    return this.#stored(index * this.#width + this.#first);
  }

  /**
   * @param {number[]} span From one edge to another.
   * @returns {Brush}
   */
  brushOf([start, end]) {
    return { from: this.edge(start), to: this.edge(end) };
  }

  /** @param {Brush} brush */
  spanOf({ from = -Infinity, to = Infinity, labels }) {
    if (labels) return [0, 0];
    return [from, to].map((end) => {
      const at = (end - this.low) / this.step;
      return this.edge(Math.round(at)) === end ? Math.round(at) : at;
    });
  }

  /** @param {Brush} brush */
  describe({ from, to, labels }) {
    const { kind, dtype } = this.column;
    const per = this.#per;
    const grainsIn = (/** @type {number} */ value) => Math.round(value * per);
    const isOnGrain = (/** @type {number} */ value) =>
      Number.isSafeInteger(grainsIn(value)) && this.#stored(grainsIn(value)) === value;
    /** @param {number} value */
    const write = (value) => {
      if (kind === "time") return instant(value);
      if (dtype === "bool") return `${value > 0}`;
      return figures(isOnGrain(value) ? grainsIn(value) / per : value);
    };
    if (labels) return "missing";
    if (from === undefined)
      return to === undefined ? "any" : `${kind === "time" ? "before" : "under"} ${write(to)}`;
    if (to === undefined) return `from ${write(from)}`;
    if (kind === "time") return `${write(from)} until ${write(to)}`;
    const isCounted = per > 1 ? this.isDiscrete : this.isWhole;
    if (!isCounted || ![from, to].every(isOnGrain)) return `${write(from)} to under ${write(to)}`;
    const last = this.#stored(grainsIn(to) - 1);
    return last === from ? write(from) : `${write(from)} to ${write(last)}`;
  }

  /** Each is `at` a fraction of the axis. */
  ticks() {
    const [low, high] = [0, this.size].map((at) => (at * this.#width + this.#first) / this.#per);
    const shift = this.isDiscrete ? this.step / 2 : 0;
    const kind = { isTime: this.column.kind === "time", grain: this.isWhole ? 1 / this.#per : 0 };
    return ticksOf(low, high - shift, kind).map(({ value, text }) => ({
      at: (value + shift - low) / (high - low),
      text: this.column.dtype === "bool" ? `${value > 0}` : text,
    }));
  }
}

export class Labels {
  /**
   * @param {Variable} column
   * @param {string[]} labels Those that are shown, the commonest first.
   * @param {number[]} codes Their places among all the column's labels.
   * @param {number} matches How many there are to choose from.
   */
  constructor(column, labels, codes, matches) {
    this.column = column;
    this.labels = labels;
    this.codes = codes;
    this.matches = matches;
    this.size = labels.length;
    this.isBlank = !column.label_count;
  }

  /**
   * @param {number[]} span
   * @returns {Brush}
   */
  brushOf([start, end]) {
    return { labels: this.labels.slice(start, end) };
  }

  /** @param {Brush} brush */
  spanOf({ labels = [] }) {
    const isChosen = (/** @type {string} */ label) => labels.includes(label);
    return [this.labels.findIndex(isChosen), this.labels.findLastIndex(isChosen) + 1];
  }

  /** @param {Brush} brush */
  describe({ labels = [] }) {
    if (labels.length > 3) return counted(labels.length, "label");
    return labels.map((label) => (label === null ? "missing" : label || '""')).join(", ");
  }

  ticks() {
    return this.labels.map((text, index) => ({ at: (index + 0.5) / this.size, text }));
  }
}
