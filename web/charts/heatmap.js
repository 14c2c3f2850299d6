/**
 * A measure in the cells of two columns.
 * @import {Drawable} from "./crossfilter.js"
 * @import {Edit, Picture} from "./drawing.js"
 * @import {Chart} from "./view.js"
 */
import { element, say } from "../common/dom.js";
import { roughly } from "../common/format.js";
import { addsUp, ownerOf, scaleOf, showTicks, spansOf } from "./drawing.js";
import { Field } from "./field.js";

/** Red, green, blue and opacity at even steps. They rise from the background in either theme. */
const RAMP = [
  [60, 110, 220, 50],
  [40, 140, 205, 170],
  [25, 175, 140, 235],
  [150, 205, 70, 255],
  [250, 200, 40, 255],
];
const SHADES = Array.from({ length: 256 }, (_, shade) => {
  const at = (shade / 256) * (RAMP.length - 1);
  const [below, above] = RAMP.slice(Math.floor(at));
  return Uint8ClampedArray.from(below, (part, index) => part + (above[index] - part) * (at % 1));
});
/** For a cell that has rows, but none that are selected. */
const UNSELECTED = Uint8ClampedArray.of(128, 136, 150, 36);

/** @implements {Picture} */
export class HeatMap {
  #canvas = element("canvas");
  #rails = ["gs-across", "gs-upwards"].map((way) =>
    element("div", { className: `gs-ticks ${way}` }),
  );
  #least = element("span");
  #most = element("span");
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
    this.#field = new Field(drawable.chart.by.join(" and "), this.#canvas, owner);
    const ramp = element("i");
    const colors = RAMP.map(
      ([red, green, blue, opacity]) => `rgb(${red} ${green} ${blue} / ${opacity / 255})`,
    );
    ramp.style.background = `linear-gradient(90deg, ${colors})`;
    const legend = element("div", { className: "gs-legend" }, this.#least, ramp, this.#most);
    const [across, upwards] = this.#rails;
    this.root = element(
      "div",
      { className: "gs-plot gs-heat" },
      upwards,
      this.#field.root,
      across,
      legend,
    );
  }

  /** @param {Drawable} drawable */
  draw(drawable) {
    const { chart, shape, values } = drawable;
    const [width, height] = shape.axes.map(({ size }) => size);
    if (shape !== this.#drawn.shape || !this.#rails[0].firstChild) {
      Object.assign(this.#canvas, { width, height });
      this.root.classList.toggle("gs-wide", shape.axes[1].column.kind === "category");
      for (const [side, axis] of shape.axes.entries()) {
        showTicks(this.#rails[side], axis.ticks());
        this.#rails[side].dataset.kind = axis.column.kind;
      }
    }
    this.#drawn = drawable;
    const isEmpty = addsUp(chart) ? (/** @type {number} */ value) => !value : Number.isNaN;
    const { low, high, place } = scaleOf(values.filter((value) => !isEmpty(value)));
    // A few crowded cells would leave all the others in the first shade.
    const power = addsUp(chart) && low >= 0 ? 0.5 : 1;
    const image = new ImageData(width, height);
    for (const [index, value] of values.entries()) {
      if (isEmpty(value) && isEmpty(shape.values[index])) continue;
      const pixel = (height - 1 - (index % height)) * width + Math.floor(index / height);
      const color = isEmpty(value) ? UNSELECTED : SHADES[Math.round(255 * place(value) ** power)];
      image.data.set(color, 4 * pixel);
    }
    this.#canvas.getContext("2d")?.putImageData(image, 0, 0);
    say(this.#least, roughly(low));
    say(this.#most, roughly(high));
    this.#field.resize([width, height]);
  }

  /** @param {Chart} chart */
  mark(chart) {
    this.#field.mark(spansOf(this.#drawn.shape.axes, chart));
  }
}
