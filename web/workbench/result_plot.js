/**
 * A result's plot, with the caption that says what it leaves out.
 * @import {Extremes} from "./extremes.js"
 * @import {Outcome} from "./runner.js"
 */
import { find, say } from "../common/dom.js";
import { counted, exact, whole } from "../common/format.js";
import { Plot } from "../common/plot.js";
import { extremesOf } from "./extremes.js";

const MOST_MARKED_POINTS = 40;

/**
 * From 0 at the lowest to 1 at the highest.
 * @param {Extremes["bounds"]} bounds
 * @returns {(value: number | bigint) => number}
 */
export function scaleTo(bounds) {
  const [lowest, highest] = [bounds[0], bounds[1]];
  if (lowest === highest) return (value) => (Number.isFinite(Number(value)) ? 0.5 : NaN);
  // Neighbours beyond 2**53 are one and the same as numbers.
  if (typeof lowest === "bigint")
    return (value) => Number(BigInt(value) - lowest) / Number(BigInt(highest) - lowest);
  // The range of two finite values can overflow.
  const unit = Number.isFinite(Number(highest) - lowest) ? 1 : 2;
  const rise = (/** @type {number | bigint} */ value) => Number(value) / unit - lowest / unit;
  return (value) => rise(value) / rise(highest);
}

/**
 * @param {Outcome} outcome
 * @param {Extremes} drawn
 */
function describeSlice({ report, step, extremes }, { bounds }) {
  const slice = `The line is a slice: one value in every ${whole(step)}, so it can miss peaks and patterns.`;
  if (!extremes) return `${slice} The daemon could not give the extremes of the whole result.`;
  if (!extremes.bounds.length) return slice;
  const isShort = bounds[0] > extremes.bounds[0] || bounds[1] < extremes.bounds[1];
  const span = bounds.map((bound) => exact(bound, report.dtype)).join(" to ");
  const reach = isShort ? ` The slice only spans ${span}.` : "";
  return `${slice} The highest and lowest are those of all ${whole(report.length)} values.${reach}`;
}

export class ResultPlot {
  #plot = new Plot("Result");
  #graph = find("#result .graph");
  #caption = find("#result .caption");

  constructor() {
    this.#graph.append(this.#plot.root);
  }

  /** @param {Outcome} outcome */
  show(outcome) {
    const { report, values, step, extremes } = outcome;
    const drawn = extremesOf(values);
    const { bounds, nans, infinities } = extremes ?? drawn;
    const scope = step > 1 && !extremes ? " in the slice" : "";
    const last = report.length - 1;
    this.#graph.hidden = last < 1;
    const caption = [
      step > 1 && describeSlice(outcome, drawn),
      nans + infinities > 0 &&
        last > 0 &&
        `Left out of the plot: ${counted(nans + infinities, "NaN or infinite value")}${scope}.`,
    ];
    say(this.#caption, caption.filter(Boolean).join(" "));
    const height = scaleTo(bounds);
    /** @type {(word: string, index: number) => string} */
    const label = (word, index) =>
      bounds.length
        ? `${word}${infinities ? " finite" : ""}${scope} ${exact(bounds[index], report.dtype)}`
        : "";
    this.#plot.draw(
      {
        count: last < 1 ? 0 : values.length,
        x: (index) => (index * step) / last,
        y: (index) => height(values[index]),
        describe: (index) => `[${whole(index * step)}] = ${exact(values[index], report.dtype)}`,
        marksPoints: values.length <= MOST_MARKED_POINTS,
      },
      {
        top: label("highest", 1),
        bottom: label("lowest", 0),
        left: "0",
        right: whole(last),
        note: "",
      },
    );
  }
}
