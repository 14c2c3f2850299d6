/**
 * A table's linked charts, with the tools around them. The URL holds their view.
 * @import {View} from "../charts/view.js"
 * @import {Client, Table} from "../client.js"
 * @import {Address} from "./address.js"
 * @import {Uploader} from "./upload.js"
 */
import { quote } from "../charts/job.js";
import { chartsOf } from "../charts/view.js";
import { LinkedCharts } from "../charts.js";
import { etagOf } from "../client.js";
import { find, messageOf, onPress, say, selectColumn } from "../common/dom.js";
import { bytes, counted, describePlace } from "../common/format.js";
import { tableAddress } from "./address.js";
import { showCode } from "./code.js";
import { askForColumn, askForHeatMap, pickColumns, variedNumbers } from "./dialogs.js";
import { Rows } from "./rows.js";
import { isSynthetic } from "./synthetic.js";

const MOST_OPEN_WARNINGS = 4;

/** @param {View} view */
const selectionOf = ({ charts = [], filter }) =>
  JSON.stringify([filter, charts.flatMap(({ brush }) => brush ?? [])]);

/** @param {Table} table */
function exampleFilter(table) {
  const [first, second] = variedNumbers(table).map(quote);
  if (second) return `(${first} > 0) & (${second} < nanmean(${second}))`;
  return `~isnan(${quote(table.columns[0].name)})`;
}

export class TablePage {
  #root = find("#table");
  #error = find("#table > .error");
  /** @type {HTMLInputElement} */
  #filter = find("#filter input");
  #client;
  #uploader;
  /** @type {{name: string, linked: LinkedCharts, rows: Rows} | undefined} */
  #open;
  /**
   * As the URL has it.
   * @type {View}
   */
  #view = {};

  /**
   * @param {Client} client
   * @param {Uploader} uploader
   */
  constructor(client, uploader) {
    this.#client = client;
    this.#uploader = uploader;
    find("#filter").onsubmit = (event) => {
      event.preventDefault();
      this.#applyFilter();
    };
  }

  /** @param {Address} address */
  show({ name, view, isDamaged }) {
    if (this.#open?.name === name) this.#open.linked.view = view;
    else this.#openTable(name, view);
    this.#follow(view);
    if (isDamaged)
      say(
        this.#error,
        "The view in this address is damaged or cut short, so the whole table is shown.",
      );
  }

  close() {
    this.#open?.linked.remove();
    this.#open?.rows.close();
    this.#open = undefined;
    for (const dialog of document.querySelectorAll("dialog"))
      if (dialog.id !== "token") dialog.close();
  }

  async refresh() {
    await this.#open?.linked.checkTable();
  }

  /**
   * @param {string} name
   * @param {View} view
   */
  #openTable(name, view) {
    this.close();
    const linked = new LinkedCharts(find("#linked"), { client: this.#client, table: name, view });
    const rows = new Rows(this.#client, linked);
    this.#open = { name, linked, rows };
    say(find("h2", this.#root), name);
    this.#describe();
    this.#showFilter(view.filter);
    linked.addEventListener("open", () => {
      rows.close();
      this.#describe(linked.table);
    });
    linked.addEventListener("draw", () => rows.show());
    linked.addEventListener("error", () => rows.markStale());
    linked.addEventListener("change", () => {
      if (linked.view.row && selectionOf(linked.view) !== selectionOf(this.#view))
        linked.view = { ...linked.view, row: 0 };
      const hash = tableAddress(name, linked.view);
      if (hash !== location.hash) history.pushState(null, "", hash);
      this.#follow(linked.view);
    });
    find("#pick-columns").onclick = () => pickColumns(linked);
    find("#add-heat-map").onclick = () => askForHeatMap(linked);
    find("#add-column").onclick = () => askForColumn(linked);
    onPress(find(".show-code", this.#root), this.#error, async () =>
      showCode(this.#client, await linked.request()),
    );
  }

  /** @param {View} view */
  #follow(view) {
    if (view.filter !== this.#view.filter) this.#showFilter(view.filter);
    this.#view = view;
    say(this.#error);
    this.#countCharts();
    this.#open?.rows.show();
  }

  #countCharts() {
    const table = this.#open?.linked.table;
    const charted = new Set(table ? chartsOf(table, this.#view).flatMap(({ by }) => by) : []);
    const all = (table?.columns.length ?? 0) + (this.#view.columns?.length ?? 0);
    say(
      find("#pick-columns"),
      table && charted.size < all ? `Columns: ${charted.size} of ${all}` : "Columns",
    );
  }

  /** @param {Table} [table] */
  #describe(table) {
    find(".toolbar", this.#root).hidden = find("#filter").hidden = !table;
    find(".synthetic", this.#root).hidden = !table || !isSynthetic(table);
    const facts = table && [
      counted(table.columns.length, "column"),
      bytes(table.bytes),
      describePlace({ ...table, loaded: true }),
    ];
    say(find(".facts", this.#root), facts?.join(" · "));
    /** @type {HTMLDetailsElement} */
    const notice = find("#warnings");
    notice.hidden = !table?.warnings.length;
    if (!table) return;
    const { warnings } = table;
    notice.open = warnings.length <= MOST_OPEN_WARNINGS;
    say(find("summary", notice), `${counted(warnings.length, "warning")} from reading the file`);
    find(".notes", notice).replaceChildren(...this.#uploader.notesFor(warnings, etagOf(table)));
    this.#filter.placeholder = `Filter, as in ${exampleFilter(table)}`;
    this.#countCharts();
  }

  #showFilter(text = "", failure = "") {
    this.#filter.value = text;
    this.#filter.ariaInvalid = failure ? "true" : null;
    say(find("#filter-error"), failure);
  }

  /** A filter that the daemon refuses never reaches the view. */
  async #applyFilter() {
    const linked = this.#open?.linked;
    const text = this.#filter.value;
    const filter = text.trim() ? text : undefined;
    const failure = await linked?.check({ filter }).catch((error) => error);
    if (linked !== this.#open?.linked || text !== this.#filter.value) return;
    if (!failure) linked?.edit({ filter });
    this.#showFilter(text, failure ? `The filter was not applied. ${messageOf(failure)}` : "");
    if (failure?.column) selectColumn(this.#filter, failure.column);
  }
}
