/**
 * The rules by which the daemon gives typed numbers a dtype, as far as the text of a job tells.
 * docs/compute.md has them.
 * @import {Dtype, Scalar} from "../client.js"
 */
import { DTYPES } from "../client.js";

const BASIC = ["float32", "float64", "int32", "int64"];

/** @param {string} word */
const isDtype = (word) => Object.hasOwn(DTYPES, word);

/**
 * The expression, with spaces in place of its indexes. A comparison in brackets is none.
 * @param {string} expr
 * @returns {string}
 */
export function withoutIndexes(expr) {
  const rest = expr.replace(/\[[^[\]<>=!]*\]/g, ({ length }) => " ".repeat(length));
  return rest === expr ? expr : withoutIndexes(rest);
}

/**
 * Whether the array is whole numbers that pick elements, and so is int64 whatever the job's dtype.
 * @param {string} name
 * @param {Scalar[]} values
 * @param {string} expr
 */
export function isIndex(name, values, expr) {
  const use = new RegExp(`(?<!\\w\\s*\\(\\s*)\\b${name}\\b`); // and not as a function's argument
  const usesIn = (/** @type {string} */ text) => text.split(use).length;
  return usesIn(withoutIndexes(expr)) < usesIn(expr) && values.map(Number).every(Number.isInteger);
}

/**
 * In a job that states none.
 * @param {string} name
 * @param {Scalar[]} values
 * @param {string} expr
 * @param {{dtype: Dtype}[]} reads
 * @returns {Dtype}
 */
export function arrayDtype(name, values, expr, reads) {
  const numbers = values.map(Number);
  const natural = numbers.every(Number.isInteger) ? "int64" : "float64";
  const long = new RegExp(`\\b(u?int64)\\s*\\(\\s*${name}\\s*\\)`).exec(expr);
  if (long && natural === "int64") return /** @type {Dtype} */ (long[1]);
  const casts = expr.match(/\w+(?=\s*\()/g)?.filter(isDtype) ?? [];
  const dtypes = [...new Set([...reads.map(({ dtype }) => dtype), ...casts])];
  if (dtypes.length > 1 || !dtypes.every((dtype) => BASIC.includes(dtype))) return natural;
  const dtype = reads[0]?.dtype ?? "float64";
  if (dtype === "int32") return numbers.every((each) => (each | 0) === each) ? dtype : "float64";
  return dtype === "int64" ? natural : dtype;
}
