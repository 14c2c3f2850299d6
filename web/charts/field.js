/**
 * A grid of cells, in one dimension or two, that the pointer or the keyboard reads and selects.
 * A span runs from one edge between cells to another. The second dimension runs upwards.
 *
 * @typedef {object} Owner
 * @property {(cell: number[]) => string} describe
 * @property {(spans: number[][] | undefined, isFinal: boolean) => void} select
 * @property {(isInwards: boolean) => void} zoom
 */
import { element } from "../common/dom.js";

const GRIP_PIXELS = 6;
const LEAST_DRAG_PIXELS = 4;
const KEYS = "Arrows read values. Shift and arrows select, Escape clears, and + and - zoom.";
/** @type {Record<string, number[]>} The dimension that a key moves in, and how far. */
const MOVES = {
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
  ArrowDown: [1, -1],
  ArrowUp: [1, 1],
  PageDown: [0, -10],
  PageUp: [0, 10],
  Home: [0, -Infinity],
  End: [0, Infinity],
};

/** @type {(value: number, least: number, most: number) => number} */
export const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

/** @type {(one: number[], other: number[]) => number[][]} */
const spansBetween = (one, other) =>
  one.map((at, side) => [Math.min(at, other[side]), Math.max(at, other[side]) + 1]);

export class Field {
  #brush = element("div", { className: "gs-brush", hidden: true });
  #cursor = element("div", { className: "gs-cursor", hidden: true });
  #tip = element("div", { className: "gs-tip", hidden: true });
  #owner;
  #sizes = [1];
  /** @type {number[][] | undefined} */
  #spans;
  /** @type {number[] | undefined} */
  #cell;
  /**
   * Where a selection by keyboard began.
   * @type {number[] | undefined}
   */
  #anchor;
  /** @type {number[][] | undefined} */
  #unfinished;
  /**
   * Takes the events of the drag that is under way.
   * @type {((event: PointerEvent) => void) | undefined}
   */
  #follow;

  /**
   * @param {string} label
   * @param {Element} picture
   * @param {Owner} owner
   */
  constructor(label, picture, owner) {
    this.#owner = owner;
    const clipped = element("div", { className: "gs-clip" }, this.#cursor, this.#brush);
    this.root = element("div", { className: "gs-field", tabIndex: 0 }, picture, clipped, this.#tip);
    Object.assign(this.root, { role: "slider", ariaLabel: label, ariaValueNow: "0" });
    this.root.setAttribute("aria-description", KEYS);
    this.root.onpointerdown = (event) => {
      if (event.button === 0) this.#grab(event);
    };
    this.root.onpointermove =
      this.root.onpointerup =
      this.root.onpointercancel =
        (event) => {
          if (this.#follow) return this.#follow(event);
          const position = this.#positionOf(event);
          this.root.dataset.grip = this.#gripAt(position);
          this.#point(this.#cellAt(position));
        };
    this.root.onpointerleave = () => this.#point(undefined);
    this.root.onblur = () => {
      this.#point(undefined);
      this.#finish();
    };
    this.root.onkeydown = (event) => this.#press(event);
    this.root.onkeyup = ({ shiftKey }) => {
      if (!shiftKey) this.#finish();
    };
  }

  /** Letting go of Shift, or leaving with it held, is like letting go of the pointer. */
  #finish() {
    const spans = this.#unfinished;
    this.#unfinished = undefined;
    if (spans) this.#owner.select(spans, true);
  }

  /** @param {number[]} sizes */
  resize(sizes) {
    if (`${sizes}` !== `${this.#sizes}`) this.#cell = this.#anchor = undefined;
    this.#sizes = sizes;
    this.#point(this.#cell);
  }

  /** @param {number[][]} [spans] They need not be whole, or on the field. */
  mark(spans) {
    this.#spans = spans?.map((span, side) => span.map((at) => clamp(at, 0, this.#sizes[side])));
    this.#place(this.#brush, this.#spans);
  }

  /**
   * @param {HTMLElement} box
   * @param {number[][]} [spans]
   */
  #place(box, spans) {
    box.hidden = !spans;
    if (!spans) return;
    const [[left, right], [bottom, top] = [0, 100]] = spans.map((span, side) =>
      span.map((at) => (100 * at) / this.#sizes[side]),
    );
    box.style.inset = `${100 - top}% ${100 - right}% ${bottom}% ${left}%`;
  }

  /** @param {number[]} [cell] */
  #point(cell) {
    this.#cell = cell;
    this.#place(this.#cursor, cell && spansBetween(cell, cell));
    this.#tip.hidden = !cell;
    if (!cell) return;
    const percent = (100 * (cell[0] + 0.5)) / this.#sizes[0];
    this.#tip.style.setProperty("--at", `${percent}%`);
    this.root.ariaValueNow = percent.toFixed();
    this.root.ariaValueText = this.#tip.textContent = this.#owner.describe(cell);
  }

  /** @param {PointerEvent} event */
  #positionOf({ clientX, clientY }) {
    const { left, bottom, width, height } = this.root.getBoundingClientRect();
    const fractions = [(clientX - left) / width, (bottom - clientY) / height];
    return this.#sizes.map((size, side) => size * fractions[side]);
  }

