/**
 * Finds what a chart needs only once: its axes, and its numbers before any filter.
 * @import {Client, Table} from "../client.js"
 * @import {Axis, Spread} from "./axis.js"
 * @import {Scope, Test} from "./job.js"
 * @import {Brush, Chart, Variable, View} from "./view.js"
 *
 * @typedef {object} Shape
 * @property {Axis[]} axes
 * @property {number[]} values Of all rows.
 * @property {{where: string, rows: number, brush?: Brush}[]} omitted What is missing or off an axis.
 */
import { roundTo } from "../client.js";
import { whole } from "../common/format.js";
import { askInJson, withTable } from "./ask.js";
import { Bins, Labels, QUANTILES } from "./axis.js";
import { Job, quote } from "./job.js";
import { columnNamed } from "./view.js";

const SHOWN_LABELS = 16;
/** Up to so many labels are fetched, to be searched anywhere in their text. */
export const MOST_FETCHED_LABELS = 20_000;
/** Two such columns make as many pairs as the daemon takes. */
const MOST_HEAT_LABELS = 4096;
/** Dates in bins of less than a day, for example, would draw a comb. */
const TIME_GRAINS = [86_400, 3600, 60, 1];
/** Likewise halves, tenths and so on. */
const GRAINS_PER_UNIT = [2, 10, 100, 1e3, 1e4, 1e5, 1e6];
const MOST_REMEMBERED = 200;

export class Survey {
  #client;
  #table;
  #signal;
  /** @type {Map<string, Promise<any>>} */
  #found = new Map();

  /**
   * @param {Client} client
   * @param {Table} table
   * @param {AbortSignal} signal
   */
  constructor(client, table, signal) {
    this.#client = client;
    this.#table = table;
    this.#signal = signal;
  }

  /**
   * A failure is forgotten, unless the same job would only fail again.
   * @template Result
   * @param {unknown[]} question
   * @param {() => Promise<Result>} find
   * @returns {Promise<Result>}
   */
  #once(question, find) {
    const key = JSON.stringify(question);
    const answer =
      this.#found.get(key) ??
      find().catch((error) => {
        if (error.status !== 422) this.#found.delete(key);
        throw error;
      });
    this.#found.delete(key);
    this.#found.set(key, answer);
    if (this.#found.size > MOST_REMEMBERED) this.#found.delete([...this.#found.keys()][0]);
    return answer;
  }

