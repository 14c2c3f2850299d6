/**
 * One input of a job: typed numbers, or a file, which becomes a resident vector of that name. With
 * neither, it stands for the resident vector that has its name.
 * @import {Options} from "../client.js"
 * @import {Version} from "./versions.js"
 */
import { find, instantiate, progressOf, say } from "../common/dom.js";
import { bytes, counted, valuesOf } from "../common/format.js";
import { clearError, InputError, showError } from "./errors.js";
import { MOST_CHARACTERS, readNumbers, TextError } from "./numbers.js";
import { isSame } from "./versions.js";

/**
 * @typedef {{name: string, file: string, dtype?: string, device?: string | number}} Upload
 * @typedef {object} Host
 * @property {(name: string, file: File, options: Options) => Promise<Input["file"]>} upload
 * @property {(input: Input) => void} remove
 * @property {() => void} noteEdit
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
  /** The text that the page filled in, until a person edits the input. */
  #example;
  /**
   * The vector that has its name, as last seen.
   * @type {Version | undefined}
   */
  #resident;
  /** Why it lacks the file that it was given. Until a person answers that, no job may read it. */
  #fileError = "";
  /** Its example was asked for, so it does not give way to a resident vector. */
  keepsExample = false;
  /**
   * While a file is on its way: whether it arrives.
   * @type {Promise<boolean> | undefined}
   */
  arrival;
  /**
   * What stands in for the text.
   * @type {{resident: Version, upload: Upload} | undefined}
   */
  file;

  /**
   * @param {Host} host
   * @param {string} name
   * @param {string} text An example's.
   * @param {boolean} isFixed Its name is, and it stays.
   */
  constructor(host, name, text, isFixed) {
    this.#host = host;
    this.#isFixed = isFixed;
    this.#name.value = name;
    this.#name.tabIndex = isFixed ? -1 : 0;
    this.#text.value = this.#example = text;
    this.#name.oninput = this.#text.oninput = () => {
      this.#example = "";
      this.detach();
    };
    find(".remove", this.root).hidden = isFixed;
    find(".remove", this.root).onclick = () => host.remove(this);
    find(".detach", this.root).onclick = () => {
      this.detach();
      this.#text.focus();
      host.noteEdit();
    };
    this.#acceptFiles();
    this.detach();
  }

  get name() {
    return this.#name.value.trim();
  }

  get isExample() {
    return this.#example !== "" && this.#text.value === this.#example;
  }

  /**
   * Takes in what its name holds now.
   * @param {Version | undefined} resident
   * @param {boolean} isForJob Otherwise, text is not taken from under the cursor.
   */
  follow(resident, isForJob) {
    if (this.file && !isSame(this.file.resident, resident)) {
      const cause = resident ? "it was replaced" : "it was deleted, or the daemon restarted";
      this.#loseFile(`${this.name} no longer holds ${this.file.upload.file}: ${cause}.`);
    }
    const isInUse = !isForJob && document.activeElement === this.#text;
    const givesWay = resident && this.isExample && !this.keepsExample && !isInUse;
    if (!givesWay && isSame(resident, this.#resident)) return;
    this.#resident = resident;
    // For good, so that they are not back when the vector is lost.
    if (givesWay) this.#text.value = "";
    this.#summarise();
  }

  /** Throws an InputError if it was given a file, and does not hold it. */
  checkFile() {
    if (this.#fileError)
      throw new InputError(this, `${this.#fileError} Choose a file again, or type numbers.`);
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
    const field = place === "name" || this.#text.hidden ? this.#name : this.#text;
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
    this.#fileError = "";
    this.#showFile("");
  }

  /** @param {string} why */
  #loseFile(why) {
    this.detach();
    this.#fileError = why;
    this.#showFile(why);
  }

  #summarise() {
    this.#text.ariaLabel = `Values of ${this.name}`;
    const hasFile = this.#text.hidden || this.#fileError;
    find(".summary", this.root).textContent = hasFile ? "" : this.#describeText();
  }

  #describeText() {
    const resident = this.#resident?.name === this.name && this.name !== "pi" && this.#resident;
    try {
      const { values, heading, isScalar } = this.read();
      if (resident && !values.length) return `the resident vector of ${valuesOf(resident)}`;
      return [
        isScalar && !this.#isFixed ? "a number" : counted(values.length, "value"),
        heading && ` under the heading “${heading}”`,
        this.isExample && " from the example",
        resident && `, in place of the resident ${this.name}`,
      ]
        .filter(Boolean)
        .join("");
    } catch (error) {
      if (!(error instanceof TextError)) throw error;
      return "";
    }
  }

  /** @param {string} description */
  #showFile(description) {
    const isHeld = Boolean(description) && !this.#fileError;
    say(find(".file span", this.root), description);
    find(".file", this.root).hidden = !description;
    find(".file", this.root).classList.toggle("lost", Boolean(this.#fileError));
    say(find(".warning", this.root), this.file?.resident.warnings?.join("\n"));
    this.#text.hidden = isHeld;
    this.#name.readOnly = this.#isFixed || isHeld;
    this.#progress.hidden = true;
    this.#summarise();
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
    if (this.isExample) this.#text.value = "";
    this.detach();
    this.#host.noteEdit();
    this.#stop = new AbortController();
    const { signal } = this.#stop;
    const isText = /\.(csv|tsv|txt)$/i.test(file.name);
    const taken = isText ? this.#insert(file, signal) : this.#send(file, signal);
    this.arrival = taken.catch((error) => {
      if (signal.aborted) return false;
      this.#loseFile(`${file.name} could not be used.`);
      showError(new InputError(this, `${file.name}: ${error.message}`));
      return false;
    });
  }

  /**
   * @param {File} file
   * @param {AbortSignal} signal
   */
  async #insert(file, signal) {
    if (file.size > MOST_CHARACTERS)
      throw new Error("A text file may have 2 MB. Save it as .npy or JSON.");
    const text = await file.text();
    signal.throwIfAborted();
    // An empty input would stand for the resident vector.
    if (!text.trim()) throw new Error("The file is empty.");
    this.#text.value = text;
    this.#example = "";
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
    this.#resident = sent.resident;
    this.#showFile(`${file.name}: ${valuesOf(sent.resident)}, resident as ${this.name}`);
    return true;
  }
}