  /** @param {number[]} position */
  #cellAt(position) {
    return position.map((at, side) => clamp(Math.floor(at), 0, this.#sizes[side] - 1));
  }

  /**
   * What a drag from there takes hold of.
   * @param {number[]} position
   */
  #gripAt(position) {
    const spans = this.#spans;
    if (!spans || spans.some(([start, end]) => start >= end)) return "";
    if (spans.length === 1) {
      const [[start, end]] = spans;
      const outer = (GRIP_PIXELS * this.#sizes[0]) / this.root.clientWidth;
      const inner = Math.min(outer, (end - start) / 4);
      if (position[0] > start - outer && position[0] < start + inner) return "start";
      if (position[0] > end - inner && position[0] < end + outer) return "end";
    }
    const canMove = spans.some(([start, end], side) => end - start < this.#sizes[side]);
    const isInside = spans.every(
      ([start, end], side) => position[side] >= start && position[side] < end,
    );
    return canMove && isInside ? "middle" : "";
  }

  /** @param {PointerEvent} down */
  #grab(down) {
    const origin = this.#positionOf(down);
    const grip = this.#gripAt(origin);
    const held = this.#spans?.map(([start, end]) => [Math.floor(start), Math.ceil(end)]) ?? [];
    const pressed = this.#cellAt(origin);
    const anchor = grip === "start" ? [held[0][1] - 1] : grip === "end" ? [held[0][0]] : pressed;
    /** @param {number[]} position */
    const spansAt = (position) =>
      grip === "middle"
        ? held.map(([start, end], side) => {
            const shift = Math.round(position[side] - origin[side]);
            return [start, end].map((at) => at + clamp(shift, -start, this.#sizes[side] - end));
          })
        : spansBetween(anchor, this.#cellAt(position));
    /** @type {number[][] | undefined} */
    let dragged;
    this.root.setPointerCapture(down.pointerId);
    this.#follow = (event) => {
      const distance = Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY);
      if (event.type === "pointermove") {
        const spans = spansAt(this.#positionOf(event));
        if (dragged ? `${spans}` === `${dragged}` : distance < LEAST_DRAG_PIXELS) return;
        dragged = spans;
        this.#point(undefined);
        return this.#owner.select(spans, false);
      }
      this.#follow = undefined;
      // The browser cancels a touch that turns out to scroll the page.
      if (event.type === "pointercancel")
        return dragged && this.#owner.select(held.length ? held : undefined, true);
      if (dragged) this.#owner.select(dragged, true);
      else this.#toggle(pressed);
    };
  }

  /**
   * Selects the cell alone, or nothing if it was selected.
   * @param {number[]} cell
   */
  #toggle(cell) {
    const isSelected = this.#spans?.every(
      ([start, end], side) => cell[side] >= start && cell[side] < end,
    );
    this.#owner.select(isSelected ? undefined : spansBetween(cell, cell), true);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const { key } = event;
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const cell = this.#cell ?? this.#sizes.map(() => 0);
    const [side, move] = MOVES[key] ?? [];
    if (side < cell.length) {
      const next = this.#cellAt(cell.with(side, cell[side] + move));
      this.#anchor = event.shiftKey ? (this.#anchor ?? cell) : undefined;
      this.#point(this.#cell || event.shiftKey || Math.abs(move) > 1 ? next : cell);
      this.#unfinished = this.#anchor && spansBetween(this.#anchor, next);
      if (this.#unfinished) this.#owner.select(this.#unfinished, false);
    } else if (key === "Enter" || key === " ") this.#toggle(cell);
    else if (key === "Escape") this.#owner.select(undefined, true);
    else if (["+", "=", "-"].includes(key)) this.#owner.zoom(key !== "-");
    else return;
    event.preventDefault();
  }
}
