/**
 * The form that makes a job.
 * @import {Client, Dtype, Options} from "../client.js"
 * @import {Inventory} from "../common/documents.js"
 * @import {Example} from "./examples.js"
 * @import {Host} from "./input.js"
 * @import {Residents} from "./residents.js"
 * @import {Job, Outcome} from "./runner.js"
 * @import {Version} from "./versions.js"
 */
import { element, find } from "../common/dom.js";
import { clearError, showError } from "./errors.js";
import { EXAMPLES } from "./examples.js";
import { Input } from "./input.js";
import { OutdatedNotice } from "./outdated.js";
import { namesIn, readInputs } from "./read_inputs.js";
import { ResultView } from "./result.js";
import { Runner } from "./runner.js";
import { isSame, lookUp, replace } from "./versions.js";

const MOST_NAMES = 500; // with their operators, as many terms as the daemon takes

/**
 * @param {string} name
 * @param {string} successor
 */
const mayReplace = (name, successor) =>
  confirm(`Replace the resident vector ${name} with ${successor}?`);

/** @implements {Host} */
export class Workbench {
  /** @type {HTMLFormElement} */
  #form = find("#job");
  #client;
  #residents;
  #runner;
  #result;
  #outdated;
  /**
   * Each mode keeps its own.
   * @type {Record<string, Input[]>}
   */
  #inputsOf = { add: [], expression: [] };
  /** @type {AbortController | undefined} */
  #running;
  /**
   * What the latest job was kept as, which the next may replace unasked.
   * @type {Version | undefined}
   */
  #kept;

