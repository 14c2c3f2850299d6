/**
 * The lowest and highest of a vector's finite values.
 * @import {Client, Resident} from "../client.js"
 *
 * @typedef {object} Extremes
 * @property {(number | bigint)[]} bounds The lowest and the highest. Empty if no value is finite.
 * @property {number} nans
 * @property {number} infinities
 */

/**
 * @param {ArrayLike<number | bigint>} values
 * @returns {Extremes}
 */
export function extremesOf(values) {
  let [lowest, highest, nans, infinities] = [-1, -1, 0, 0];
  for (let index = 0; index < values.length; index++) {
    const value = values[index];
    if (Number.isNaN(value)) nans++;
    else if (value === Infinity || value === -Infinity) infinities++;
    else {
      if (lowest < 0 || value < values[lowest]) lowest = index;
      if (highest < 0 || value > values[highest]) highest = index;
    }
  }
  const bounds = lowest < 0 ? [] : [values[lowest], values[highest]];
  return { bounds, nans, infinities };
}

/**
 * The caller checks afterwards that the name still holds the same vector.
 * @param {Client} client
 * @param {Resident} vector
 * @param {AbortSignal} signal
 * @returns {Promise<Extremes>}
 */
export async function fetchExtremes(client, { name: x, dtype, length }, signal) {
  // An input would hide a vector of the same name.
  const far = x === "far" ? "farther" : "far";
  /** @type {Record<string, string>} */
  const expr = dtype.includes("float")
    ? {
        lowest: `min(where(isfinite(${x}), ${x}, ${far}))`,
        highest: `max(where(isfinite(${x}), ${x}, -${far}))`,
        nans: `sum(isnan(${x}))`,
        infinities: `sum(isinf(${x}))`,
      }
    : { lowest: `min(${x})`, highest: `max(${x})` };
  const inputs = expr.nans ? { [far]: Infinity } : undefined;
  const { results } = await client.query({ expr, inputs }, { signal });
  const read = (/** @type {string} */ name) =>
    /** @type {number | bigint} */ (results[name]?.values[0] ?? 0);
  const [nans, infinities] = [Number(read("nans")), Number(read("infinities"))];
  const bounds = nans + infinities < length ? [read("lowest"), read("highest")] : [];
  return { bounds, nans, infinities };
}
