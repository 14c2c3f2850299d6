/**
 * Runs the workbench's jobs, and fetches as much of a result as a page can use.
 * @import {Client, Dtype, Report, Scalar, TypedVector} from "../client.js"
 * @import {Extremes} from "./extremes.js"
 * @import {Upload} from "./input.js"
 * @import {Version} from "./versions.js"
 *
 * @typedef {object} Job With no `expr`, the sum of the inputs a and b.
 * @property {string} [expr]
 * @property {Record<string, Scalar | Scalar[]>} inputs
 * @property {Upload[]} uploads
 * @property {Version[]} reads The resident vectors that it names, as they were before it ran.
 * @property {string[]} origins Where each name's numbers come from.
 * @property {string[]} warnings
 * @property {string} [store]
 * @property {string} [ttl] Of what it stores.
 * @property {Version} [replaces] What `store` held before it ran.
 * @property {Dtype} [dtype]
 * @property {string} [device]
 *
 * @typedef {object} Outcome
 * @property {Job} job As it ran.
 * @property {Report} report
 * @property {TypedVector} values Every `step`th of the result.
 * @property {number} step
 * @property {Extremes} [extremes] Of the whole result, when `values` is a slice.
 * @property {Version} [stored]
 * @property {number} totalMs
 * @property {boolean} [isBorrowed] The page chose to store it, and frees it.
 */
import { uniqueName } from "../common/format.js";
import { fetchExtremes } from "./extremes.js";
import { TTL } from "./temporary.js";
import { explainChange, replace } from "./versions.js";

const LONGEST_FETCH = 1_000_000;
const SLICE_LENGTH = 100_000;

export class Runner {
  #client;
  /** The name of the vector that the page holds for its latest result. */
  #borrowed = "";

  /** @param {Client} client */
  constructor(client) {
    this.#client = client;
    addEventListener("pagehide", () => this.#free(this.#borrowed));
  }

  /**
   * @param {Job} job
   * @param {AbortSignal} signal
   * @returns {Promise<Outcome>}
   */
  async run(job, signal) {
    const outcome = await this.#attempt(job, signal).catch((error) => {
      // Only the daemon knows how long a result will be.
      const isTooLong = ["result_too_long", "job_too_large"].includes(error.code);
      if (!isTooLong || !job.expr || job.store) throw error;
      return this.#borrow(job, signal);
    });
    const previous = this.#borrowed;
    this.#borrowed = (outcome.isBorrowed && outcome.job.store) || "";
    // A person who keeps a result under that name has made it their own.
    if (previous !== job.store) await this.#free(previous);
    return outcome;
  }

  /**
   * Under a name of its own, since a cancelled job may finish after the next one.
   * @param {Job} job
   * @param {AbortSignal} signal
   */
  async #borrow(job, signal) {
    const store = uniqueName("workbench");
    try {
      return { ...(await this.#attempt({ ...job, store, ttl: TTL }, signal)), isBorrowed: true };
    } catch (error) {
      await this.#free(store);
      throw error;
    }
  }

  /**
   * @param {Job} job
   * @param {AbortSignal} signal
   * @returns {Promise<Outcome>}
   */
  async #attempt(job, signal) {
    signal.throwIfAborted();
    const { expr, inputs, store, ttl, dtype, device } = job;
    const startMs = performance.now();
    if (expr === undefined || !store) {
      const { a, b } = /** @type {Record<string, Scalar[]>} */ (inputs);
      const report = await (expr === undefined
        ? this.#client.add(a, b, { dtype, device, signal })
        : this.#client.compute(expr, inputs, { dtype, device, signal, maxLength: LONGEST_FETCH }));
      return { job, report, values: report.values, step: 1, totalMs: performance.now() - startMs };
    }
    // With no signal: the daemon would store it all the same, and only its reply says when.
    const report = await replace(this.#client, { name: store, old: job.replaces }, (client) =>
      client.store(store, expr, inputs, { dtype, device, ttl }),
    );
    const totalMs = performance.now() - startMs;
    const step = report.length > LONGEST_FETCH ? Math.ceil(report.length / SLICE_LENGTH) : 1;
    // Without them the result is still worth showing, and the plot says that they are missing.
    const extremes =
      step > 1
        ? await fetchExtremes(this.#client, report, signal).catch(() => undefined)
        : undefined;
    // Last, so that its precondition covers the extremes too.
    const { values } = await this.#client
      .ifMatch(report.etag)
      .get(store, { step, signal })
      .catch(explainChange(`${store} was replaced or deleted before the page could read it.`));
    return { job, report, values, step, extremes, stored: report, totalMs };
  }

  /**
   * Its ttl, a restart or a person may have freed it first.
   * @param {string} name
   */
  async #free(name) {
    if (name) await this.#client.delete(name).catch(() => {});
  }
}
