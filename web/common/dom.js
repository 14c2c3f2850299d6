/** Building the page. Strings only ever become text nodes. */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * @template {Element} [Kind=HTMLElement]
 * @param {string} selector
 * @param {ParentNode} [parent]
 * @returns {Kind}
 */
export function find(selector, parent = document) {
  const found = parent.querySelector(selector);
  if (!found) throw new Error(`The page has no ${selector}.`);
  return /** @type {Kind} */ (found);
}

/**
 * A copy of one of the page's templates.
 * @param {string} id
 */
export function instantiate(id) {
  const { content } = /** @type {HTMLTemplateElement} */ (find(`#${id}`));
  return /** @type {HTMLElement} */ (document.importNode(content, true).firstElementChild);
}

/**
 * Sets the text, and hides the element while there is none.
 * @param {HTMLElement} target
 */
export function say(target, text = "") {
  // Writing the same text again would drop a selection, and have it read out again.
  if (target.textContent !== text) target.textContent = text;
  if (target.hidden !== !text) target.hidden = !text;
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * Has a button do `work`, one press at a time, and `report` show any failure.
 * @param {HTMLElement} button
 * @param {HTMLElement} report
 * @param {() => Promise<unknown>} work
 */
export function onPress(button, report, work) {
  button.onclick = async () => {
    // Not `disabled`, which would take the keyboard's focus away.
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true";
    say(report);
    await work().catch((error) => say(report, messageOf(error)));
    button.ariaDisabled = null;
  };
}

/**
 * @param {HTMLProgressElement} bar
 * @returns {(bytes: number, totalBytes: number) => void}
 */
export const progressOf = (bar) => (bytes, totalBytes) => {
  bar.hidden = false;
  bar.value = bytes / (totalBytes || 1);
};

/**
 * Rows of a description list.
 * @param {[string, string][]} pairs
 */
export const terms = (pairs) =>
  pairs.map(([term, value]) =>
    element("div", {}, element("dt", {}, term), element("dd", {}, value)),
  );

/**
 * @param {string} text
 * @param {() => unknown} press
 * @param {Partial<HTMLButtonElement>} [properties]
 */
export const button = (text, press, properties = {}) =>
  element("button", { type: "button", onclick: () => void press(), ...properties }, text);

/**
 * For a row of the panel's list.
 * @param {HTMLElement} panel
 * @param {string} name
 * @param {() => Promise<unknown>} remove
 */
export function deleteButton(panel, name, remove) {
  const made = element("button", { type: "button", ariaLabel: `Delete ${name}` }, "Delete");
  onPress(made, find(".error", panel), async () => {
    if (!confirm(`Delete ${name}? Everyone who uses this daemon loses it.`)) return;
    await remove();
    panel.focus();
  });
  return made;
}

/**
 * Selects the character at which the daemon found a fault.
 * @param {HTMLInputElement} field
 * @param {number} column
 */
export function selectColumn(field, column) {
  // The daemon counts characters, and a selection counts UTF-16 units.
  const units = (/** @type {number} */ count) => [...field.value].slice(0, count).join("").length;
  field.focus();
  field.setSelectionRange(units(column - 1), units(column));
}
