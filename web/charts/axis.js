/**
 * The cells along one side of a chart: equal bins, or some labels.
 * @import {Brush, Variable} from "./view.js"
 *
 * @typedef {object} Spread
 * @property {number[]} quantiles Of the finite values, at `QUANTILES`. NaN if there are none.
 * @property {number} grain Every value is a multiple of it, unless it is 0.
 *
 * @typedef {Bins | Labels} Axis
 */
import { counted, figures, instant, roundUp } from "../common/format.js";
import { MONDAY, ticksOf, timeStep, WEEK } from "./ticks.js";

export const QUANTILES = [0, 0.01, 0.25, 0.75, 0.99, 1];
const MOST_SINGLE_VALUES = 64;
const FARTHEST = 1e300; // so that no width overflows

/**
 * The values without their outliers. A tail that is short is kept whole.
 * @param {number[]} quantiles
 */
function bulkOf([least, low, lower, upper, high, most]) {
  const reach = 10 * (upper - lower) || Infinity;
  const [from, to] = [Math.max(low, lower - reach), Math.min(high, upper + reach)];
  const slack = (to - from) / 2 || Infinity;
  return [from - least > slack ? from : least, most - to > slack ? to : most];
}

export class Bins {
  /**
   * @param {Variable} column
   * @param {Spread} spread
   * @param {number} most Roughly the most bins.
   * @param {Brush} [zoom]
   */
  constructor(column, { quantiles, grain }, most, { from, to } = {}) {
    const isTime = column.kind === "time";
    const isWhole = grain > 0 && !isTime;
    const [least, greatest] = [quantiles[0] || 0, quantiles.at(-1) || 0];
    const isZoomed = from !== undefined && to !== undefined && from < to;
    /** @type {(low: number, high: number) => boolean} */
    const areFew = (low, high) => isWhole && high - low <= MOST_SINGLE_VALUES;
    const isShownWhole = areFew(least, greatest) || least === greatest;
    const range = isZoomed ? [from, to] : isShownWhole ? [least, greatest] : bulkOf(quantiles);
    const [low, high] = range.map((end) => Math.max(-FARTHEST, Math.min(FARTHEST, end)));
    const finest = Math.max(grain, 1e-300, Math.max(-low, high) * 2 ** -48);
    const rough = Math.max(finest, areFew(low, high) ? 1 : (high - low) / most || 1);
    // A decimal fraction is not exact in binary, so 0.3 would fall below the edge that is named so.
    const step =
      rough < 1 ? 2 ** Math.ceil(Math.log2(rough)) : (isTime ? timeStep : roundUp)(rough);
    const origin = isTime && step % WEEK === 0 ? MONDAY : 0;

    this.column = column;
    this.isWhole = isWhole;
    this.extremes = [least, greatest];
    this.low = Math.floor((low - origin) / step) * step + origin;
    const steps = (high - this.low) / step;
    this.size = Math.max(1, isZoomed ? Math.ceil(steps) : Math.floor(steps) + 1);
    /** The daemon's last bin includes its upper edge, so it is asked for one that is not shown. */
    this.beyond = this.low + (this.size + 1) * step;
    this.step = (this.beyond - this.low) / (this.size + 1);
  }

  /** Each bin holds one whole number. */
  get isDiscrete() {
    return this.isWhole && this.step === 1;
  }

  /**
   * To the last bit as the daemon works it out.
   * @param {number} index
   */
  edge(index) {
    return index * this.step + this.low;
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
    return labels ? [0, 0] : [from, to].map((end) => (end - this.low) / this.step);
  }

  /** @param {Brush} brush */
  describe({ from, to, labels }) {
    const { kind, dtype } = this.column;
    /** @type {(value: number) => string} */
    const write = kind === "time" ? instant : dtype === "bool" ? (bit) => `${bit > 0}` : figures;
    if (labels) return "missing";
    if (from === undefined)
      return to === undefined ? "any" : `${kind === "time" ? "before" : "under"} ${write(to)}`;
    if (to === undefined) return `from ${write(from)}`;
    if (kind === "time") return `${write(from)} until ${write(to)}`;
    if (!this.isWhole || ![from, to].every(Number.isSafeInteger))
      return `${write(from)} to under ${write(to)}`;
    return to - from === 1 ? write(from) : `${write(from)} to ${write(to - 1)}`;
  }

  /** Each is `at` a fraction of the axis. */
  ticks() {
    const [low, high] = [this.low, this.edge(this.size)];
    const shift = this.isDiscrete ? 0.5 : 0;
    const isTime = this.column.kind === "time";
    return ticksOf(low, high - shift, { isTime, isWhole: this.isWhole }).map(({ value, text }) => ({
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
