/** Round numbers and times, for the widths of bins and the marks on an axis. */
import { brief, instant, roundUp } from "../common/format.js";

const [MINUTE, HOUR, DAY] = [60, 3600, 86_400];
const MONTH = 30.44 * DAY;
export const WEEK = 7 * DAY;
export const MONDAY = 4 * DAY; // the first of 1970
const TIME_STEPS = [
  ...[1, MINUTE].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((count) => count * unit)),
  ...[1, 2, 3, 6, 12, 24, 48].map((count) => count * HOUR),
];
const MONTH_NAME = new Intl.DateTimeFormat("en-US", { month: "short", timeZone: "UTC" });
const LAST_DATE = 8e12; // in seconds, a little short of the last that Date has
const LABEL_CHARACTERS = 44; // that fit under a narrow chart

/** @param {number} least In seconds. */
export const timeStep = (least) =>
  TIME_STEPS.find((step) => step >= least) ?? WEEK * roundUp(Math.max(1, least / WEEK));

/**
 * @param {number} low
 * @param {number} high
 * @param {number} step
 */
function multiples(low, high, step) {
  // The quotient of two decimals may be a hair above the whole number that it should be.
  const first = Math.ceil(low / step - 1e-9);
  const length = Math.floor(high / step) - first + 1;
  return Array.from({ length }, (_, index) => (first + index) * step + 0);
}

/**
 * @param {number} low
 * @param {number} high
 */
function timeTicks(low, high) {
  const rough = (high - low) / 6;
  const monthOf = (/** @type {number} */ seconds) => MONTH_NAME.format(seconds * 1000);
  if (rough < 2 * WEEK)
    return multiples(low, high, rough < 0.5 ? roundUp(2 * rough) : timeStep(rough)).map((value) => {
      const [, clock] = instant(value).split(" ");
      return { value, text: clock ?? `${monthOf(value)} ${new Date(value * 1000).getUTCDate()}` };
    });
  const months =
    [1, 2, 3, 6, 12].find((count) => count * MONTH * 1.1 >= rough) ??
    12 * roundUp(rough / MONTH / 12);
  const zero = 1970 * 12;
  return multiples(zero + low / MONTH - 3, zero + high / MONTH + 3, months)
    .map((month) => {
      const value = Date.UTC(1970, month - zero) / 1000;
      return { value, text: month % 12 ? monthOf(value) : String(month / 12) };
    })
    .filter(({ value }) => value >= low && value <= high);
}

/**
 * @param {number} low
 * @param {number} high
 * @param {{isTime?: boolean, grain: number}} kind
 * @returns {{value: number, text: string}[]}
 */
export function ticksOf(low, high, { isTime, grain }) {
  if (isTime && Math.max(-low, high) < LAST_DATE) return timeTicks(low, high);
  for (let count = 8; ; count--) {
    const step = roundUp(Math.max(grain, (high - low) / count));
    const ticks = multiples(low, high, step).map((value) => ({ value, text: brief(value, step) }));
    const width = ticks.reduce((sum, { text }) => sum + text.length + 2, 0);
    if (width <= LABEL_CHARACTERS || count === 2) return ticks;
  }
}