  /**
   * @param {Client} client
   * @param {Residents} residents
   */
  constructor(client, residents) {
    this.#client = client;
    this.#residents = residents;
    this.#runner = new Runner(client);
    this.#result = new ResultView(client);
    this.#outdated = new OutdatedNotice(client);
    for (const example of EXAMPLES) {
      const onclick = () => {
        this.#fill(example);
        for (const input of this.#inputs) input.keepsExample = true;
        this.#run();
      };
      find("#examples").append(element("button", { type: "button", onclick }, example.title));
    }
    this.#form.onsubmit = (event) => {
      event.preventDefault();
      this.#run();
    };
    this.#form.onkeydown = (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
        event.preventDefault();
        this.#run();
      }
    };
    this.#form.oninput = () => this.noteEdit();
    this.#field("expr").oninput = () => {
      for (const input of this.#inputs) input.keepsExample = false;
    };
    find("#mode").onchange = () => {
      this.#layOut();
      this.refresh();
    };
    find("#add-input").onclick = () => this.#addInput();
    find("#cancel").onclick = () => this.#running?.abort();
    this.#fill(EXAMPLES[1]);
    this.#fill(EXAMPLES[0]);
  }

  /** @param {Inventory} inventory */
  offerDevices({ backend, devices }) {
    const choice = this.#field("device");
    const chosen = choice.value;
    const hasChoice = backend !== "cpu" && devices.length > 1;
    const gpus = hasChoice
      ? [
          new Option("least busy", "auto"),
          ...devices.map(({ id }) => new Option(`GPU ${id}`, String(id))),
        ]
      : [];
    choice.replaceChildren(new Option("default", ""), ...gpus);
    choice.value = gpus.some(({ value }) => value === chosen) ? chosen : "";
    find("#device-choice").hidden = !hasChoice;
  }

  /** @type {Host["upload"]} */
  async upload(name, file, options) {
    if (!name || name === "pi") throw new Error("Give the input a name, other than pi.");
    const old = (await lookUp(this.#client, [name])).get(name);
    options.signal?.throwIfAborted();
    if (old && !mayReplace(name, file.name)) return undefined;
    const choices = this.#choices();
    const resident = await replace(this.#client, { name, old }, (client) =>
      client.put(name, file, { ...options, ...choices }),
    );
    await this.#residents.load();
    return { resident, upload: { name, file: file.name, ...choices } };
  }

  noteEdit() {
    this.#outdated.noteEdit();
  }

  /** Shows what other callers, or a restart, have done to the resident vectors. */
  async refresh() {
    // A failure here is one of the connection, which reports it.
    await Promise.allSettled([
      this.#residents.load(),
      this.#followVectors(this.#inputs, [], false),
      this.#outdated.checkVectors(),
    ]);
  }

  /**
   * Finds the vectors that have the names or those of the inputs, and tells the inputs.
   * @param {Input[]} inputs
   * @param {string[]} names
   * @param {boolean} isForJob
   */
  async #followVectors(inputs, names, isForJob) {
    const asked = inputs.map((input) => ({ input, name: input.name, file: input.file }));
    const found = await lookUp(this.#client, [...asked.map(({ name }) => name), ...names]);
    // The answer may be older than a file that has arrived since.
    for (const { input, name, file } of asked)
      if (input.name === name && input.file === file) input.follow(found.get(name), isForJob);
    return found;
  }

  /** @param {Input} input */
  remove(input) {
    input.detach();
    this.#inputs.splice(this.#inputs.indexOf(input), 1);
    this.#layOut();
    this.noteEdit();
    find("#add-input").focus();
  }

  /** @param {string} name */
  #field(name) {
    return /** @type {HTMLInputElement} */ (this.#form.elements.namedItem(name));
  }

  get #mode() {
    return this.#field("mode").value;
  }

  get #inputs() {
    return this.#inputsOf[this.#mode];
  }

  /** @returns {Pick<Options, "dtype"> & {device?: string}} */
  #choices() {
    const dtype = /** @type {Dtype} */ (this.#field("dtype").value);
    return { dtype: dtype || undefined, device: this.#field("device").value || undefined };
  }

  /** @param {Example} example */
  #fill({ expr, inputs }) {
    this.#field("mode").value = expr ? "expression" : "add";
    this.#field("dtype").value = "";
    this.#field("store").value = "";
    if (expr) this.#field("expr").value = expr;
    for (const input of this.#inputs) input.detach();
    this.#inputsOf[this.#mode] = Object.entries(inputs).map(
      ([name, text]) => new Input(this, name, text, !expr),
    );
    this.#layOut();
  }

  #layOut() {
    this.#form.dataset.mode = this.#mode;
    find("#inputs").replaceChildren(...this.#inputs.map((input) => input.root));
    clearError();
  }

  #addInput() {
    const free = [..."xyzuvwabc"].find(
      (name) => !this.#inputs.some((input) => input.name === name),
    );
    const input = new Input(this, free ?? "", "", false);
    this.#inputs.push(input);
    this.#layOut();
    find(".name", input.root).focus();
  }

  /**
   * Waits for files that are on their way. None if one fails to arrive, or the person declines.
   * @param {AbortSignal} signal
   * @returns {Promise<Job | undefined>}
   */
  async #readJob(signal) {
    const inputs = this.#inputs;
    const isAdd = this.#mode === "add";
    const store = this.#field("store").value.trim() || undefined;
    const choices = this.#choices();
    const expr = isAdd ? "a + b" : this.#field("expr").value;
    const names = namesIn(expr);
    let found;
    do {
      if ((await Promise.all(inputs.map(({ arrival }) => arrival))).includes(false))
        return undefined;
      found = await this.#followVectors(inputs, [...names.slice(0, MOST_NAMES), store ?? ""], true);
      signal.throwIfAborted();
    } while (inputs.some(({ arrival }) => arrival));
    const given = readInputs(inputs, { expr, isAdd, dtype: choices.dtype }, found);
    const old = found.get(store ?? "");
    if (old && !isSame(old, this.#kept) && !mayReplace(old.name, "this job's result"))
      return undefined;
    const isPlainAdd = isAdd && !store && !given.reads.length;
    return { ...given, ...choices, store, replaces: old, expr: isPlainAdd ? undefined : expr };
  }

  /**
   * A job reads vectors by name, so only afterwards is it certain that they were the files.
   * @param {Job} job
   * @param {Input[]} inputs
   */
  async #checkFilesAfter({ uploads, store }, inputs) {
    const read = inputs.filter(
      ({ name }) => name !== store && uploads.some((upload) => upload.name === name),
    );
    await this.#followVectors(read, [], false);
    for (const input of read) input.checkFile();
  }

  async #run() {
    this.#running?.abort();
    this.#running = new AbortController();
    const { signal } = this.#running;
    /** @type {Job | undefined} */
    let job;
    signal.onabort = () =>
      this.#finish(
        job?.store ? `Cancelled, but the daemon may still keep it as ${job.store}.` : "Cancelled.",
      );
    clearError();
    this.#form.ariaBusy = "true";
    this.#result.clear("Running…");
    this.#outdated.reset();
    const inputs = this.#inputs;
    try {
      job = await this.#readJob(signal);
      const outcome = job && (await this.#runner.run(job, signal));
      if (outcome) await this.#checkFilesAfter(outcome.job, inputs);
      if (signal.aborted) return;
      this.#finish("No result.");
      if (outcome) this.#show(outcome);
    } catch (error) {
      if (signal.aborted) return;
      this.#finish("No result.");
      showError(error, this.#inputs);
    } finally {
      this.refresh();
    }
  }

  /** @param {Outcome} outcome */
  #show(outcome) {
    this.#kept = outcome.stored;
    this.#outdated.watch(outcome);
    this.#result.show(outcome);
  }

  /** @param {string} note */
  #finish(note) {
    this.#running = undefined;
    this.#form.ariaBusy = null;
    this.#result.clear(note);
  }
}
