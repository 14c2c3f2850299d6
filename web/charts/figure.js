/**
 * One chart's frame: its name and controls above the picture, and what is left out below it.
 * @import {Answer, Drawable} from "./crossfilter.js"
 * @import {Edit, Picture} from "./drawing.js"
 * @import {Shape} from "./survey.js"
 * @import {Chart} from "./view.js"
 */
import { button, element, say } from "../common/dom.js";
import { whole } from "../common/format.js";
import { Bins } from "./axis.js";
import { Bars, toggled } from "./bars.js";
import { HeatMap } from "./heatmap.js";
import { Histogram } from "./histogram.js";
import { MEASURES, titleOf } from "./view.js";

export class Figure {
  #measure = element("select", { ariaLabel: "Measure", disabled: true });
  #of = element("select", { ariaLabel: "Measured column", hidden: true });
  #clear = button("", () => this.#act({ brush: undefined }), {
    className: "gs-chosen",
  });
  #zoomIn = button("Zoom in", () => this.#zoom(true));
  #zoomOut = button("Zoom out", () => this.#zoom(false));
  #omitted = element("span", { className: "gs-omitted" });
  #body = element("div", { className: "gs-body" });
  #edit;
  /** @type {Picture | undefined} */
  #picture;
  /** @type {(Drawable & {magnify: boolean}) | undefined} */
  #drawn;
  /**
   * The columns that can be measured.
   * @type {string[]}
   */
  #numbers = [];

  /**
   * @param {Chart} chart
   * @param {Edit} edit
   * @param {() => void} remove
   */
  constructor(chart, edit, remove) {
    const title = titleOf(chart);
    this.chart = chart;
    this.#edit = edit;
    for (const measure of MEASURES) this.#measure.add(new Option(measure));
    this.#measure.onchange = this.#of.onchange = () => {
      const measure = MEASURES[this.#measure.selectedIndex];
      const other = this.#numbers.find((name) => !chart.by.includes(name));
      const of = this.#of.value || (other ?? this.#numbers[0]);
      edit(measure === "count" ? { measure: undefined, of: undefined } : { measure, of });
    };
    this.root = element(
      "figure",
      { ariaLabel: title, className: "gs-figure", tabIndex: -1 },
      element(
        "figcaption",
        {},
        element("b", { title }, title),
        this.#clear,
        this.#measure,
        this.#of,
        button("×", remove, {
          className: "gs-remove",
          ariaLabel: `Remove ${title}`,
          title: "Remove",
        }),
      ),
      this.#body,
      element("div", { className: "gs-foot" }, this.#zoomIn, this.#zoomOut, this.#omitted),
    );
    this.mark(chart);
  }

  /**
   * For a button that hides itself, and so would lose the keyboard's place.
   * @param {Partial<Chart>} change
   */
  #act(change) {
    if (this.root.querySelector(".gs-chosen:focus, .gs-foot :focus")) this.root.focus();
    this.#edit(change);
  }

  /**
   * The zooms that are one step in and out, where there are any. Out of the first view are the outliers.
   * @returns {(Partial<Chart> | undefined)[]}
   */
  #zooms() {
    const { brush, zoom } = this.chart;
    const axes = this.#drawn?.shape.axes ?? [];
    const extremes = axes.map((axis) =>
      axis instanceof Bins ? { from: axis.extremes[0], to: axis.extremes[1] + axis.step } : {},
    );
    const inner = brush?.map(({ from, to, labels }, side) =>
      labels ? {} : { from: from ?? extremes[side]?.from, to: to ?? extremes[side]?.to },
    );
    const hasTails = axes.some(
      (axis) =>
        axis instanceof Bins &&
        (axis.extremes[0] < axis.low || axis.extremes[1] >= axis.edge(axis.size)),
    );
    const isNew =
      inner?.some(({ from }) => from !== undefined) &&
      JSON.stringify(inner) !== JSON.stringify(zoom);
    return [
      isNew ? { zoom: inner } : undefined,
      zoom ? { zoom: undefined } : hasTails ? { zoom: extremes } : undefined,
    ];
  }

  /** @param {boolean} isInwards */
  #zoom(isInwards) {
    const change = this.#zooms()[isInwards ? 0 : 1];
    if (change) this.#act(change);
  }

  /**
   * Shows the chart's settings, which do not wait for its numbers.
   * @param {Chart} chart
   */
  mark(chart) {
    const { brush, zoom, measure = "count", of } = chart;
    const shape = this.#drawn?.shape;
    this.chart = chart;
    this.#picture?.mark(chart);
    this.root.classList.toggle("gs-brushed", Boolean(brush));
    this.#measure.value = measure;
    this.#of.hidden = measure === "count";
    // Only now, since a table may have thousands.
    if (!this.#of.hidden && !this.#of.length)
      for (const name of this.#numbers) this.#of.add(new Option(`of ${name}`, name));
    if (of !== undefined) this.#of.value = of;
    const chosen = brush?.map((each, side) => shape?.axes[side].describe(each) ?? "…").join(" · ");
    say(this.#clear, chosen);
    this.#clear.title = `Clear the selection of ${chosen}`;
    const [inwards, outwards] = this.#zooms();
    this.#zoomIn.hidden = !inwards;
    say(this.#zoomOut, outwards && (zoom ? "Reset zoom" : "Zoom out"));
  }

  /**
   * @param {Answer["charts"][number]} answer
   * @param {string[]} numbers
   * @param {boolean} magnify
   */
  draw(answer, numbers, magnify) {
    this.#offer(numbers);
    const before = this.#drawn;
    if ("fault" in answer) {
      this.#drawn = undefined;
      this.#explain(answer.fault, { className: "gs-fault", role: "alert" });
      this.#omitted.replaceChildren();
      return this.mark(this.chart);
    }
    if (answer.values === before?.values && magnify === before.magnify) return;
    this.#drawn = { ...answer, magnify };
    if (answer.shape.axes.some(({ isBlank }) => isBlank)) this.#explain("No values to draw", {});
    else this.#pictureFor(answer).draw(answer, magnify);
    if (answer.shape === before?.shape) return;
    this.#showOmitted(answer.shape);
    this.mark(this.chart);
  }

  /** @param {Drawable} drawable */
  #pictureFor(drawable) {
    const { axes } = drawable.shape;
    const Kind = axes.length > 1 ? HeatMap : axes[0] instanceof Bins ? Histogram : Bars;
    if (!(this.#picture instanceof Kind)) {
      this.#picture = new Kind(drawable, this.#edit, (isInwards) => this.#zoom(isInwards));
      this.#body.replaceChildren(this.#picture.root);
      this.#body.dataset.kind = Kind.name;
    }
    return this.#picture;
  }

  /**
   * In place of a picture.
   * @param {string} text
   * @param {Partial<HTMLParagraphElement>} properties
   */
  #explain(text, properties) {
    this.#picture = undefined;
    this.#body.replaceChildren(element("p", properties, text));
  }

  /** @param {string[]} numbers */
  #offer(numbers) {
    if (
      numbers.length === this.#numbers.length &&
      numbers.every((name, at) => name === this.#numbers[at])
    )
      return;
    this.#numbers = numbers;
    this.#of.replaceChildren();
    this.#measure.disabled = !numbers.length;
    this.mark(this.chart);
  }

  /**
   * In a chart of one column, each selects the rows that it counts.
   * @param {Shape} shape
   */
  #showOmitted({ axes, omitted }) {
    const notes = omitted.map(({ where, rows, brush }) => {
      const text = `${whole(rows)} ${where}`;
      if (!brush) return element("span", {}, text);
      const select = () =>
        this.#edit({
          brush: brush.labels ? toggled(this.chart.brush?.[0].labels ?? [], null) : [brush],
        });
      return button(text, select, { title: `Select these rows (${axes[0].describe(brush)})` });
    });
    const isComplete = !omitted.some(({ where }) => where === "missing");
    if (isComplete && notes.length < 2) notes.push(element("span", {}, "none missing"));
    this.#omitted.replaceChildren(...notes);
  }
}
