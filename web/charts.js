/**
 * Linked charts of a table, for any page. A brush on one filters all the others.
 * @import {Client, Table} from "./client.js"
 * @import {Answer} from "./charts/crossfilter.js"
 * @import {Chart, View} from "./charts/view.js"
 */
import { Crossfilter, filterOf } from "./charts/crossfilter.js";
import { Figure } from "./charts/figure.js";
import { requestFor } from "./charts/request.js";
import { chartsOf } from "./charts/view.js";
import { button, element, messageOf, say } from "./common/dom.js";
import { counted, duration, rounded, whole } from "./common/format.js";

const PATIENCE_MS = 400; // after which charts that wait for a reply are marked

const href = new URL("style/charts.css", import.meta.url).href;
document.head.append(element("link", { rel: "stylesheet", href, crossOrigin: "anonymous" }));

/**
 * Its events are "change" when the user has finished a change to `view`, "draw" when `selected` and
 * the charts have new numbers, "open" when `table` has been read, and "error" when they are out of date.
 */
export class LinkedCharts extends EventTarget {
  #count = element("strong");
  #detail = element("span");
  #time = element("span", { className: "gs-time", title: "From the request to its reply" });
  #reset = button("Clear selection", () => this.#clear(), { hidden: true });
  #magnify = element("input", { type: "checkbox" });
  #fault = element("span");
  #retry = button("", () => this.#open());
  #alert = element(
    "p",
    { className: "gs-alert", role: "alert", hidden: true },
    this.#fault,
    this.#retry,
  );
  #grid = element("div", { className: "gs-grid", tabIndex: -1 });
  #root = element("div", { className: "gs-charts" });
  #client;
  #name;
  #view;
  #stop = new AbortController();
  /** @type {Crossfilter | undefined} */
  #crossfilter;
  /**
   * By their columns, and how many charts of the same came before.
   * @type {Map<string, Figure>}
   */
  #figures = new Map();
  #isAsking = false;
  #asking = Promise.resolve();
  #isDragging = false;
  /** @type {Answer | undefined} */
  answer;

  /**
   * @param {Element} parent
   * @param {{client: Client, table: string, view?: View}} options
   */
  constructor(parent, { client, table, view = {} }) {
    super();
    this.#client = client;
    this.#name = table;
    this.#view = view;
    this.#magnify.onchange = () => this.edit({ magnify: this.#magnify.checked || undefined });
    const status = element("p", { role: "status" }, this.#count, " ", this.#detail);
    const title = "Draw the selection on a scale of its own";
    const magnify = element("label", { title }, this.#magnify, "Magnify");
    const summary = element(
      "div",
      { className: "gs-summary" },
      status,
      this.#time,
      this.#reset,
      magnify,
    );
    this.#root.append(summary, this.#alert, this.#grid);
    parent.append(this.#root);
    this.#open();
  }

  /** @returns {Table | undefined} */
  get table() {
    return this.#crossfilter?.table;
  }

  /** How many rows the charts show as selected. */
  get selected() {
    return this.answer?.selected;
  }

  get view() {
    return this.#view;
  }

  set view(view) {
    this.#show(view, true);
  }

  /** An error is on show. */
  get isStale() {
    return !this.#alert.hidden;
  }

  /** The user has not let go, so `view` is a draft. */
  get isDragging() {
    return this.#isDragging;
  }

  /** The answer to the present view, once it is drawn. It rejects if the charts are out of date. */
  async settled() {
    await this.#asking;
    if (this.answer && !this.isStale) return this.answer;
    throw new Error("The charts are out of date.");
  }

  /** The body for POST /compute that gives all the numbers that are drawn. */
  async request() {
    const { scope, charts } = await this.settled();
    const drawn = charts.filter((each) => "shape" in each).filter(({ values }) => values.length);
    return requestFor(scope, drawn, { isForReader: true }).job;
  }

  /**
   * Changes the view as the user would.
   * @param {View} change
   */
  edit(change, isFinal = true) {
    this.#show({ ...this.#view, ...change }, isFinal);
    if (isFinal) this.dispatchEvent(new Event("change"));
  }

  /**
   * Rejects if the daemon would refuse the change's filter or derived columns.
   * @param {View} change
   */
  async check(change) {
    await this.#crossfilter?.check({ ...this.#view, ...change });
  }

  /** Whether the table is still the one that was opened. If not, it says so. Each change asks. */
  async checkTable() {
    const { signal } = this.#stop;
    await this.#crossfilter?.checkVersion().catch((error) => {
      if (signal.aborted) return;
      this.#stop.abort();
      this.#fail(error);
    });
    return !signal.aborted;
  }

  remove() {
    this.#stop.abort();
    this.#root.remove();
  }

  get #charts() {
    return this.table ? chartsOf(this.table, this.#view) : [];
  }

  /**
   * @param {View} view
   * @param {boolean} isFinal
   */
  #show(view, isFinal) {
    this.#view = view;
    this.#isDragging = !isFinal;
    this.#layOut();
    if (!this.#isAsking) this.#asking = this.#ask();
  }

  #clear() {
    this.#grid.focus({ preventScroll: true });
    const charts = this.#charts.map((chart) => ({ ...chart, brush: undefined }));
    this.edit({ charts, filter: undefined });
  }

  async #open() {
    this.#stop.abort();
    this.#stop = new AbortController();
    const { signal } = this.#stop;
    this.#isAsking = true;
    this.#root.ariaBusy = "true";
    try {
      const table = await this.#client.table(this.#name, { signal });
      this.#crossfilter = new Crossfilter(this.#client, table, signal);
    } catch (error) {
      if (!signal.aborted) this.#fail(error);
      return;
    }
    this.#isAsking = false;
    this.dispatchEvent(new Event("open"));
    this.#show(this.#view, true);
  }

  /** Keeps the figures that it can, and with them the keyboard's focus and any drag. */
  #layOut() {
    const charts = this.#charts;
    const before = this.#figures;
    this.#figures = new Map();
    for (const [index, key] of keysOf(charts).entries()) {
      const figure = before.get(key) ?? this.#makeFigure(charts[index]);
      if (figure.chart !== charts[index]) figure.mark(charts[index]);
      this.#figures.set(key, figure);
    }
    for (const [key, { root }] of before) if (!this.#figures.has(key)) root.remove();
    for (const [index, { root }] of [...this.#figures.values()].entries())
      if (this.#grid.children[index] !== root)
        this.#grid.insertBefore(root, this.#grid.children[index] ?? null);
    this.#reset.hidden = !this.#view.filter && !charts.some(({ brush }) => brush);
    this.#magnify.checked = Boolean(this.#view.magnify);
  }

  /** @param {Chart} chart */
  #makeFigure(chart) {
    const place = () => [...this.#figures.values()].indexOf(figure);
    /** @type {Figure} */
    const figure = new Figure(
      chart,
      (change, isFinal) => {
        const charts = this.#charts;
        this.edit({ charts: charts.with(place(), { ...charts[place()], ...change }) }, isFinal);
      },
      () => {
        this.#grid.focus({ preventScroll: true });
        this.edit({ charts: this.#charts.toSpliced(place(), 1) });
      },
    );
    return figure;
  }

  /** One request is in flight. The views that come and go meanwhile are never asked for. */
  async #ask() {
    const crossfilter = this.#crossfilter;
    const { signal } = this.#stop;
    if (!crossfilter || signal.aborted) return;
    this.#isAsking = true;
    this.#root.ariaBusy = "true";
    for (let view; view !== this.#view && !signal.aborted; ) {
      view = this.#view;
      const timer = setTimeout(() => signal.aborted || this.#markStale("Updating…"), PATIENCE_MS);
      try {
        const answer = await crossfilter.answer(view);
        if (!signal.aborted) this.#draw(answer);
      } catch (error) {
        // A table that has gone is the better explanation.
        await this.checkTable();
        if (!signal.aborted) this.#fail(error);
      }
      clearTimeout(timer);
    }
    if (signal.aborted) return;
    this.#isAsking = false;
    this.#root.ariaBusy = null;
    if (!this.#isDragging) this.checkTable();
  }

  /** @param {Answer} answer */
  #draw(answer) {
    const { scope, charts, selected, ms } = answer;
    const numbers = scope.columns.filter(({ kind }) => kind === "number").map(({ name }) => name);
    this.answer = answer;
    for (const [index, key] of keysOf(charts.map(({ chart }) => chart)).entries())
      this.#figures.get(key)?.draw(charts[index], numbers, Boolean(scope.view.magnify));
    const isFiltered = Boolean(filterOf(scope));
    const share = selected ? `${rounded((100 * selected) / scope.rows)}%` : "nothing is selected";
    const all = scope.rows ? `row${selected === 1 ? "" : "s"}` : "rows · the table is empty";
    say(this.#count, whole(selected));
    say(this.#detail, isFiltered ? `of ${counted(scope.rows, "row")} · ${share}` : all);
    if (ms !== undefined || !isFiltered) say(this.#time, ms === undefined ? "" : duration(ms));
    this.#alert.hidden = true;
    this.#markStale("");
    this.dispatchEvent(new Event("draw"));
  }

  /** @param {unknown} error */
  #fail(error) {
    const isReplaced = Object(error).code === "table_replaced";
    say(this.#fault, messageOf(error));
    say(this.#retry, isReplaced ? "Show the new table" : "Try again");
    this.#alert.hidden = false;
    this.#root.ariaBusy = null;
    this.#markStale("Out of date");
    this.dispatchEvent(new Event("error"));
  }

  /** @param {string} note */
  #markStale(note) {
    if ((this.#root.dataset.stale ?? "") === note) return;
    for (const { dataset } of [this.#root, ...[...this.#figures.values()].map(({ root }) => root)])
      if (note) dataset.stale = note;
      else delete dataset.stale;
  }
}

/** @param {Chart[]} charts */
function keysOf(charts) {
  const columns = charts.map(({ by }) => JSON.stringify(by));
  return columns.map(
    (key, index) => key + columns.slice(0, index).filter((each) => each === key).length,
  );
}
