/**
 * Writes the jobs of POST /compute. Users' names are always quoted, and their values are inputs.
 * @import {Query} from "../client.js"
 * @import {Axis} from "./axis.js"
 * @import {Brush, Chart, Variable, View} from "./view.js"
 *
 * @typedef {{name: string, rows: number, columns: Variable[], view: View}} Scope
 *   A table with its view, whose derived columns are among `columns`.
 * @typedef {{column: Variable, brush: Brush}} Test
 */
import { roundTo } from "../client.js";
import { Bins } from "./axis.js";
import { columnNamed } from "./view.js";

/** With more cells than this, the daemon picks out those that are shown. */
const MOST_SENT_CELLS = 256;
const MOST_GROUPS = 256;
const MOST_JOINED = 6;

/** @param {string} name */
export const quote = (name) =>
  /^(?!(and|or|not)$)[A-Za-z_]\w{0,63}$/.test(name) ? name : `\`${name.replaceAll("`", "``")}\``;

/**
 * @param {Variable[]} columns
 * @param {Chart} chart
 * @returns {Test[]}
 */
export const testsOf = (columns, { by, brush = [] }) =>
  brush.map((each, side) => ({ column: columnNamed(columns, by[side]), brush: each }));

/**
 * Bins are of float64(x). A bare x compares otherwise if it has fewer digits than the bound, or more.
 * @param {Variable} column
 * @param {number} bound
 */
const comparesAsBinned = ({ dtype }, bound) =>
  dtype.endsWith("int64") ? Math.abs(bound) < 2 ** 53 : roundTo(dtype, bound) === bound;

export class Job {
  #scope;
  #taken;
  /** @type {Map<string, string>} */
  #lets;
  /** @type {Map<string, NonNullable<Query["inputs"]>[string]>} */
  #inputs = new Map();
  /**
   * The name of each part that has been written.
   * @type {Map<Brush | string, string>}
   */
  #names = new Map();

  /** @param {Scope} scope */
  constructor(scope) {
    const { columns = [], filter } = scope.view;
    this.#scope = scope;
    this.#lets = new Map(columns.map(({ name, expr }) => [name, expr]));
    const texts = [filter, ...this.#lets, ...scope.columns.map(({ name }) => name)];
    this.#taken = new Set(texts.join().match(/\w+/g));
  }

  /**
   * A name that hides no column, and nothing that the user's expressions name.
   * @param {string} stem
   */
  #fresh(stem) {
    let name = stem;
    for (let number = 2; this.#taken.has(name); number++) name = stem + number;
    this.#taken.add(name);
    return name;
  }

  /**
   * @param {string} stem
   * @param {NonNullable<Query["inputs"]>[string]} value
   */
  input(stem, value) {
    const name = this.#fresh(stem);
    this.#inputs.set(name, value);
    return name;
  }

  /**
   * @param {string} stem
   * @param {string} expr
   */
  let(stem, expr) {
    const name = this.#names.get(expr) ?? this.#fresh(stem);
    this.#names.set(expr, name);
    this.#lets.set(name, expr);
    return name;
  }

  /** The number of each row. A source must fit in vector-memory, though it takes none. */
  rowNumbers() {
    const { rows } = this.#scope;
    return this.let("row", `${rows < 2 ** 31 ? "int32" : "int64"}(arange(${rows}))`);
  }

  /** @param {Test} test */
  #condition({ column, brush: { from, to, labels } }) {
    const x = quote(column.name);
    /** @type {(sign: string, stem: string, bound?: number) => string | false} */
    const compare = (sign, stem, bound) =>
      bound !== undefined &&
      `(${comparesAsBinned(column, bound) ? x : `float64(${x})`} ${sign} ${this.input(stem, bound)})`;
    if (!labels)
      return [compare(">=", "lo", from), compare("<", "hi", to)].filter(Boolean).join(" & ");
    const named = labels.filter((label) => label !== null);
    const picked =
      named.length > 1
        ? `isin(${x}, ${this.input("picked", named)})`
        : named.length && `(${x} == ${this.input("picked", named[0])})`;
    return [picked, labels.includes(null) && `isnan(${x})`].filter(Boolean).join(" | ");
  }

