/**
 * Runs the workbench's jobs, and fetches as much of a result as a page can use.
 * @import {Client, Dtype, Report, Scalar, TypedVector} from "../client.js"
 * @import {Upload} from "./input.js"
 *
 * @typedef {object} Job With no `expr`, the sum of the inputs a and b.
 * @property {string} [expr]
 * @property {Record<string, Scalar | Scalar[]>} inputs
 * @property {Upload[]} uploads
 * @property {string} [store]
 * @property {Dtype} [dtype]
 * @property {string} [device]
 *
 * @typedef {object} Outcome
 * @property {Job} job As it ran.
 * @property {Report} report
 * @property {TypedVector} values Every `step`th of the result.
 * @property {number} step
 * @property {number} totalMs
 * @property {boolean} isBorrowed The page chose to store it, and frees it.
 */
import { GpuserveError } from "../client.js";

const LONGEST_FETCH = 1_000_000;
const SLICE_LENGTH = 100_000;

export class Runner {
  #client;
  #scratch = `workbench_${crypto.getRandomValues(new Uint32Array(1))[0].toString(36)}`;
  #holdsScratch = false;

  /** @param {Client} client */
  constructor(client) {
    this.#client = client;
    addEventListener("pagehide", () => this.#freeScratch());
  }

  /**
   * @param {Job} job
   * @param {AbortSignal} signal
   * @returns {Promise<Outcome>}
   */
  async run(job, signal) {
    try {
      const outcome = await this.#attempt(job, signal);
      if (!outcome.isBorrowed) await this.#freeScratch();
      return outcome;
    } catch (error) {
      // Only the daemon knows how long a result will be.
      const isTooLong =
        error instanceof GpuserveError && ["result_too_long", "job_too_large"].includes(error.code);
      if (!isTooLong || !job.expr || job.store) throw error;
      return this.#attempt({ ...job, store: this.#scratch }, signal);
    }
  }

  /**
   * @param {Job} job
   * @param {AbortSignal} signal
   * @returns {Promise<Outcome>}
   */
  async #attempt(job, signal) {
    const { expr, inputs, store, dtype, device } = job;
    const options = { dtype, device, signal };
    const isBorrowed = store === this.#scratch;
    const startMs = performance.now();
    if (expr === undefined || !store) {
      const { a, b } = /** @type {Record<string, Scalar[]>} */ (inputs);
      const report = await (expr === undefined
        ? this.#client.add(a, b, options)
        : this.#client.compute(expr, inputs, { ...options, maxLength: LONGEST_FETCH }));
      return {
        job,
        report,
        values: report.values,
        step: 1,
        totalMs: performance.now() - startMs,
        isBorrowed,
      };
    }
    this.#holdsScratch ||= isBorrowed;
    const report = await this.#client.store(store, expr, inputs, options);
    const totalMs = performance.now() - startMs;
    const step = report.length > LONGEST_FETCH ? Math.ceil(report.length / SLICE_LENGTH) : 1;
    const { values } = await this.#client.get(store, { step, signal });
    return { job, report, values, step, totalMs, isBorrowed };
  }

  async #freeScratch() {
    if (!this.#holdsScratch) return;
    this.#holdsScratch = false;
    // A restart or a person may have freed it first.
    await this.#client.delete(this.#scratch).catch(() => {});
  }
}
