/**
 * What the page shows, to and from the part of its URL after #.
 * @import {Brush, Chart, View} from "../charts/view.js"
 *
 * @typedef {object} Address
 * @property {string} page
 * @property {string} name Of a table or a vector.
 * @property {View} view
 * @property {{start?: number, stop?: number}} range Of a vector.
 * @property {boolean} [isDamaged] The view could not be read, and is the default.
 */

import { MEASURES } from "../charts/view.js";
import { withQuery } from "../client.js";

/** @typedef {(value: any) => boolean} Check */

/** @type {Check} */
const isText = (value) => typeof value === "string";
/** @type {Check} */
const isIndex = (value) => Number.isSafeInteger(value) && value >= 0;
/** @type {(check: Check) => Check} */
const listOf = (check) => (value) => Array.isArray(value) && value.every(check);
/** @type {(checks: Record<string, Check>, isWhole?: Check) => Check} */
const objectOf =
  (checks, isWhole = () => true) =>
  (value) =>
    value instanceof Object &&
    Object.keys(value).every((key) => Object.hasOwn(checks, key) && checks[key](value[key])) &&
    isWhole(value);

const RANGE = { from: Number.isFinite, to: Number.isFinite };
const isBrush = objectOf(
  { ...RANGE, labels: listOf((label) => label === null || isText(label)) },
  (/** @type {Brush} */ { from, to, labels }) =>
    Boolean(labels?.length ?? (from ?? to) !== undefined),
);
const isChart = objectOf(
  {
    by: listOf(isText),
    measure: (measure) => MEASURES.includes(measure),
    of: isText,
    brush: listOf(isBrush),
    zoom: listOf(objectOf(RANGE)),
    search: isText,
  },
  (/** @type {Chart} */ { by, brush }) =>
    [1, 2].includes(by?.length) && (brush ?? by).length === by.length,
);
const isView = objectOf({
  charts: listOf(isChart),
  columns: listOf(objectOf({ name: isText, expr: isText }, ({ name, expr }) => name && expr)),
  filter: isText,
  magnify: (value) => typeof value === "boolean",
  row: isIndex,
});

/** @param {string} text */
function readView(text) {
  try {
    const view = JSON.parse(text);
    if (isView(view)) return { view };
  } catch {}
  return { view: {}, isDamaged: true };
}

/**
 * @param {string} hash
 * @returns {Address}
 */
export function readAddress(hash) {
  const [, section, name = "", query] = /^#?\/?(\w*)(?:\/([^/?]+))?\/?(?:\?(.*))?/.exec(hash) ?? [];
  const parameters = new URLSearchParams(query);
  const pages = name ? ["tables", "vectors"] : ["monitor", "workbench"];
  const [start, stop] = ["start", "stop"].map((end) => {
    const index = Number(parameters.get(end) || NaN);
    return isIndex(index) ? index : undefined;
  });
  return {
    page: pages.includes(section) ? section.replace(/s$/, "") : "home",
    name,
    range: { start, stop },
    ...readView(parameters.get("view") ?? "{}"),
  };
}

/**
 * @param {string} name
 * @param {View} [view]
 */
export function tableAddress(name, view = {}) {
  const text = JSON.stringify(view);
  return withQuery(`#/tables/${name}`, { view: text === "{}" ? undefined : text });
}

/**
 * @param {string} name
 * @param {Address["range"]} range
 */
export const vectorAddress = (name, range) => withQuery(`#/vectors/${name}`, range);
