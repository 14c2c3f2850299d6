/**
 * From a view to the one request that redraws its charts.
 * @import {Scope} from "./job.js"
 * @import {Shape} from "./survey.js"
 * @import {Chart} from "./view.js"
 */
import { Labels } from "./axis.js";
import { Job, quote, testsOf } from "./job.js";

/**
 * The brushes that filter a chart, with gaps in place of its own.
 * @param {Scope} scope
 * @param {Chart} [own]
 */
export const testsFor = ({ columns, view }, own) =>
  (view.charts ?? []).flatMap((chart) =>
    testsOf(columns, chart).map((test) => (chart === own ? undefined : test)),
  );

/**
 * Its results are `selected`, which counts the rows, and one for each of the charts.
 * @param {Scope} scope
 * @param {{chart: Chart, shape: Shape}[]} charts
 * @param {{isForReader?: boolean}} [options] A reader is told the labels that the page has already.
 */
export function requestFor(scope, charts, { isForReader } = {}) {
  const job = new Job(scope);
  const keepFor = (/** @type {Chart | undefined} */ chart) =>
    job.keep(testsFor(scope, chart), scope.view.filter);
  const keep = keepFor(undefined);
  /** @type {Record<string, string>} */
  const expr = { selected: keep ? `count(where=${keep})` : "count()" };
  const tallies = charts.map(({ chart, shape: { axes } }) => {
    const name = `chart${(scope.view.charts ?? []).indexOf(chart) + 1}`;
    const tally = job.tally(chart, axes, keepFor(chart));
    expr[name] = tally.expr;
    for (const [side, axis] of axes.entries())
      if (isForReader && tally.isPicked && axis instanceof Labels)
        expr[`${name}_${"xy"[side]}`] =
          `labels(${quote(axis.column.name)})[${job.input("codes", axis.codes)}]`;
    return { name, read: tally.read };
  });
  return { job: job.finish(expr), tallies };
}
