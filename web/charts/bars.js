/**
 * A bar for each of the commonest labels, and a search for the rest.
 * @import {Labels} from "./axis.js"
 * @import {Drawable} from "./crossfilter.js"
 * @import {Edit, Picture} from "./drawing.js"
 * @import {Chart} from "./view.js"
 */
import { element, say } from "../common/dom.js";
import { counted, roughly, whole } from "../common/format.js";
import { describeValue, scalesOf } from "./drawing.js";
import { MOST_FETCHED_LABELS } from "./survey.js";

const LONGEST_SHORT_LABEL = 9;
const ROWS = 8;

/** @implements {Picture} */
export class Bars {
  #list = element("div", { className: "gs-bars", role: "group" });
  #search = element("input", { type: "search", spellcheck: false });
  #note = element("span");
  #finder = element("div", { className: "gs-finder" }, this.#search, this.#note);
  root = element("div", { className: "gs-labels" }, this.#list, this.#finder);
  #edit;
  /** @type {Labels | undefined} */
  #axis;
  /** @type {(string | null)[]} */
  #picked = [];
  /** @type {{label: string, button: HTMLElement, tracks: HTMLElement[], value: HTMLElement}[]} */
  #bars = [];

  /**
   * @param {Drawable} drawable
   * @param {Edit} edit
   */
  constructor({ chart }, edit) {
    this.#edit = edit;
    this.#list.ariaLabel = `Labels of ${chart.by[0]}`;
    this.#search.ariaLabel = `Search ${chart.by[0]}`;
    this.#search.oninput = this.#search.onchange = ({ type }) =>
      edit({ search: this.#search.value || undefined }, type === "change");
    this.#list.onkeydown = (event) => this.#press(event);
  }

  /**
   * The bars are one stop for Tab, and the arrows move among them.
   * @param {KeyboardEvent} event
   */
  #press(event) {
    if (event.key === "Escape") this.#edit({ brush: undefined });
    const move = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    const at = this.#bars.findIndex(({ button }) => button === event.target);
    const next = move && this.#bars[at + move]?.button;
    if (!next) return;
    event.preventDefault();
    for (const { button } of this.#bars) button.tabIndex = button === next ? 0 : -1;
    next.focus();
  }

  /** @param {Labels} axis */
  #layOut(axis) {
    const { labels, matches, column } = axis;
    const count = column.label_count ?? 0;
    this.#axis = axis;
    this.#bars = labels.map((label, index) => {
      const tracks = ["gs-all", "gs-selected"].map((className) => element("i", { className }));
      const value = element("span", { className: "gs-value" });
      const onclick = () => this.#edit({ brush: toggled(this.#picked, label) });
      const button = element(
        "button",
        { type: "button", ariaLabel: label || '""', tabIndex: index ? -1 : 0, onclick },
        element("span", { className: "gs-label" }, label || '""'),
        element("span", { className: "gs-track" }, ...tracks),
        value,
      );
      return { label, button, tracks, value };
    });
    const longest = Math.max(...labels.map(({ length }) => length));
    const isSplit = labels.length > ROWS && longest <= LONGEST_SHORT_LABEL;
    this.#list.classList.toggle("gs-split", isSplit);
    // Capitals and digits are wider than other letters.
    const widths = labels.map(
      (label) => 1.15 * label.length - 0.3 * label.replace(/[^a-z ]/g, "").length,
    );
    this.#list.style.setProperty("--label", `${Math.max(2, ...widths) + 1}ch`);
    this.#list.replaceChildren(...this.#bars.map(({ button }) => button));
    this.#finder.hidden = count === labels.length && count <= 2 * ROWS && !this.#search.value;
    this.#search.placeholder = count > MOST_FETCHED_LABELS ? "Starts with…" : "Search…";
    const share = matches > labels.length ? `top ${whole(labels.length)} of ` : "";
    say(this.#note, matches ? share + counted(matches, "label") : "No label matches");
  }

  /**
   * @param {Drawable} drawable
   * @param {boolean} magnify
   */
  draw(drawable, magnify) {
    const { shape, values } = drawable;
    if (shape.axes[0] !== this.#axis) this.#layOut(/** @type {Labels} */ (shape.axes[0]));
    const scales = scalesOf(drawable, magnify, [0]);
    this.#list.classList.toggle("gs-layered", values !== shape.values);
    for (const [index, { label, button, tracks, value }] of this.#bars.entries()) {
      for (const [layer, amount] of [shape.values[index], values[index]].entries()) {
        const [zero, end] = [0, amount || 0].map(scales[layer].place);
        const length = amount ? Math.max(0.005, Math.abs(end - zero)) : 0;
        tracks[layer].style.transform =
          `translateX(${100 * Math.min(zero, end)}%) scaleX(${length})`;
      }
      say(value, roughly(values[index]));
      button.title = `${label}: ${describeValue(drawable, index)}`;
    }
  }

  /** @param {Chart} chart */
  mark({ brush, search = "" }) {
    this.#picked = brush?.[0].labels ?? [];
    if (this.#search.value !== search) this.#search.value = search;
    if (search) this.#finder.hidden = false;
    this.#list.classList.toggle("gs-picking", Boolean(brush));
    for (const { label, button } of this.#bars)
      button.ariaPressed = String(this.#picked.includes(label));
  }
}

/**
 * The brush that has the label if those do not, and otherwise lacks it.
 * @param {(string | null)[]} picked
 * @param {string | null} label
 */
export function toggled(picked, label) {
  const labels = picked.includes(label)
    ? picked.filter((each) => each !== label)
    : [...picked, label];
  return labels.length ? [{ labels }] : undefined;
}
