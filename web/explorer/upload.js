/**
 * Takes a file that is dropped anywhere on the page, or chosen, to a table.
 * @import {Client} from "../client.js"
 * @import {Options} from "./file_notes.js"
 */
import { etagOf } from "../client.js";
import { find, messageOf, say } from "../common/dom.js";
import { bytes } from "../common/format.js";
import { notesOn } from "./file_notes.js";

/**
 * @param {string} fileName
 * @param {string[]} taken
 */
function tableNameOf(fileName, taken) {
  const stem = fileName.replace(/(\.[a-z]\w*)?(\.(gz|zst|zip))?$/i, "");
  const plain = stem.normalize("NFKD").replace(/\p{M}/gu, "");
  const name = (plain.match(/\w+/g) ?? ["table"]).join("_").replace(/^\d/, "_$&").slice(0, 64);
  // A name that has lost letters, as in other scripts, may be that of quite another file.
  const hasLostLetters = /\p{L}/u.test(plain.replace(/\w/g, ""));
  let free = name;
  for (let number = 2; hasLostLetters && taken.includes(free); number++)
    free = `${name.slice(0, 58)}_${number}`;
  return free;
}

export class Uploader {
  #root = find("#upload");
  /** @type {HTMLProgressElement} */
  #progress = find("progress", this.#root);
  #client;
  #open;
  #running = new AbortController();
  /**
   * The file that this page last made a table of, which it can read again.
   * @type {{file: File, name: string, options: Options, etag: string} | undefined}
   */
  #latest;

  /**
   * @param {Client} client
   * @param {(name: string) => void} open
   */
  constructor(client, open) {
    this.#client = client;
    this.#open = open;
    /** @type {HTMLInputElement} */
    const chooser = find("#welcome input");
    find("#choose").onclick = () => chooser.click();
    chooser.onchange = () => {
      this.#take([...(chooser.files ?? [])]);
      chooser.value = "";
    };
    find("button", this.#root).onclick = () => {
      this.#running.abort();
      this.#root.hidden = true;
      find("main").focus({ preventScroll: true });
    };
    document.ondragover =
      document.ondragleave =
      document.ondrop =
        (event) => {
          if (!event.dataTransfer?.types.includes("Files")) return;
          // An input of the workbench takes its own files.
          const isOurs = !event.defaultPrevented;
          event.preventDefault();
          const isOver = event.type === "dragover" || event.relatedTarget !== null;
          find("#drop").hidden = !isOurs || !isOver;
          if (isOurs && event.type === "drop") this.#take([...event.dataTransfer.files]);
        };
  }

  /**
   * The sentences, with their fixes if this page has the file of that version of a table.
   * @param {string[]} warnings
   * @param {string} etag
   */
  notesFor(warnings, etag) {
    const latest = this.#latest;
    if (latest?.etag !== etag) return notesOn(warnings);
    return notesOn(warnings, latest.options, (options) => this.#send(latest.file, options));
  }

  /** @param {File[]} files */
  #take([file, ...others]) {
    if (!others.length) return file && this.#send(file, {});
    this.#running.abort();
    this.#show("Several files", "", notesOn(["Drop one file at a time."]));
  }

  /**
   * @param {string} title
   * @param {string} status
   * @param {HTMLElement[]} [failure]
   */
  #show(title, status, failure) {
    this.#root.hidden = false;
    this.#progress.hidden = Boolean(failure);
    this.#progress.removeAttribute("value");
    say(find("h2", this.#root), title);
    find(".facts", this.#root).textContent = status;
    say(find("button", this.#root), failure ? "Dismiss" : "Cancel");
    find(".notes", this.#root).classList.toggle("error", Boolean(failure));
    find(".notes", this.#root).replaceChildren(...(failure ?? []));
    this.#root.scrollIntoView({ block: "nearest" });
  }

  /**
   * The version that the file may replace, unless the user would keep it.
   * @param {string} name
   * @param {File} file
   */
  async #replaceable(name, file) {
    const etag = etagOf(await this.#client.table(name));
    const isRereading = this.#latest?.file === file && this.#latest.etag === etag;
    return isRereading || confirm(`Replace the table ${name} with ${file.name}?`)
      ? etag
      : undefined;
  }

  /**
   * @param {File} file
   * @param {Options} options
   */
  async #send(file, options) {
    this.#running.abort();
    this.#running = new AbortController();
    const { signal } = this.#running;
    /** @type {(sent: number, total: number) => void} */
    const onProgress = (sent, total) => {
      if (sent === total) return this.#show(file.name, `Reading ${bytes(total)}…`);
      this.#progress.value = sent / total;
      say(find(".facts", this.#root), `Uploading ${bytes(sent)} of ${bytes(total)}`);
    };
    this.#show(file.name, `Uploading ${bytes(file.size)}`);
    find("button", this.#root).focus();
    try {
      // The list is asked first, since the daemon counts a 404 as an error.
      const taken = (await this.#client.tables()).map(({ name }) => name);
      const name = this.#latest?.file === file ? this.#latest.name : tableNameOf(file.name, taken);
      const old = taken.includes(name) ? await this.#replaceable(name, file) : "";
      if (old !== undefined) {
        const client = old ? this.#client.ifMatch(old) : this.#client.ifNoneMatch("*");
        const table = await client.putTable(name, file, { ...options, signal, onProgress });
        if (table.stored === false) throw new Error(table.warnings.join(" "));
        this.#latest = { file, name, options, etag: etagOf(table) };
      }
      if (signal.aborted) return;
      this.#root.hidden = true;
      if (old !== undefined) this.#open(name);
    } catch (error) {
      if (signal.aborted) return;
      const isOvertaken = Object(error).code === "precondition_failed";
      const cause = isOvertaken ? "Another request changed the table meanwhile." : messageOf(error);
      this.#show(
        file.name,
        "Nothing was stored.",
        notesOn([cause], options, (again) => this.#send(file, again)),
      );
    }
  }
}
