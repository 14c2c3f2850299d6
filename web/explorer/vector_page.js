/**
 * A resident vector's plot. The URL holds the stretch that is shown.
 * @import {Client, TypedVector} from "../client.js"
 * @import {Version} from "../workbench/versions.js"
 * @import {Address} from "./address.js"
 * @import {Stretch} from "./envelope.js"
 */
import { clamp } from "../charts/field.js";
import { find, messageOf, say } from "../common/dom.js";
import { counted, valuesOf, whole } from "../common/format.js";
import { fateOf, isSame, lookUp } from "../workbench/versions.js";
import { vectorAddress } from "./address.js";
import { showCode } from "./code.js";
import { EnvelopePlot, envelopeJob, stretchOf } from "./envelope.js";

const ZOOM = 4;

export class VectorPage {
  #root = find("#vector");
  #figure = find("figure", this.#root);
  #alert = find(".gs-alert", this.#root);
  #plot = new EnvelopePlot(
    (span) => this.#choose(span),
    (isInwards) => this.#zoom(isInwards),
  );
  #client;
  #loading = new AbortController();
  /** @type {{vector: Version, stretch: Stretch} | undefined} */
  #shown;

  /** @param {Client} client */
  constructor(client) {
    this.#client = client;
    find(".gs-body", this.#root).append(this.#plot.root);
    find(".zoom-in", this.#root).onclick = () => this.#zoom(true);
    find(".zoom-out", this.#root).onclick = () => this.#zoom(false);
    find(".zoom-all", this.#root).onclick = () => this.#go(0, Infinity);
    find(".show-code", this.#root).onclick = () =>
      this.#shown && showCode(client, envelopeJob(this.#shown.vector, this.#shown.stretch));
  }

  /** @param {Address} address */
  async show(address) {
    const { name, range } = address;
    if (name !== this.#shown?.vector.name) this.close();
    this.#loading.abort();
    this.#loading = new AbortController();
    const { signal } = this.#loading;
    say(find("h2", this.#root), name);
    find("button", this.#alert).onclick = () => this.show(address);
    this.#figure.ariaLabel = name;
    this.#figure.ariaBusy = "true";
    try {
      const vector = (await lookUp(this.#client, [name])).get(name);
      if (!vector?.length)
        throw new Error(vector ? `${name} is empty.` : `There is no vector ${name}.`);
      if (vector.kind === "category")
        throw new Error(`${name} holds labels, and only numbers can be plotted.`);
      if (name === "pi")
        throw new Error("Expressions take pi for the constant, so it cannot be plotted.");
      const stretch = stretchOf(vector, range);
      const { results } = await this.#client.query(envelopeJob(vector, stretch), { signal });
      const [low, high] = [results.low, results.high].map(
        ({ values }) => /** @type {TypedVector} */ (values),
      );
      this.#shown = { vector, stretch };
      this.#plot.draw(vector, { ...stretch, low, high });
      this.#caption(vector, stretch, Number(results.missing?.values[0] ?? 0));
      this.#mark("");
      await this.refresh();
    } catch (error) {
      if (!signal.aborted) this.#mark(messageOf(error));
    }
    if (!signal.aborted) this.#figure.ariaBusy = null;
  }

  close() {
    this.#loading.abort();
    this.#shown = undefined;
    say(find(".facts", this.#root));
    this.#mark("");
  }

  async refresh() {
    const shown = this.#shown;
    if (!shown) return;
    const { name } = shown.vector;
    const now = (await lookUp(this.#client, [name])).get(name);
    if (shown === this.#shown && !isSame(now, shown.vector))
      this.#mark(`${name} ${fateOf(shown.vector)}.`);
  }

  /** @param {string} fault */
  #mark(fault) {
    say(find("span", this.#alert), fault);
    this.#alert.hidden = !fault;
    this.#figure.hidden = find(".toolbar", this.#root).hidden = !this.#shown;
    if (fault) this.#figure.dataset.stale = "Out of date";
    else delete this.#figure.dataset.stale;
  }

  /**
   * @param {Version} vector
   * @param {Stretch} stretch
   * @param {number} missing
   */
  #caption(vector, { start, stop, run }, missing) {
    const sentences = [
      `Elements ${whole(start)} to ${whole(stop - 1)}.`,
      run > 1
        ? `The band spans the least and the greatest of every ${whole(run)}.`
        : "Each point is one value.",
      missing && `Left out: ${counted(missing, "NaN")}.`,
      stop - start > 1 && "Drag to zoom in.",
    ];
    say(find(".facts", this.#root), valuesOf(vector));
    say(find("figcaption", this.#root), sentences.filter(Boolean).join(" "));
  }

  /** @param {number[]} span */
  #choose([first, end]) {
    if (!this.#shown) return;
    const { start, stop, run } = this.#shown.stretch;
    this.#go(start + first * run, Math.min(stop, start + end * run) - start - first * run);
  }

  /** @param {boolean} isInwards */
  #zoom(isInwards) {
    if (!this.#shown) return;
    const { start, stop } = this.#shown.stretch;
    const count = Math.ceil((stop - start) * (isInwards ? 1 / ZOOM : ZOOM));
    this.#go(Math.floor((start + stop - count) / 2), count);
  }

  /**
   * @param {number} first
   * @param {number} count
   */
  #go(first, count) {
    if (!this.#shown) return;
    const { name, length } = this.#shown.vector;
    const start = clamp(first, 0, length - count);
    location.hash = vectorAddress(name, count < length ? { start, stop: start + count } : {});
  }
}
