/**
 * The form that makes a job.
 * @import {Client, Dtype, Options} from "../client.js"
 * @import {Inventory} from "../common/documents.js"
 * @import {Example} from "./examples.js"
 * @import {Host} from "./input.js"
 * @import {Residents} from "./residents.js"
 * @import {Job} from "./runner.js"
 */
import { element, find } from "../common/dom.js";
import { clearError, showError } from "./errors.js";
import { EXAMPLES } from "./examples.js";
import { Input } from "./input.js";
import { readInputs } from "./read_inputs.js";
import { ResultView } from "./result.js";
import { Runner } from "./runner.js";

/** @implements {Host} */
export class Workbench {
  /** @type {HTMLFormElement} */
  #form = find("#job");
  #client;
  #residents;
  #runner;
  #result;
  /**
   * Each mode keeps its own.
   * @type {Record<string, Input[]>}
   */
  #inputsOf = { add: [], expression: [] };
  /** @type {AbortController | undefined} */
  #running;
  /**
   * What the latest job was kept as, which the next may replace unasked.
   * @type {string | undefined}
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
    for (const example of EXAMPLES) {
      const onclick = () => {
        this.#fill(example);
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
    find("#mode").onchange = () => this.#layOut();
    find("#add-input").onclick = () => this.#addInput();
    find("#cancel").onclick = () => this.#running?.abort();
    // A file that misses its input would take the page's place.
    document.ondragover = document.ondrop = (event) =>
      event.dataTransfer?.types.includes("Files") && event.preventDefault();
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
    if (!(await this.#mayReplace(name, file.name))) return undefined;
    const choices = this.#choices();
    const resident = await this.#client.put(name, file, { ...options, ...choices });
    await this.#residents.load();
    return { resident, upload: { name, file: file.name, ...choices } };
  }

  /**
   * @param {string} name
   * @param {string} successor
   */
  async #mayReplace(name, successor) {
    const isTaken = (await this.#residents.load()).some((vector) => vector.name === name);
    return !isTaken || confirm(`Replace the resident vector ${name} with ${successor}?`);
  }

  /** @param {Input} input */
  remove(input) {
    input.detach();
    this.#inputs.splice(this.#inputs.indexOf(input), 1);
    this.#layOut();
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
   * @returns {Promise<Job | undefined>}
   */
  async #readJob() {
    const inputs = this.#inputs;
    const isAdd = this.#mode === "add";
    const store = this.#field("store").value.trim() || undefined;
    const choices = this.#choices();
    const expr = this.#field("expr").value;
    while (inputs.some(({ arrival }) => arrival))
      if ((await Promise.all(inputs.map(({ arrival }) => arrival))).includes(false))
        return undefined;
    if (store && store !== this.#kept && !(await this.#mayReplace(store, "this job's result")))
      return undefined;
    const residents = inputs.some(({ file }) => file) ? await this.#residents.load() : [];
    const given = readInputs(inputs, isAdd, residents);
    const sum = store || given.uploads.length ? "a + b" : undefined;
    return { ...given, ...choices, store, expr: isAdd ? sum : expr };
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
    try {
      job = await this.#readJob();
      const outcome = job && (await this.#runner.run(job, signal));
      if (signal.aborted) return;
      this.#finish("No result.");
      if (outcome) this.#result.show(outcome);
      this.#kept = job?.store;
    } catch (error) {
      if (signal.aborted) return;
      this.#finish("No result.");
      showError(error, this.#inputs);
    } finally {
      // A failure here is one of the connection, which reports it.
      this.#residents.load().catch(() => {});
    }
  }

  /** @param {string} note */
  #finish(note) {
    this.#running = undefined;
    this.#form.ariaBusy = null;
    this.#result.clear(note);
  }
}