  /**
   * @param {View} view
   * @returns {Promise<Scope>}
   */
  async scope(view) {
    const { name, rows, columns } = this.#table;
    const derived = view.columns ?? [];
    const described = derived.map((_, index) => this.#describe(derived.slice(0, index + 1)));
    return { name, rows, columns: [...columns, ...(await Promise.all(described))], view };
  }

  /**
   * The last of them. Only a table's description gives a kind, so one row of it is stored.
   * @param {NonNullable<View["columns"]>} columns
   * @returns {Promise<Variable>}
   */
  #describe(columns) {
    return this.#once(["column", columns], () => {
      const { name } = columns[columns.length - 1];
      const job = new Job({ ...this.#table, view: { columns } });
      const first = `${quote(name)}[${job.rowNumbers()} < 1]`;
      const describe = (/** @type {Table} */ table) => ({
        ...table.columns[0],
        name,
        missing: undefined,
      });
      return withTable(this.#client, job.finish({ first }), describe).catch((error) => {
        // The index is the page's own, and is refused only for what it is applied to.
        if (error.field === "expr.first")
          error.message = `"${name}" must have one value for each row.`;
        throw error;
      });
    });
  }

  /**
   * @param {Scope} scope
   * @param {Chart} chart
   * @returns {Promise<Shape>}
   */
  shape(scope, chart) {
    const { by, measure, of, zoom, search } = chart;
    const definitions = definitionsOf(scope, [...by, of]);
    return this.#once(["shape", definitions, by, measure, of, zoom, search], async () => {
      const axes = await Promise.all(by.map((_, side) => this.#axis(scope, chart, side)));
      const job = new Job(scope);
      const tally = job.tally(chart, axes, "");
      const omitted = Object.entries(omissionsOf(axes)).filter(([, tests]) => tests.length);
      const counts = omitted.map(([, tests], index) => [
        index,
        `count(where=${tests.map((test) => job.keep([test])).join(" | ")})`,
      ]);
      const expr = { ...Object.fromEntries(counts), values: tally.expr };
      const { results } = await this.#client.query(job.finish(expr), { signal: this.#signal });
      return {
        axes,
        values: tally.read(results.values.values),
        omitted: omitted
          .map(([where, [{ brush }]], index) => ({
            where,
            brush: axes.length > 1 ? undefined : brush,
            rows: Number(results[index].values[0]),
          }))
          .filter(({ rows }) => rows),
      };
    });
  }

  /**
   * @param {Scope} scope
   * @param {Chart} chart
   * @param {number} side
   */
  async #axis(scope, { by, zoom, search }, side) {
    const column = columnNamed(scope.columns, by[side]);
    const isHeat = by.length > 1;
    if (column.kind !== "category") {
      // Few rows in many bins would be noise.
      const fitting = Math.max(16, 2 * Math.sqrt(scope.rows));
      const room = isHeat ? [80, 50][side] : column.kind === "time" ? 400 : 100;
      const binsOf = (/** @type {Spread} */ spread) =>
        new Bins(column, spread, Math.min(room, fitting), zoom?.[side]);
      const spread = await this.#spread(scope, column);
      const bins = binsOf(spread);
      // Wider bins are whole numbers, which suit any decimals.
      if (spread.grain || bins.step > 1 || column.kind === "time") return bins;
      const per = await this.#grainsPerUnit(scope, column, bins.extremes);
      return per ? binsOf({ ...spread, grain: 1, per }) : bins;
    }
    if (isHeat && (column.label_count ?? 0) > MOST_HEAT_LABELS)
      throw new RangeError(`A heat map takes columns of up to ${whole(MOST_HEAT_LABELS)} labels.`);
    return this.#rank(scope, column, search?.trim());
  }

  /**
   * @param {Scope} scope
   * @param {Variable} column
   * @returns {Promise<Spread>}
   */
  #spread(scope, { name, kind, dtype }) {
    return this.#once(["spread", definitionsOf(scope, [name]), name], async () => {
      const x = quote(name);
      const isFloat = dtype.includes("float");
      const grains = kind === "time" ? TIME_GRAINS : [1];
      const job = new Job(scope).finish({
        quantiles: `quantile(${x}, [${QUANTILES}]${isFloat ? `, where=isfinite(${x})` : ""})`,
        ...Object.fromEntries(
          isFloat
            ? grains.map((grain) => [grain, `any(${x} > floor(${x} / ${grain}) * ${grain})`])
            : [],
        ),
      });
      const found = await askInJson(this.#client, job, this.#signal);
      const grain = grains.find((each) => !found[each]?.result) ?? 0;
      return { quantiles: found.quantiles.result.map(Number), grain };
    });
  }

  /**
   * For a column of few decimal places, as most in files are.
   * @param {Scope} scope
   * @param {Variable} column
   * @param {number[]} extremes
   */
  #grainsPerUnit(scope, { name, dtype }, [least, greatest]) {
    return this.#once(["decimals", definitionsOf(scope, [name]), name], async () => {
      const [x, far] = [quote(name), Math.max(-least, greatest)];
      const distinct = GRAINS_PER_UNIT.filter(
        (per) => far * per < 2 ** 40 && roundTo(dtype, far + 0.25 / per) > far,
      );
      if (!distinct.length) return undefined;
      const strays = distinct.map((per) => [
        per,
        `any(abs(${x} - ${dtype}(round(float64(${x}) * ${per}) / ${per})) > 0)`,
      ]);
      const job = new Job(scope).finish(Object.fromEntries(strays));
      const found = await askInJson(this.#client, job, this.#signal);
      return distinct.find((per) => !found[per].result);
    });
  }

  /**
   * The commonest labels, of those that match the search.
   * @param {Scope} scope
   * @param {Variable} column
   * @param {string} [search]
   */
  async #rank(scope, column, search) {
    const x = quote(column.name);
    const job = new Job(scope);
    const matching = search ? await this.#match(scope, column, search, job) : "";
    if (!column.label_count || matching === undefined) return new Labels(column, [], [], 0);
    const where = matching && `, where=${matching}`;
    const top = job.let("top", `argtopk(count(by=${x}), ${SHOWN_LABELS}${where})`);
    const expr = {
      codes: top,
      labels: `labels(${x})[${top}]`,
      matches: `count(labels(${x})${where})`,
    };
    const { labels, codes, matches } = await askInJson(
      this.#client,
      job.finish(expr),
      this.#signal,
    );
    return new Labels(column, labels.result, codes.result, matches.result);
  }

  /**
   * A condition on the column's labels, or none if it is known that none match.
   * @param {Scope} scope
   * @param {Variable} column
   * @param {string} search
   * @param {Job} job
   */
  async #match(scope, { name, label_count = 0 }, search, job) {
    const labels = `labels(${quote(name)})`;
    const lower = search.toLowerCase();
    if (label_count > MOST_FETCHED_LABELS) {
      // Labels are sorted, so those that start alike are a range.
      const capital = lower.replace(/^./u, (first) => first.toUpperCase());
      const ranges = [...new Set([search, lower, capital, search.toUpperCase()])].map(
        (start) =>
          `(${labels} >= ${job.input("start", start)}) & (${labels} < ${job.input("end", `${start}\u{10FFFF}`)})`,
      );
      return job.let("matching", ranges.join(" | "));
    }
    /** @type {string[]} */
    const all = await this.#once(["labels", definitionsOf(scope, [name]), name], async () => {
      const found = await askInJson(this.#client, new Job(scope).finish({ labels }), this.#signal);
      return found.labels.result;
    });
    const matching = all.map((label) => label.toLowerCase().includes(lower));
    return matching.includes(true) ? job.input("matching", matching) : undefined;
  }
}

/**
 * The derived columns that those names can depend on.
 * @param {Scope} scope
 * @param {(string | undefined)[]} names
 */
const definitionsOf = ({ view: { columns = [] } }, names) =>
  columns.slice(0, columns.findLastIndex(({ name }) => names.includes(name)) + 1);

/**
 * For each note under a chart, the tests of which a row must pass one.
 * @param {Axis[]} axes
 * @returns {Record<string, Test[]>}
 */
function omissionsOf(axes) {
  const binned = axes.filter((axis) => axis instanceof Bins);
  const below = binned.map(({ column, low }) => ({ column, brush: { to: low } }));
  const above = binned.map((axis) => ({
    column: axis.column,
    brush: { from: axis.edge(axis.size) },
  }));
  const missing = axes
    .filter(({ column }) => column.missing !== 0)
    .map(({ column }) => ({ column, brush: { labels: [null] } }));
  if (axes.length === 1) return { below, above, missing };
  return { outside: [...below, ...above], missing };
}
