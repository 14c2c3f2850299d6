/**
 * Gets the numbers for the views of one version of a table. It asks only for those that can differ
 * from the last view's.
 * @import {Client, Table} from "../client.js"
 * @import {Scope} from "./job.js"
 * @import {Shape} from "./survey.js"
 * @import {Chart, View} from "./view.js"
 *
 * @typedef {{chart: Chart, shape: Shape, values: number[]}} Drawable
 *
 * @typedef {object} Answer
 * @property {Scope} scope
 * @property {(Drawable | {chart: Chart, fault: string})[]} charts
 * @property {number} selected How many rows.
 * @property {number} [ms] From sending the request to reading its reply, if one was needed.
 */
import { etagOf, GpuserveError } from "../client.js";
import { messageOf } from "../common/dom.js";
import { requestFor, testsFor } from "./request.js";
import { Survey } from "./survey.js";
import { chartsOf, MOST_CHARTS } from "./view.js";

export class Crossfilter {
  #client;
  #signal;
  #survey;
  /** @type {WeakMap<Shape, {filter: string, values: number[]}>} */
  #latest = new WeakMap();
  #count = { filter: "", selected: 0 };

  /**
   * @param {Client} client
   * @param {Table} table From `client.table`.
   * @param {AbortSignal} signal
   */
  constructor(client, table, signal) {
    this.table = table;
    this.#client = client;
    this.#signal = signal;
    this.#survey = new Survey(client, table, signal);
  }

  /** A job names its table and no version, so only this tells whose numbers came back. */
  async checkVersion() {
    const { name, ttl_seconds } = this.table;
    const unchanged = this.#client.ifNoneMatch(etagOf(this.table));
    const code = await unchanged.table(name, { signal: this.#signal }).then(
      () => "table_replaced",
      (error) => error.code,
    );
    if (code === "table_replaced")
      throw new GpuserveError({ code, detail: `The table ${name} has been replaced.` });
    const fate = `has ${ttl_seconds ? "expired, or " : ""}been deleted`;
    if (code === "table_not_found")
      throw new GpuserveError({ code, detail: `The table ${name} ${fate}.` });
  }

  /**
   * Throws if the daemon refuses the view's derived columns or its filter.
   * @param {View} view
   */
  async check(view) {
    const scope = await this.#survey.scope({ ...view, charts: [] });
    if (view.filter) await this.#client.query(requestFor(scope, []).job);
  }

  /**
   * @param {View} view
   * @returns {Promise<Answer>}
   */
  async answer(view) {
    const charts = chartsOf(this.table, view);
    if (charts.length > MOST_CHARTS)
      throw new RangeError(`A view has up to ${MOST_CHARTS} charts.`);
    const scope = await this.#survey.scope({ ...view, charts });
    const opened = await Promise.all(charts.map((chart) => this.#open(scope, chart)));
    const due = opened.filter((each) => "shape" in each).filter((each) => !each.isKnown);
    const filter = filterOf(scope);
    let ms;
    if (due.length || (filter && filter !== this.#count.filter)) {
      const { job, tallies } = requestFor(scope, due);
      const startMs = performance.now();
      const { results } = await this.#client.query(job, { signal: this.#signal });
      ms = performance.now() - startMs;
      this.#count = { filter, selected: Number(results.selected.values[0]) };
      for (const [index, { name, read }] of tallies.entries()) {
        const each = due[index];
        each.values = read(results[name].values);
        this.#latest.set(each.shape, { filter: filterOf(scope, each.chart), values: each.values });
      }
    }
    return { scope, charts: opened, selected: filter ? this.#count.selected : scope.rows, ms };
  }

  /**
   * A chart that cannot be drawn leaves the others working.
   * @param {Scope} scope
   * @param {Chart} chart
   * @returns {Promise<(Drawable & {isKnown: boolean}) | {chart: Chart, fault: string}>}
   */
  async #open(scope, chart) {
    const filter = filterOf(scope, chart);
    try {
      const shape = await this.#survey.shape(scope, chart);
      const latest = this.#latest.get(shape);
      const known = !filter || !shape.values.length ? shape : latest?.filter === filter && latest;
      return { chart, shape, values: known ? known.values : [], isKnown: Boolean(known) };
    } catch (error) {
      const isOwn =
        error instanceof GpuserveError ? error.status === 422 : error instanceof RangeError;
      if (isOwn) return { chart, fault: messageOf(error) };
      throw error;
    }
  }
}

/**
 * Text that is the same only for the same rows, and empty for all of them.
 * @param {Scope} scope
 * @param {Chart} [own]
 */
export function filterOf(scope, own) {
  const { filter, columns } = scope.view;
  const tests = testsFor(scope, own).flatMap((test) =>
    test ? [test.column.name, test.brush] : [],
  );
  return filter || tests.length ? JSON.stringify([tests, filter, columns]) : "";
}
