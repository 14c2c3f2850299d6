/**
 * The daemon's job rate and latency, from its running totals.
 * @import {Sample} from "../common/documents.js"
 */
import { find, say } from "../common/dom.js";
import { compact, duration, whole } from "../common/format.js";
import { Chart } from "./chart.js";

/** @param {number} rate */
const perSecond = (rate) => `${compact(rate)}/s`;

export class JobCharts {
  #root = find("#jobs");
  #rate = new Chart("Job rate", "green", perSecond);
  #latency = new Chart("Mean latency", "violet", duration);
  #elements = new Chart("Elements", "blue", perSecond);
  /** @type {Sample | undefined} */
  #previous;

  constructor() {
    find(".charts", this.#root).append(this.#rate.root, this.#latency.root, this.#elements.root);
  }

  /** The next totals may be those of another process. */
  forgetTotals() {
    this.#previous = undefined;
  }

  /** @param {Sample} sample */
  show(sample) {
    const { unix_ms: ms, jobs } = sample;
    const before = this.#previous;
    if (before && ms > before.unix_ms) {
      const seconds = (ms - before.unix_ms) / 1000;
      const completed = jobs.completed - before.jobs.completed;
      const busyMs = 1000 * (jobs.duration_seconds - before.jobs.duration_seconds);
      this.#rate.add([{ ms, value: completed / seconds }]);
      this.#latency.add([{ ms, value: completed ? busyMs / completed : null }]);
      this.#elements.add([{ ms, value: (jobs.elements - before.jobs.elements) / seconds }]);
    }
    this.#previous = sample;
    this.#rate.draw(ms);
    this.#latency.draw(ms, {
      scale: 0.1,
      note: jobs.completed ? "" : "no jobs yet",
      keepsLast: true,
    });
    this.#elements.draw(ms);
    say(
      find(".facts", this.#root),
      `${whole(jobs.completed)} completed · ${whole(jobs.failed)} failed · ${whole(jobs.queued)} queued`,
    );
  }
}
