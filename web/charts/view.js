/**
 * A view says all that is shown of a table. It is plain JSON, and is replaced and never changed.
 * @import {Column, Table} from "../client.js"
 *
 * @typedef {object} View
 * @property {Chart[]} [charts] By default, one for each of the first dozen columns.
 * @property {{name: string, expr: string}[]} [columns] Derived. Each may use those before it.
 * @property {string} [filter] An expression that every chart is filtered by.
 * @property {boolean} [magnify] The selection has a scale of its own.
 * @property {number} [row] The first of the selected rows that the dashboard lists.
 *
 * @typedef {object} Chart
 * @property {string[]} by One column, or two for a heat map.
 * @property {(typeof MEASURES)[number]} [measure] By default, count.
 * @property {string} [of] The column that is measured.
 * @property {Brush[]} [brush] One for each of `by`.
 * @property {Brush[]} [zoom] Likewise. Only a range with both its ends has an effect.
 * @property {string} [search] Among the labels of a bar chart.
 *
 * @typedef {object} Brush
 * @property {number} [from] The least value that is selected.
 * @property {number} [to] The least value above those.
 * @property {(string | null)[]} [labels] In place of a range. null is a missing label or number.
 *
 * @typedef {Pick<Column, "name" | "kind" | "dtype" | "label_count"> & {missing?: number}} Variable
 *   A column of the table, or a derived one.
 */

export const MEASURES = /** @type {const} */ (["count", "sum", "mean", "median"]);
const FIRST_CHARTS = 12;
/** With a brush on each, one job still has fewer than the daemon's 1,000 terms. */
export const MOST_CHARTS = 16;

/**
 * @param {Table} table
 * @param {View} view
 * @returns {Chart[]}
 */
export const chartsOf = (table, view) =>
  view.charts ?? table.columns.slice(0, FIRST_CHARTS).map(({ name }) => ({ by: [name] }));

/** @param {Chart} chart */
export const titleOf = ({ by }) => by.toReversed().join(" by ");

/**
 * @param {Variable[]} columns
 * @param {string} [name]
 */
export function columnNamed(columns, name) {
  const column = columns.findLast((each) => each.name === name);
  if (!column) throw new RangeError(`The table has no column "${name}".`);
  return column;
}
