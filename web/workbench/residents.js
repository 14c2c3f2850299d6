/**
 * The list of resident vectors.
 * @import {Client, Resident} from "../client.js"
 */
import { withQuery } from "../client.js";
import { deleteButton, element, find, say } from "../common/dom.js";
import { bytes, counted, describePlace, whole } from "../common/format.js";

/**
 * @typedef {{vectors: Resident[], next?: string, used_bytes: number, allowed_bytes: number}} Listing
 */

const MOST_ROWS = 500;

export class Residents {
  #root = find("#vectors");
  /** @type {HTMLInputElement} */
  #search = find("input", this.#root);
  #client;
  #shown = "";
  #loads = 0;

  /** @param {Client} client */
  constructor(client) {
    this.#client = client;
    // A failure here is one of the connection, which reports it.
    this.#search.oninput = () => this.load().catch(() => {});
  }

  async load() {
    const turn = ++this.#loads;
    const prefix = this.#search.value.trim();
    const path = withQuery("vectors", { prefix: prefix || undefined, limit: MOST_ROWS });
    /** @type {Listing} */
    const { vectors, next, used_bytes, allowed_bytes } = await this.#client.json(path);
    if (turn !== this.#loads) return;
    const count = `${next ? "The first " : ""}${counted(vectors.length, "vector")}`;
    say(
      find(".facts", this.#root),
      `${count}${prefix && ` starting with ${prefix}`} · ${bytes(used_bytes)} of ${bytes(allowed_bytes)}${prefix || next ? " in all" : ""}`,
    );
    this.#search.hidden = !next && !prefix && document.activeElement !== this.#search;
    find(".scroll", this.#root).hidden = !vectors.length;
    find(".empty", this.#root).hidden = vectors.length > 0 || Boolean(prefix);
    // Rows that are built anew would lose the keyboard's focus.
    const listing = JSON.stringify(vectors);
    if (listing === this.#shown) return;
    this.#shown = listing;
    find("tbody", this.#root).replaceChildren(...vectors.map((vector) => this.#row(vector)));
  }

  /** @param {Resident} vector */
  #row(vector) {
    const { name, dtype, condition, length, bytes: size } = vector;
    const button = deleteButton(this.#root, name, () =>
      this.#client.delete(name).finally(() => this.load()),
    );
    const cells = [
      condition && dtype !== "bool" ? `${dtype} condition` : dtype,
      whole(length),
      bytes(size),
      describePlace(vector),
      button,
    ];
    return element(
      "tr",
      {},
      element("th", { scope: "row" }, element("a", { href: `#/vectors/${name}` }, name)),
      ...cells.map((cell) => element("td", {}, cell)),
    );
  }
}
