/**
 * One input of a job: typed numbers, or a file, which becomes a resident vector of that name.
 * @import {Options, Resident} from "../client.js"
 */
import { find, instantiate, progressOf, say } from "../common/dom.js";
import { bytes, counted } from "../common/format.js";
import { clearError, InputError, showError } from "./errors.js";
import { MOST_CHARACTERS, readNumbers, TextError } from "./numbers.js";

/**
 * @typedef {{name: string, file: string, dtype?: string, device?: string | number}} Upload
 * @typedef {object} Host
 * @property {(name: string, file: File, options: Options) => Promise<Input["file"]>} upload
 * @property {(input: Input) => void} remove
 */

export class Input {
  root = instantiate("input");
  /** @type {HTMLInputElement} */
  #name = find(".name", this.root);
  /** @type {HTMLTextAreaElement} */
  #text = find("textarea", this.root);
  /** @type {HTMLProgressElement} */
  #progress = find("progress", this.root);
  #host;
  #isFixed;
  #stop = new AbortController();
  /**
   * While a file is on its way: whether it arrives.
   * @type {Promise<boolean> | undefined}
   */
  arrival;
  /**
   * What stands in for the text.
   * @type {{resident: Resident, upload: Upload} | undefined}
   */
  file;

  /**
   * @param {Host} host
   * @param {string} name
   * @param {string} text
   * @param {boolean} isFixed Its name is, and it stays.
   */
  constructor(host, name, text, isFixed) {
    this.#host = host;
    this.#isFixed = isFixed;
    this.#name.value = name;
    this.#name.tabIndex = isFixed ? -1 : 0;
    this.#text.value = text;
    this.#name.oninput = this.#text.oninput = () => this.#summarise();
    find(".remove", this.root).hidden = isFixed;
    find(".remove", this.root).onclick = () => host.remove(this);
    find(".detach", this.root).onclick = () => {
      this.detach();
      this.#text.focus();
    };
    this.#acceptFiles();
    this.detach();
  }

  get name() {
    return this.#name.value.trim();
  }

  /** Throws a TextError. */
  read() {
    return readNumbers(this.#text.value);
  }

  /**
   * Shows where an error is: in the name, in a piece of the text, or in all of it.
   * @param {{text: string, start: number} | "name"} [place]
   */
  point(place) {
    const field = place === "name" ? this.#name : this.#text;
    field.ariaInvalid = "true";
    if (place && place !== "name")
      this.#text.setSelectionRange(place.start, place.start + place.text.length);
    // Only a fresh focus scrolls to the selection.
    field.blur();
    field.focus();
  }

  /** Back to typed numbers. An upload in progress is dropped. */
  detach() {
    this.#stop.abort();
    this.arrival = this.file = undefined;
    this.#showFile("");
    this.#summarise();
  }

  #summarise() {
    this.#text.ariaLabel = `Values of ${this.name}`;
    let summary = "";
    try {
      const { values, heading, isScalar } = this.read();
      summary = isScalar && !this.#isFixed ? "a number" : counted(values.length, "value");
      if (heading) summary += ` under the heading “${heading}”`;
    } catch (error) {
      if (!(error instanceof TextError)) throw error;
    }
    find(".summary", this.root).textContent = summary;
  }

  /** @param {string} description */
  #showFile(description) {
    say(find(".file span", this.root), description);
    find(".file", this.root).hidden = !description;
    find(".summary", this.root).textContent = "";
    this.#text.hidden = Boolean(description);
    this.#name.readOnly = this.#isFixed || Boolean(description);
    this.#progress.hidden = true;
  }

  #acceptFiles() {
    /** @type {HTMLInputElement} */
    const picker = find("[type=file]", this.root);
    find(".pick", this.root).onclick = () => picker.click();
    picker.onchange = () => {
      this.#take([...(picker.files ?? [])]);
      picker.value = "";
    };
    this.root.ondragover =
      this.root.ondragleave =
      this.root.ondrop =
        (event) => {
          if (!event.dataTransfer?.types.includes("Files")) return;
          event.preventDefault();
          this.root.classList.toggle("dropping", event.type === "dragover");
          if (event.type === "drop") this.#take([...event.dataTransfer.files]);
        };
  }

  /** @param {File[]} files */
  #take([file, ...others]) {
    if (!file) return;
    if (others.length) return showError(new InputError(this, "Drop one file on each input."));
    clearError();
    this.detach();
    this.#stop = new AbortController();
    const { signal } = this.#stop;
    const isText = /\.(csv|tsv|txt)$/i.test(file.name);
    this.arrival = (isText ? this.#insert(file) : this.#send(file, signal)).catch((error) => {
      if (signal.aborted) return false;
      this.detach();
      showError(new InputError(this, `${file.name}: ${error.message}`));
      return false;
    });
  }

  /** @param {File} file */
  async #insert(file) {
    if (file.size > MOST_CHARACTERS)
      throw new Error("A text file may have 2 MB. Save it as .npy or JSON.");
    this.#text.value = await file.text();
    this.detach();
    return true;
  }

  /**
   * @param {File} file
   * @param {AbortSignal} signal
   */
  async #send(file, signal) {
    this.#showFile(`Uploading ${file.name}, ${bytes(file.size)}`);
    const sent = await this.#host.upload(this.name, file, {
      signal,
      onProgress: progressOf(this.#progress),
    });
    signal.throwIfAborted();
    this.detach();
    if (!sent) return false;
    this.file = sent;
    const { name, length, dtype } = sent.resident;
    this.#showFile(`${file.name}: ${counted(length, `${dtype} value`)}, resident as ${name}`);
    return true;
  }
}
