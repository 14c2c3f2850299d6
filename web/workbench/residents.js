/**
 * The list of resident vectors.
 * @import {Client, Resident} from "../client.js"
 */
import { element, find, onPress, say } from "../common/dom.js";
import { bytes, counted, whole } from "../common/format.js";

const MOST_ROWS = 500;

export class Residents {
  #root = find("#vectors");
  #client;
  #shown = "";
  #loads = 0;

  /** @param {Client} client */
  constructor(client) {
    this.#client = client;
  }

  /** @returns {Promise<Resident[]>} */
  async load() {
    const turn = ++this.#loads;
    /** @type {{vectors: Resident[], used_bytes: number, allowed_bytes: number}} */
    const { vectors, used_bytes, allowed_bytes } = await this.#client.json("vectors");
    if (turn !== this.#loads) return vectors;
    const listed = vectors.slice(0, MOST_ROWS);
    const facts = `${counted(vectors.length, "vector")} · ${bytes(used_bytes)} of ${bytes(allowed_bytes)}`;
    say(
      find(".facts", this.#root),
      facts + (vectors.length > MOST_ROWS ? ` · the first ${MOST_ROWS} are listed` : ""),
    );
    // Rows that are built anew would lose the keyboard's focus.
    const listing = JSON.stringify(listed);
    if (listing !== this.#shown) {
      this.#shown = listing;
      find("tbody", this.#root).replaceChildren(...listed.map((vector) => this.#row(vector)));
      find(".scroll", this.#root).hidden = !listed.length;
      find(".empty", this.#root).hidden = listed.length > 0;
    }
    return vectors;
  }

  /** @param {Resident} vector */
  #row({ name, dtype, length, device, bytes: size }) {
    const button = element("button", { type: "button", ariaLabel: `Delete ${name}` }, "Delete");
    onPress(button, find(".error", this.#root), async () => {
      if (!confirm(`Delete ${name}? Everyone who uses this daemon loses it.`)) return;
      await this.#client.delete(name).finally(() => this.load());
      this.#root.focus();
    });
    const cells = [
      dtype,
      whole(length),
      bytes(size),
      device === null ? "CPU" : `GPU ${device}`,
      button,
    ];
    return element(
      "tr",
      {},
      element("th", { scope: "row" }, name),
      ...cells.map((cell) => element("td", {}, cell)),
    );
  }
}
