/**
 * Fetches some of the selected rows, with their derived columns.
 * @import {Client} from "../client.js"
 * @import {Scope} from "../charts/job.js"
 */
import { askInJson, withTable } from "../charts/ask.js";
import { Job, quote } from "../charts/job.js";
import { testsFor } from "../charts/request.js";

const MOST_RESULTS = 64; // of one job
const RUN_ROWS = 4096;
const CSV_RECORD = /(?:"[^"]*"|[^"\n])*\n/g;

/**
 * Jobs that give a slice of the selected rows, for as many columns as each can. They first find the
 * runs of rows that hold the slice, so that the whole selection is never copied.
 * @param {Scope} scope
 * @param {number} start
 * @param {number} stop
 */
function jobsFor(scope, start, stop) {
  const job = new Job(scope);
  const row = job.rowNumbers();
  const keep = job.keep(testsFor(scope), scope.view.filter) || `(${row} >= 0)`;
  const ends = job.let("ends", `cumsum(count(where=${keep}, every=${RUN_ROWS}))`);
  const first = `count(where=${ends} <= ${start}) * ${RUN_ROWS}`;
  const last = `(count(where=${ends} < ${stop}) + 1) * ${RUN_ROWS}`;
  const near = job.let("near", `${keep} & (${row} >= ${first}) & (${row} < ${last})`);
  const passed = job.let("passed", `max(${ends}, where=${ends} <= ${start}, initial=0)`);
  const [from, to] = [start, stop].map((end) => job.let("end", `${end} - ${passed}`));
  const sliced = scope.columns.map(({ name }) => `${quote(name)}[${near}][${from}:${to}]`);
  return Array.from({ length: Math.ceil(sliced.length / MOST_RESULTS) }, (_, part) => {
    const columns = scope.columns.slice(part * MOST_RESULTS, (part + 1) * MOST_RESULTS);
    const exprs = columns.map((_, index) => [`c${index}`, sliced[part * MOST_RESULTS + index]]);
    return job.finish(Object.fromEntries(exprs));
  });
}

/**
 * Each column's values, as JSON has them.
 * @param {Client} client
 * @param {Scope} scope
 * @param {number} start
 * @param {number} stop
 * @returns {Promise<unknown[][]>}
 */
export async function fetchRows(client, scope, start, stop) {
  const parts = await Promise.all(jobsFor(scope, start, stop).map((job) => askInJson(client, job)));
  return parts.flatMap((results) => Object.values(results).map(({ result }) => result));
}

/**
 * As the daemon writes one, which keeps a spreadsheet from running it.
 * @param {string} name
 */
function headingOf(name) {
  const text = name.replace(/^[=+\-@\t\r]/, "'$&");
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/**
 * The first rows of the selection. The daemon writes the cells, and this puts its parts side by side.
 * @param {Client} client
 * @param {Scope} scope
 * @param {number} rows
 */
export async function fetchCsv(client, scope, rows) {
  const parts = [];
  for (const job of jobsFor(scope, 0, rows)) {
    const text = await withTable(client, job, async ({ name }) =>
      (await client.request(`tables/${name}/rows`, { headers: { Accept: "text/csv" } })).text(),
    );
    parts.push(text.slice(text.indexOf("\n") + 1));
  }
  const heading = `${scope.columns.map(({ name }) => headingOf(name))}\n`;
  return new Blob([heading, parts.length > 1 ? sideBySide(parts) : parts[0]], { type: "text/csv" });
}

/** @param {string[]} texts */
function sideBySide(texts) {
  const parts = texts.map((text) => text.match(CSV_RECORD) ?? []);
  return parts[0]
    .map((_, row) => `${parts.map((records) => records[row].slice(0, -1))}\n`)
    .join("");
}
