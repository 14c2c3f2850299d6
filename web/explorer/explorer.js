/**
 * Shows the page that the URL names.
 * @import {Client} from "../client.js"
 * @import {Inventory} from "../common/documents.js"
 */
import { find, onPress, say } from "../common/dom.js";
import { readAddress, tableAddress } from "./address.js";
import { makeSyntheticTable } from "./synthetic.js";
import { TableList } from "./table_list.js";
import { TablePage } from "./table_page.js";
import { Uploader } from "./upload.js";
import { VectorPage } from "./vector_page.js";

/** @param {string} attribute */
const allWith = (attribute) =>
  /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(`[${attribute}]`));

export class Explorer {
  #tables;
  #table;
  #vector;
  /** @type {Inventory | undefined} */
  #inventory;

  /** @param {Client} client */
  constructor(client) {
    const uploader = new Uploader(client, (name) => this.#openAnew(name));
    this.#tables = new TableList(client);
    this.#table = new TablePage(client, uploader);
    this.#vector = new VectorPage(client);
    const synthesize = find("#synthesize");
    onPress(synthesize, find("#welcome .error"), async () => {
      const label = synthesize.textContent;
      const report = (/** @type {string} */ text) => say(synthesize, text);
      const name = await makeSyntheticTable(client, this.#inventory, report).finally(() =>
        report(label),
      );
      if (name) this.#openAnew(name);
    });
    addEventListener("hashchange", () => this.#route());
    this.#route();
  }

  /**
   * Nothing is asked of the daemon before this, since it may want a token.
   * @param {Inventory} inventory
   */
  connect(inventory) {
    const isFirst = !this.#inventory;
    this.#inventory = inventory;
    if (isFirst) this.#route();
  }

  /** Shows what other callers have done. */
  refresh() {
    return Promise.all([this.#tables.load(), this.#table.refresh(), this.#vector.refresh()]);
  }

  /** @param {string} name */
  #openAnew(name) {
    this.#table.close();
    if (location.hash !== tableAddress(name)) history.pushState(null, "", tableAddress(name));
    this.#route();
    scrollTo(0, 0);
  }

  #route() {
    const address = readAddress(location.hash);
    const { page, name } = address;
    const has = (/** @type {string=} */ pages) => pages?.split(" ").includes(page);
    const focused = document.activeElement;
    for (const part of allWith("data-page")) part.hidden = !has(part.dataset.page);
    for (const link of allWith("data-for"))
      link.ariaCurrent = has(link.dataset.for) ? "page" : null;
    if (focused?.closest("[hidden]")) find("main").focus({ preventScroll: true });
    document.body.dataset.shown = page;
    document.title = name ? `${name} · gpuserve` : "gpuserve";
    if (!this.#inventory) return;
    if (page === "table") this.#table.show(address);
    else this.#table.close();
    if (page === "vector") this.#vector.show(address);
    else this.#vector.close();
    // A failure here is one of the connection, which reports it.
    this.#tables.load().catch(() => {});
  }
}
