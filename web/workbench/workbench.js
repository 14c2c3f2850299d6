/**
 * The form that makes a job, and points at what is wrong with it.
 * @import {Client, Dtype, Options} from "../client.js"
 * @import {Inventory} from "../common/documents.js"
 * @import {Example} from "./examples.js"
 * @import {Host} from "./input.js"
 * @import {Residents} from "./residents.js"
 * @import {Job} from "./runner.js"
 */
import { GpuserveError } from "../client.js";
import { element, find, messageOf, say } from "../common/dom.js";
import { EXAMPLES } from "./examples.js";
import { Input } from "./input.js";
import { TextError } from "./numbers.js";
import { ResultView } from "./result.js";
import { Runner } from "./runner.js";

/** What is wrong with an input, found before the job is sent. */
class InputError extends Error {
  /**
   * @param {Input} input
   * @param {string} message
   * @param {Parameters<Input["point"]>[0]} [place]
   */
  constructor(input, message, place) {
    super(message);
    this.point = () => input.point(place);
  }
}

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
    if (!name) throw new Error("Name the input first.");
    const isTaken = (await this.#residents.load()).some((vector) => vector.name === name);
    if (isTaken && !confirm(`Replace the resident vector ${name} with ${file.name}?`))
      return undefined;
    const choices = this.#choices();
    const resident = await this.#client.put(name, file, { ...options, ...choices });
    await this.#residents.load();
    return [resident, { name, file: file.name, ...choices }];
  }

  /** @param {Input} input */
  remove(input) {
    input.detach();
    this.#inputs.splice(this.#inputs.indexOf(input), 1);
    this.#layOut();
    find("#add-input").focus();
  }

  /**
   * With no error, takes the last one away.
   * @param {unknown} [error]
   * @param {Input} [input]
   */
  showError(error = "", input = undefined) {
    for (const field of this.#form.querySelectorAll("[aria-invalid]")) field.ariaInvalid = null;
    say(find("#job-error"), messageOf(error));
    say(find("#caret"));
    if (error instanceof InputError) error.point();
    else if (error instanceof GpuserveError && error.field)
      this.#pointAt(error.field, error.column);
    else input?.point();
  }

  /**
   * @param {string} field As the daemon names it: "expr", "b[17]" or "inputs.y[2]".
   * @param {number} [column]
   */
  #pointAt(field, column) {
    const [, name, index] = /^(?:inputs\.)?([^[]*)(?:\[(\d+)\])?/.exec(field) ?? [];
    const control = ["expr", "store", "dtype", "device"].includes(field) && this.#field(field);
    if (!control) {
      const input = this.#inputs.find((each) => each.name === name);
      input?.point(index ? input.read().pieces[Number(index)] : undefined);
      return;
    }
    control.ariaInvalid = "true";
    control.focus();
    if (!column || this.#mode === "add") return;
    control.setSelectionRange(column - 1, column);
    const from = Math.max(0, column - 24);
    say(
      find("#caret"),
      `${control.value.slice(from, column + 12)}\n${"^".padStart(column - from)}`,
    );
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
  #fill({ expr, inputs, dtype = "" }) {
    this.#field("mode").value = expr ? "expression" : "add";
    this.#field("dtype").value = dtype;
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
    this.showError();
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
   * Waits for files that are still on their way.
   * @returns {Promise<Job>}
   */
  async #readJob() {
    const isAdd = this.#mode === "add";
    /** @type {Job} */
    const job = { inputs: Object.create(null), uploads: [], ...this.#choices() };
    const names = new Set();
    for (const input of [...this.#inputs]) {
      const { name } = input;
      if (names.has(name)) throw new InputError(input, `Two inputs are named ${name}.`, "name");
      names.add(name);
      const upload = await input.upload;
      if (upload) {
        job.uploads.push(upload);
        continue;
      }
      const { values, isScalar } = readInput(input);
      if (isAdd && !values.length)
        throw new InputError(input, `${name} is empty. Type or paste numbers, or drop a file.`);
      if (values.length && !/^[A-Za-z_]\w{0,63}$/.test(name))
        throw new InputError(
          input,
          "An input's name is up to 64 ASCII letters, digits and _, with no digit first.",
          "name",
        );
      if (values.length) job.inputs[name] = isScalar && !isAdd ? values[0] : values;
    }
    job.store = this.#field("store").value.trim() || undefined;
    if (!isAdd) job.expr = this.#field("expr").value;
    else if (job.store || job.uploads.length) job.expr = "a + b";
    return job;
  }

  async #run() {
    this.#running?.abort();
    const running = new AbortController();
    this.#running = running;
    this.showError();
    this.#form.ariaBusy = "true";
    this.#result.clear("Running…");
    try {
      const job = await this.#readJob();
      const outcome = await this.#runner.run(job, running.signal);
      running.signal.throwIfAborted();
      this.#result.show(outcome);
    } catch (error) {
      if (this.#running !== running) return;
      this.#result.clear(running.signal.aborted ? "Cancelled." : "No result.");
      if (!running.signal.aborted) this.showError(error);
    }
    this.#form.ariaBusy = null;
    // A failure here is one of the connection, which reports it.
    this.#residents.load().catch(() => {});
  }
}

/** @param {Input} input */
function readInput(input) {
  try {
    return input.read();
  } catch (error) {
    throw error instanceof TextError
      ? new InputError(input, `In ${input.name}: ${error.message}`, error.piece)
      : error;
  }
}
