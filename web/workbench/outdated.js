/**
 * The notice on a result that its form, or its resident vectors, have changed since.
 * @import {Client} from "../client.js"
 * @import {Outcome} from "./runner.js"
 * @import {Version} from "./versions.js"
 */
import { find, say } from "../common/dom.js";
import { fateOf, isSame, lookUp } from "./versions.js";

export class OutdatedNotice {
  #root = find("#result .outdated");
  #client;
  /**
   * Those that the result on show was read from or kept as.
   * @type {Version[]}
   */
  #vectors = [];

  /** @param {Client} client */
  constructor(client) {
    this.#client = client;
  }

  /** At a job's start, so that an edit while it runs counts too. */
  reset() {
    this.#vectors = [];
    say(this.#root);
  }

  /** @param {Outcome} outcome */
  watch({ job, stored }) {
    const others = job.reads.filter(({ name }) => name !== job.store);
    this.#vectors = stored ? [...others, stored] : others;
  }

  noteEdit() {
    say(this.#root, "The form has changed since this result. Run the job again.");
  }

  async checkVectors() {
    if (!this.#root.hidden) return;
    const vectors = this.#vectors;
    const names = vectors.map(({ name }) => name);
    const found = await lookUp(this.#client, names);
    const changed = vectors.find((vector) => !isSame(vector, found.get(vector.name)));
    if (changed && vectors === this.#vectors)
      say(
        this.#root,
        `The resident ${changed.name} ${fateOf(changed)} since this job. Run it again.`,
      );
  }
}
