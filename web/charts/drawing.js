/**
 * What the kinds of chart draw alike.
 * @import {Axis} from "./axis.js"
 * @import {Drawable} from "./crossfilter.js"
 * @import {Chart} from "./view.js"
 *
 * @typedef {(change: Partial<Chart>, isFinal?: boolean) => void} Edit
 *
 * @typedef {object} Picture The part of a figure that shows its numbers.
 * @property {HTMLElement} root
 * @property {(drawable: Drawable, magnify: boolean) => void} draw
 * @property {(chart: Chart) => void} mark Shows the brush, which does not wait for a reply.
 */
import { element } from "../common/dom.js";
import { counted, figures, whole } from "../common/format.js";

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 * @param {...Element} children
 */
export function svgElement(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** The side of a picture's view box, which is stretched to fit. */
export const SIZE = 1000;

/** @param {...Element} paths */
export const stretched = (...paths) =>
  svgElement(
    "svg",
    { viewBox: `0 0 ${SIZE} ${SIZE}`, preserveAspectRatio: "none", "aria-hidden": "true" },
    ...paths,
  );

/**
 * @param {HTMLElement} rail
 * @param {{at: number, text: string}[]} ticks
 */
export function showTicks(rail, ticks) {
  rail.replaceChildren(
    ...ticks.map(({ at, text }) => {
      const tick = element("span", {}, text);
      tick.style.setProperty("--at", `${100 * at}%`);
      return tick;
    }),
  );
  rail.style.setProperty("--ticks", String(ticks.length));
}

/**
 * A count or a sum adds up, so a selection's is a part of the whole.
 * @param {Chart} chart
 */
export const addsUp = ({ measure = "count" }) => measure === "count" || measure === "sum";

/**
 * The values' range, and each one's place in it from 0 to 1. An infinity stands apart at its end.
 * @param {number[]} values
 */
export function scaleOf(values) {
  const finite = values.filter(Number.isFinite);
  const [low, high] = finite.length ? [Math.min(...finite), Math.max(...finite)] : [0, 0];
  const [under, over] = [-Infinity, Infinity].map((end) => (values.includes(end) ? 0.2 : 0));
  /** @param {number} value */
  const place = (value) => {
    if (Math.abs(value) === Infinity) return Number(value > 0);
    const part =
      low === high ? Number(value !== 0) / 2 : (value / 2 - low / 2) / (high / 2 - low / 2);
    return under + part * (1 - under - over);
  };
  return { low: under ? -Infinity : low, high: over ? Infinity : high, place };
}

/**
 * The scales of all rows and of the selected ones.
 * @param {Drawable} drawable
 * @param {boolean} magnify
 * @param {number[]} included In both.
 */
export function scalesOf({ chart, shape, values }, magnify, included) {
  if (magnify && addsUp(chart) && values.some(Boolean))
    return [scaleOf([...included, ...shape.values]), scaleOf([...included, ...values])];
  const shared = scaleOf([...included, ...shape.values, ...values]);
  return [shared, shared];
}

/**
 * One cell's numbers in words.
 * @param {Drawable} drawable
 * @param {number} index
 */
export function describeValue({ chart: { measure = "count" }, shape, values }, index) {
  const [value, all] = [values[index], shape.values[index]];
  const isFiltered = values !== shape.values;
  if (measure === "count")
    return `${isFiltered ? `${whole(value)} of ` : ""}${counted(all, "row")}`;
  /** @param {number} number */
  const write = (number) =>
    Number.isNaN(number)
      ? "none"
      : figures(Math.abs(number) >= 1e6 ? Math.round(number) : Number(number.toPrecision(6)));
  return `${measure} ${write(value)}${isFiltered ? `, of all rows ${write(all)}` : ""}`;
}

/**
 * What a field needs, to read and brush a chart's cells.
 * @param {() => Drawable} drawn
 * @param {Edit} edit
 * @param {(isInwards: boolean) => void} zoom
 * @returns {import("./field.js").Owner}
 */
export const ownerOf = (drawn, edit, zoom) => ({
  zoom,
  describe(cell) {
    const { axes } = drawn().shape;
    const places = axes.map((axis, side) =>
      axis.describe(axis.brushOf([cell[side], cell[side] + 1])),
    );
    const index = cell.reduce((outer, at, side) => outer * axes[side].size + at, 0);
    return `${places.join(" · ")}: ${describeValue(drawn(), index)}`;
  },
  select(spans, isFinal) {
    edit({ brush: spans?.map((span, side) => drawn().shape.axes[side].brushOf(span)) }, isFinal);
  },
});

/**
 * @param {Axis[]} axes
 * @param {Chart} chart
 */
export const spansOf = (axes, { brush }) => brush?.map((each, side) => axes[side].spanOf(each));
