/** One quantity over the last minutes, by the daemon's clock, under its latest value. */
import { find, instantiate, say } from "../common/dom.js";
import { roundUp } from "../common/format.js";
import { Plot } from "../common/plot.js";

export const HISTORY_SECONDS = 600;

/** @typedef {{ms: number, value: number | null}} Point */

const spanChoice = find("#span");

export class Chart {
  root = instantiate("chart");
  #plot;
  #format;
  /** @type {Point[]} */
  #points = [];

  /**
   * @param {string} title
   * @param {string} color
   * @param {(value: number) => string} format
   */
  constructor(title, color, format) {
    this.#format = format;
    this.#plot = new Plot(title);
    this.root.dataset.color = color;
    this.root.append(this.#plot.root);
    say(find(".title", this.root), title);
  }

  /**
   * They replace any that are as new.
   * @param {Point[]} points
   */
  add(points) {
    if (!points.length) return;
    const oldestMs = points[points.length - 1].ms - HISTORY_SECONDS * 1000;
    this.#points = [
      ...this.#points.filter(({ ms }) => ms >= oldestMs && ms < points[0].ms),
      ...points,
    ];
  }

  /** The usual time between points. */
  get intervalMs() {
    const recent = this.#points.slice(-10);
    const steps = recent.slice(1).map(({ ms }, index) => ms - recent[index].ms);
    return steps.sort((a, b) => a - b)[steps.length >> 1] ?? Infinity;
  }

  /**
   * @param {number} nowMs
   * @param {{limit?: number | null, scale?: number, note?: string, keepsLast?: boolean}} [options]
   *   `limit` is shown beside the value. The axis reaches it, or else `scale`. With `keepsLast`, a
   *   gap leaves the last value in view standing.
   */
  draw(nowMs, { limit, scale = 1, note = "", keepsLast } = {}) {
    const minutes = Number(/** @type {HTMLInputElement} */ (find(":checked", spanChoice)).value);
    const spanMs = minutes * 60_000;
    const points = this.#points.filter(({ ms }) => ms >= nowMs - spanMs);
    const highest = points.reduce((most, { value }) => Math.max(most, value ?? 0), 0);
    const top = limit ? Math.max(limit, highest) : roundUp(Math.max(scale, highest));
    const text = (/** @type {Point | undefined} */ point) =>
      typeof point?.value === "number" ? this.#format(point.value) : "–";
    say(
      find(".value", this.root),
      text(keepsLast ? points.findLast(({ value }) => value !== null) : this.#points.at(-1)),
    );
    say(find(".limit", this.root), limit ? `of ${this.#format(limit)}` : "");
    this.#plot.draw(
      {
        count: points.length,
        x: (index) => Math.min(1, 1 - (nowMs - points[index].ms) / spanMs),
        y: (index) => (points[index].value ?? NaN) / top,
        describe: (index) =>
          `${new Date(points[index].ms).toLocaleTimeString()} · ${text(points[index])}`,
        widestStep: (2 * this.intervalMs + 500) / spanMs,
      },
      {
        top: note && !highest ? "" : this.#format(top),
        bottom: "",
        left: `${minutes} min ago`,
        right: "now",
        note,
      },
    );
  }
}
