/**
 * The dialogs that add charts and columns to a view.
 * @import {LinkedCharts} from "../charts.js"
 * @import {Chart, Variable} from "../charts/view.js"
 * @import {Table} from "../client.js"
 */
import { quote } from "../charts/job.js";
import { chartsOf, MOST_CHARTS } from "../charts/view.js";
import { button, element, find, messageOf, say } from "../common/dom.js";
import { counted } from "../common/format.js";

const FULL = `A view has up to ${MOST_CHARTS} charts. Remove one first.`;

/** @param {LinkedCharts} linked */
const chartsIn = ({ table, view }) => (table ? chartsOf(table, view) : []);

/**
 * Also while the view is at fault, so that it can be mended.
 * @param {LinkedCharts} linked
 * @returns {(Pick<Variable, "name"> & Partial<Variable> & {expr?: string})[]}
 */
const columnsIn = ({ table, view }) => [...(table?.columns ?? []), ...(view.columns ?? [])];

/**
 * The names of the columns that make good examples.
 * @param {Table} [table]
 */
export const variedNumbers = (table) =>
  (table?.columns ?? [])
    .filter(({ kind, dtype, min, max }) => kind === "number" && dtype !== "bool" && min !== max)
    .map(({ name }) => name);

/**
 * @param {LinkedCharts} linked
 * @param {Chart} chart
 */
function withChart(linked, chart) {
  if (chartsIn(linked).length >= MOST_CHARTS) throw new Error(FULL);
  return [...chartsIn(linked), chart];
}

/**
 * Opens a dialog. It closes when `submit` succeeds, and then the new chart comes into view.
 * @param {HTMLDialogElement} dialog
 * @param {() => Promise<void>} submit
 */
function ask(dialog, submit) {
  const error = find(".error", dialog);
  say(error);
  find(".close", dialog).onclick = () => dialog.close();
  find("form", dialog).onsubmit = async (event) => {
    event.preventDefault();
    if (dialog.ariaBusy) return;
    dialog.ariaBusy = "true";
    try {
      await submit();
      dialog.close();
      find("#linked figure:last-child").focus();
    } catch (failure) {
      say(error, messageOf(failure));
    }
    dialog.ariaBusy = null;
  };
  dialog.showModal();
}

/** @param {LinkedCharts} linked */
export function askForHeatMap(linked) {
  /** @type {HTMLDialogElement} */
  const dialog = find("#heat-map");
  const choices = [...dialog.querySelectorAll("select")];
  const columns = columnsIn(linked);
  const likely = [...new Set([...variedNumbers(linked.table), ...columns.map(({ name }) => name)])];
  for (const [side, choice] of choices.entries()) {
    choice.replaceChildren(...columns.map(({ name }) => new Option(name, name)));
    choice.value = likely[side] ?? likely[0];
  }
  ask(dialog, async () =>
    linked.edit({ charts: withChart(linked, { by: choices.map(({ value }) => value) }) }),
  );
}

/** @param {LinkedCharts} linked */
export function askForColumn(linked) {
  /** @type {HTMLDialogElement} */
  const dialog = find("#derived");
  const [heading, formula] = dialog.querySelectorAll("input");
  const [example] = variedNumbers(linked.table);
  heading.value = formula.value = "";
  formula.placeholder = example ? `log10(${quote(example)})` : "";
  ask(dialog, async () => {
    const [name, expr] = [heading.value.trim(), formula.value];
    // JavaScript would move such a name before those that it uses.
    if (/^\d*$/.test(name)) throw new Error("Give the column a name that is not only digits.");
    if (columnsIn(linked).some((column) => column.name === name))
      throw new Error(`There is already a column "${name}".`);
    const charts = withChart(linked, { by: [name] });
    const columns = [...(linked.view.columns ?? []), { name, expr }];
    await linked.check({ columns });
    if (dialog.open) linked.edit({ columns, charts });
  });
}

/** @param {LinkedCharts} linked */
export function pickColumns(linked) {
  /** @type {HTMLDialogElement} */
  const dialog = find("#columns");
  /** @type {HTMLInputElement} */
  const search = find("input", dialog);
  const error = find(".error", dialog);
  const count = () =>
    say(
      find(".facts", dialog),
      `${counted(chartsIn(linked).length, "chart")}, of up to ${MOST_CHARTS}`,
    );
  /** @param {() => Promise<unknown>} work */
  const attempt = async (work) => {
    say(error);
    await work().catch((failure) => say(error, messageOf(failure)));
    count();
  };
  const rows = columnsIn(linked).map(({ name, kind, expr }) => {
    const isAlone = (/** @type {Chart} */ { by }) => by.length === 1 && by[0] === name;
    const box = element("input", {
      type: "checkbox",
      ariaLabel: name,
      checked: chartsIn(linked).some(isAlone),
    });
    box.onchange = async () => {
      const others = chartsIn(linked).filter((chart) => !isAlone(chart));
      await attempt(async () =>
        linked.edit({ charts: box.checked ? withChart(linked, { by: [name] }) : others }),
      );
      box.checked = chartsIn(linked).some(isAlone);
    };
    const note = element("span", { className: "quiet" }, kind ?? `= ${expr}`);
    const row = element("div", {}, element("label", {}, box, element("span", {}, name), note));
    const remove = async () => {
      await dropColumn(linked, name);
      row.remove();
      search.focus();
    };
    if (expr) row.append(button("Delete", () => attempt(remove), { ariaLabel: `Delete ${name}` }));
    return { name, row };
  });
  search.value = "";
  search.oninput = () => {
    for (const { name, row } of rows)
      row.hidden = !name.toLowerCase().includes(search.value.trim().toLowerCase());
  };
  find(".scroll", dialog).replaceChildren(...rows.map(({ row }) => row));
  say(error);
  count();
  dialog.showModal();
}

/**
 * Its charts go with it. If the filter or another column uses it, the daemon's refusal says so.
 * @param {LinkedCharts} linked
 * @param {string} name
 */
async function dropColumn(linked, name) {
  const columns = linked.view.columns?.filter((column) => column.name !== name);
  await linked.check({ columns }).catch((error) => {
    throw new Error(`The filter or another column needs "${name}". ${messageOf(error)}`);
  });
  const charts = chartsIn(linked)
    .filter(({ by }) => !by.includes(name))
    .map((chart) => (chart.of === name ? { ...chart, measure: undefined, of: undefined } : chart));
  linked.edit({ columns, charts });
}
