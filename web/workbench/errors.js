/**
 * Shows an error beside the field at fault, with its place selected.
 * @import {Input} from "./input.js"
 */
import { GpuserveError } from "../client.js";
import { find, messageOf, say, selectColumn } from "../common/dom.js";

const CONTROLS = ["expr", "store", "dtype", "device"];

const form = find("#job");
const message = find("#job-error");
const caret = find("#caret");

/** What the page itself finds wrong with an input. */
export class InputError extends Error {
  /**
   * @param {Input} input
   * @param {string} cause
   * @param {Parameters<Input["point"]>[0]} [place]
   */
  constructor(input, cause, place) {
    super(cause);
    this.point = () => input.point(place);
  }
}

export function clearError() {
  for (const field of form.querySelectorAll("[aria-invalid]")) field.ariaInvalid = null;
  say(message);
  say(caret);
  form.append(message);
}

/**
 * @param {unknown} error
 * @param {Input[]} inputs
 */
export function showError(error, inputs = []) {
  clearError();
  say(message, messageOf(error));
  if (error instanceof InputError) error.point();
  else if (error instanceof GpuserveError && error.field)
    pointAt(error.field, error.column, inputs);
  form.querySelector("[aria-invalid]")?.closest(".input, .expression")?.append(message);
  message.scrollIntoView({ block: "nearest" });
}

/**
 * @param {string} field As the daemon names it: "expr", "b[17]" or "inputs.y[2]".
 * @param {number | undefined} column
 * @param {Input[]} inputs
 */
function pointAt(field, column, inputs) {
  if (field === "expr" && form.dataset.mode === "add") {
    // The expression is the page's own, "a + b", and not on show.
    say(message, message.textContent.replace(/^Column \d+: /, ""));
    inputs[column === 1 ? 0 : 1].point();
  } else if (CONTROLS.includes(field)) {
    pointAtControl(find(`[name=${field}]`, form), column);
  } else {
    const [, name, index] = /^(?:inputs\.)?([^[]*)(?:\[(\d+)\])?/.exec(field) ?? [];
    const input = inputs.find((each) => each.name === name);
    input?.point(index ? input.read().pieces[Number(index)] : undefined);
  }
}

/**
 * @param {HTMLInputElement} control
 * @param {number | undefined} column
 */
function pointAtControl(control, column) {
  control.ariaInvalid = "true";
  control.focus();
  if (!column) return;
  selectColumn(control, column);
  const characters = [...control.value];
  const from = Math.max(0, column - 24);
  say(caret, `${characters.slice(from, column + 12).join("")}\n${"^".padStart(column - from)}`);
}
