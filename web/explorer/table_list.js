/**
 * The list of tables.
 * @import {Client, Table} from "../client.js"
 */
import { deleteButton, element, find, say } from "../common/dom.js";
import { bytes, counted, describePlace, whole } from "../common/format.js";
import { tableAddress } from "./address.js";
import { isSynthetic } from "./synthetic.js";

const MOST_ROWS = 500;

export class TableList {
  #root = find("#tables");
  #client;
  #shown = "";
  #loads = 0;

  /** @param {Client} client */
  constructor(client) {
    this.#client = client;
  }

  async load() {
    if (this.#root.hidden) return;
    const turn = ++this.#loads;
    const tables = await this.#client.tables();
    const listed = tables.slice(0, MOST_ROWS);
    // Rows that are built anew would lose the keyboard's focus.
    const listing = JSON.stringify([tables.length, listed]);
    if (turn !== this.#loads || listing === this.#shown) return;
    this.#shown = listing;
    const part = tables.length > MOST_ROWS ? `The first ${MOST_ROWS} of ` : "";
    say(find(".facts", this.#root), part + counted(tables.length, "table"));
    find(".scroll", this.#root).hidden = !tables.length;
    find(".empty", this.#root).hidden = tables.length > 0;
    find("tbody", this.#root).replaceChildren(...listed.map((table) => this.#row(table)));
  }

  /** @param {Table} table */
  #row(table) {
    const { name, columns, rows } = table;
    const remove = () => this.#client.deleteTable(name).finally(() => this.load());
    const cells = [
      whole(columns.length),
      whole(rows),
      bytes(table.bytes),
      describePlace(table) + (isSynthetic(table) ? ", synthetic" : ""),
      deleteButton(this.#root, name, remove),
    ];
    return element(
      "tr",
      {},
      element("th", { scope: "row" }, element("a", { href: tableAddress(name) }, name)),
      ...cells.map((cell) => element("td", {}, cell)),
    );
  }
}