  /**
   * The name of the condition that the tests and the filter all hold. Empty if there are none.
   * @param {(Test | undefined)[]} tests Those that are left out keep their places.
   * @param {string} [filter]
   */
  keep(tests, filter) {
    const parts = tests.map((test) => {
      if (!test) return "";
      const name = this.#names.get(test.brush) ?? this.let("brush", this.#condition(test));
      this.#names.set(test.brush, name);
      return name;
    });
    // A number counts as true unless it is zero, but & would take its bits.
    if (filter) parts.push(this.let("filter", `bool(${this.let("typed", filter)})`));
    return this.#all(parts);
  }

  /**
   * A long list is cut in halves, which charts can share. Otherwise terms would grow as their square.
   * @param {string[]} names
   * @returns {string}
   */
  #all(names) {
    const half = names.length >> 1;
    const halves = () => [this.#all(names.slice(0, half)), this.#all(names.slice(half))];
    const parts = (names.length > MOST_JOINED ? halves() : names).filter(Boolean);
    return parts.length > 1 ? this.let("keep", parts.join(" & ")) : (parts[0] ?? "");
  }

  /**
   * The measure in each of a chart's cells. `read` takes the result to the cells that are shown,
   * in which the last axis changes fastest.
   * @param {Chart} chart
   * @param {Axis[]} axes
   * @param {string} keep
   */
  tally({ measure = "count", of }, axes, keep) {
    const keys = axes.map((axis) => keyOf(axis, axes.length === 1));
    const cells = keys.reduce(
      (outer, { size, places }) => outer.flatMap((cell) => places.map((at) => cell * size + at)),
      [0],
    );
    const by = keys.map(({ text }) => text).join(", ");
    const measured = measure === "count" ? undefined : columnNamed(this.#scope.columns, of);
    const terms = [
      measured && quote(measured.name),
      `by=${keys.length > 1 ? `(${by})` : by}`,
      keep && `where=${keep}`,
    ];
    const skip = measured && measured.missing !== 0 ? "nan" : "";
    const all = `${skip}${measure}(${terms.filter(Boolean).join(", ")})`;
    const isPicked = axes.some(({ column }) => (column.label_count ?? 0) > MOST_SENT_CELLS);
    return {
      expr: isPicked ? `${all}[${this.input("shown", cells)}]` : all,
      isPicked,
      read: (/** @type {ArrayLike<unknown>} */ values) =>
        cells.map((cell, index) => Number(values[isPicked ? index : cell])),
    };
  }

  /** @param {Record<string, string>} expr */
  finish(expr) {
    const [inputs, lets] = [Object.fromEntries(this.#inputs), Object.fromEntries(this.#lets)];
    return { table: this.#scope.name, inputs, let: lets, expr };
  }
}

/**
 * What follows `by=`, how many groups that makes, and which of them the axis shows.
 * @param {Axis} axis
 * @param {boolean} isAlone
 */
function keyOf(axis, isAlone) {
  const x = quote(axis.column.name);
  if (!(axis instanceof Bins))
    return { text: x, size: axis.column.label_count ?? 0, places: axis.codes };
  const { low, size, asked, column } = axis;
  const from = (/** @type {number} */ first) => Array.from({ length: size }, (_, at) => first + at);
  const isCode = axis.isDiscrete && !column.dtype.includes("float") && low >= 0;
  return isAlone && isCode && low + size <= MOST_GROUPS
    ? { text: `${x}, groups=${low + size}`, size: low + size, places: from(low) }
    : {
        text: `bin(${x}, ${size + 1}, ${asked.map(literal).join(", ")})`,
        size: size + 1,
        places: from(0),
      };
}

/**
 * JavaScript pads a long whole number with zeros, which the daemon would take for its digits.
 * @param {number} value
 */
const literal = (value) => (Math.abs(value) < 2 ** 53 ? String(value) : value.toExponential());
