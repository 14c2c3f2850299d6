/**
 * A page of the selected rows, and all of them as CSV.
 * @import {LinkedCharts} from "../charts.js"
 * @import {Variable} from "../charts/view.js"
 * @import {Client} from "../client.js"
 */
import { filterOf } from "../charts/crossfilter.js";
import { element, find, messageOf, onPress, say } from "../common/dom.js";
import { instant, whole } from "../common/format.js";
import { saveFile } from "../common/save.js";
import { fetchCsv, fetchRows } from "./selection.js";

const PAGE_ROWS = 20;
const MOST_SAVED_ROWS = 1e6;
const MOST_SAVED_CELLS = 2e7;

/**
 * @param {Variable} column
 * @param {unknown} value
 */
function cellOf({ kind }, value) {
  if (value === null || (kind !== "category" && value === "NaN"))
    return element("td", { className: `${kind} missing` }, "missing");
  return element(
    "td",
    { className: kind },
    kind === "time" ? instant(Number(value)) : String(value),
  );
}

export class Rows {
  #root = find("#rows");
  #toggle = find("#show-rows");
  #client;
  #charts;
  /** What is shown, or on its way. */
  #wanted = "";

  /**
   * @param {Client} client
   * @param {LinkedCharts} charts
   */
  constructor(client, charts) {
    this.#client = client;
    this.#charts = charts;
    this.#clear();
    this.#toggle.onclick = () => {
      charts.edit({ row: charts.view.row === undefined ? 0 : undefined });
      this.#root.scrollIntoView({ block: "nearest" });
    };
    onPress(find("#save-rows"), find("#table > .error"), () => this.#save());
  }

  #clear() {
    for (const part of ["thead", "tbody", ".facts"]) find(part, this.#root).replaceChildren();
  }

  /** Follows the charts, but only once the user lets go. */
  async show() {
    const { answer, view, isDragging } = this.#charts;
    this.#root.hidden = view.row === undefined;
    this.#toggle.ariaPressed = String(!this.#root.hidden);
    if (view.row === undefined || !answer) return;
    const { scope, selected } = answer;
    const start = view.row < selected ? view.row : 0;
    const wanted = JSON.stringify([filterOf(scope), scope.view.columns, start]);
    if (wanted === this.#wanted || this.#charts.isStale) return;
    this.#root.ariaBusy = "true";
    this.#wanted = isDragging ? "" : wanted;
    if (isDragging) return;
    const stop = Math.min(start + PAGE_ROWS, selected);
    let failure;
    const columns = selected
      ? await fetchRows(this.#client, scope, start, stop).catch((error) => {
          failure = messageOf(error);
          return [];
        })
      : [];
    if (wanted !== this.#wanted) return;
    this.#root.ariaBusy = null;
    say(find(".error", this.#root), failure);
    this.#offer(".previous", start > 0, Math.max(0, start - PAGE_ROWS));
    this.#offer(".next", stop < selected, stop);
    if (failure) {
      this.#wanted = "";
      return this.#clear();
    }
    say(
      find(".facts", this.#root),
      selected
        ? `${whole(start + 1)} to ${whole(stop)} of ${whole(selected)}`
        : "No rows are selected.",
    );
    const headings = scope.columns.map(({ name, kind }) =>
      element("th", { className: kind }, name),
    );
    find("thead", this.#root).replaceChildren(element("tr", {}, ...headings));
    find("tbody", this.#root).replaceChildren(
      ...(columns[0] ?? []).map((_, row) =>
        element("tr", {}, ...scope.columns.map((column, at) => cellOf(column, columns[at][row]))),
      ),
    );
  }

  markStale() {
    this.#wanted = "";
    this.#root.ariaBusy = "true";
  }

  /** A reply that is on its way is dropped. */
  close() {
    this.#wanted = "";
    this.#root.hidden = true;
  }

  /**
   * @param {string} selector
   * @param {boolean} isPossible
   * @param {number} row
   */
  #offer(selector, isPossible, row) {
    const button = find(selector, this.#root);
    button.ariaDisabled = isPossible ? null : "true";
    button.onclick = () => isPossible && this.#charts.edit({ row });
  }

  async #save() {
    const { scope, selected } = await this.#charts.settled();
    if (!selected) throw new Error("No rows are selected, so there is nothing to save.");
    const most = Math.min(MOST_SAVED_ROWS, Math.floor(MOST_SAVED_CELLS / scope.columns.length));
    const question = `${whole(selected)} rows are selected, which is too many for a page. Save the first ${whole(most)}?`;
    if (selected > most && !confirm(question)) return;
    const file = await fetchCsv(this.#client, scope, Math.min(selected, most));
    const part = selected > most ? `_first_${most}` : "";
    if (await this.#charts.checkTable()) saveFile(`${scope.name}${part}.csv`, file);
  }
}
