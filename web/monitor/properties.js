/**
 * A GPU's table of properties, and its search.
 * @import {DeviceDetails} from "../common/documents.js"
 */
import { element, find, say } from "../common/dom.js";
import { bytes, whole } from "../common/format.js";

/**
 * @param {DeviceDetails["properties"][string]} value
 * @param {string | undefined} unit
 */
function describe(value, unit) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (value === null || typeof value === "string") return value ?? "unknown";
  const figures = [value]
    .flat()
    .map(unit ? whole : String)
    .join(" × ");
  const isLarge = unit === "bytes" && Number(value) >= 1024;
  return [figures, unit, isLarge && `(${bytes(Number(value))})`].filter(Boolean).join(" ");
}

/**
 * @param {HTMLElement} panel
 * @param {DeviceDetails} details
 */
export function showProperties(panel, { properties, property_units }) {
  const rows = Object.entries(properties).map(([name, value]) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, name),
      element("td", {}, describe(value, property_units[name])),
    ),
  );
  find("tbody", panel).replaceChildren(...rows);
  /** @type {HTMLInputElement} */
  const search = find("input", panel);
  const filter = () => {
    const wanted = search.value.toLowerCase().split(/[\s_]+/);
    for (const row of rows)
      row.hidden = !wanted.every((word) => row.textContent.toLowerCase().includes(word));
    say(find(".count", panel), `${rows.filter((row) => !row.hidden).length} of ${rows.length}`);
  };
  search.oninput = filter;
  filter();
}
