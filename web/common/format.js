/**
 * Numbers as text. Always with a decimal point, as the workbench reads them.
 * @import {Dtype, Resident} from "../client.js"
 */
import { roundTo } from "../client.js";

const NARROW_FLOATS = ["float16", "bfloat16", "float32"];
const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const ROUNDED = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const COMPACT = new Intl.NumberFormat("en-US", {
  maximumSignificantDigits: 3,
  notation: "compact",
});
const FULL = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 17 });
const FULL_COMPACT = new Intl.NumberFormat("en-US", {
  maximumSignificantDigits: 15,
  notation: "compact",
});

export const whole = WHOLE.format;
export const rounded = ROUNDED.format;
export const compact = COMPACT.format;

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {{length: number, dtype: string}} vector */
export const valuesOf = ({ length, dtype }) => counted(length, `${dtype} value`);

/** @param {number} count */
export function bytes(count) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(count, 1)) / 10));
  const amount = count / 1024 ** power;
  return `${amount < 100 ? rounded(amount) : whole(amount)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {number} ms */
export function duration(ms) {
  if (ms < 1) return `${rounded(ms * 1000)} µs`;
  return ms < 1000 ? `${rounded(ms)} ms` : `${rounded(ms / 1000)} s`;
}

/**
 * The fewest digits that read back as the same value.
 * @param {number | bigint} value
 * @param {Dtype} dtype
 */
export function exact(value, dtype) {
  if (dtype === "bool") return String(Boolean(value));
  if (Object.is(value, -0)) return "-0";
  if (typeof value === "bigint") return String(value);
  let shortest = value;
  for (let digits = 1; NARROW_FLOATS.includes(dtype) && digits <= 9; digits++) {
    shortest = Number(value.toPrecision(digits));
    if (roundTo(dtype, shortest) === value) break;
  }
  // Written out, the float32 123456792 or the float16 65504 would end in a zero that it lacks.
  const text = String(shortest);
  if (!/^-?\d+$/.test(text) || BigInt(text) === BigInt(value)) return text;
  return Math.abs(value) < 1e7 ? String(value) : shortest.toExponential();
}

/** @param {string} name */
export const words = (name) => name.replaceAll("_", " ");

/**
 * The next of 1, 2, 5, 10, 20 and so on.
 * @param {number} value
 */
export function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return ([1, 2, 5].find((step) => step * power >= value) ?? 10) * power;
}

/** @param {number} value */
const needsExponent = (value) =>
  value !== 0 && Number.isFinite(value) && (Math.abs(value) < 1e-5 || Math.abs(value) >= 1e15);

/**
 * All of a number's digits. Four alone have no comma, since they may be a year.
 * @param {number} value
 */
export function figures(value) {
  if (needsExponent(value)) return value.toExponential();
  return Math.abs(value) < 1e4 ? String(value) : FULL.format(value);
}

/**
 * A multiple of `step`, in few characters.
 * @param {number} value
 * @param {number} step
 */
export function brief(value, step) {
  const clean = Number(value.toPrecision(15));
  return step >= 5000 && !needsExponent(clean) ? FULL_COMPACT.format(clean) : figures(clean);
}

/**
 * A measure to three digits, or "–" for NaN.
 * @param {number} value
 */
export function roughly(value) {
  if (Number.isNaN(value)) return "–";
  if (needsExponent(value)) return value.toExponential(2);
  return Math.abs(value) >= 100 && Math.abs(value) < 1e4 ? whole(value) : compact(value);
}

/**
 * A time in UTC, without the parts at its end that are zero.
 * @param {number} seconds Since 1970.
 */
export function instant(seconds) {
  const text = new Date(Math.round(seconds * 1000)).toJSON();
  return text?.replace(/(T00:00)?:00\.000Z|(\.000)?Z/, "").replace("T", " ") ?? String(seconds);
}

/** @param {Pick<Resident, "device" | "loaded" | "ttl_seconds">} data */
export function describePlace({ device, loaded, ttl_seconds }) {
  if (!loaded) return "on disk, not loaded";
  return `${device === null ? "CPU" : `GPU ${device}`}${ttl_seconds ? ", temporary" : ""}`;
}

/** @param {string} prefix */
export const uniqueName = (prefix) =>
  `${prefix}_${crypto.getRandomValues(new Uint32Array(1))[0].toString(36)}`;
