/**
 * The inputs' part of a job.
 * @import {Resident} from "../client.js"
 * @import {Input} from "./input.js"
 * @import {Job} from "./runner.js"
 */
import { InputError } from "./errors.js";
import { TextError } from "./numbers.js";

/** @param {Input} input */
function readText(input) {
  try {
    return input.read();
  } catch (error) {
    if (!(error instanceof TextError)) throw error;
    throw new InputError(input, `In ${input.name}: ${error.message}`, error.piece);
  }
}

/**
 * Throws an InputError.
 * @param {Input[]} inputs
 * @param {boolean} isAdd
 * @param {Resident[]} residents
 */
export function readInputs(inputs, isAdd, residents) {
  /** @type {Pick<Job, "inputs" | "uploads">} */
  const job = { inputs: Object.create(null), uploads: [] };
  for (const input of inputs) {
    const { name, file } = input;
    if (inputs.find((each) => each.name === name) !== input)
      throw new InputError(input, `Two inputs are named ${name}.`, "name");
    if (file) {
      if (!residents.some((each) => JSON.stringify(each) === JSON.stringify(file.resident))) {
        input.detach();
        throw new InputError(
          input,
          `${name} no longer holds ${file.upload.file}: it was replaced or deleted, or the daemon restarted. Choose the file again.`,
        );
      }
      job.uploads.push(file.upload);
      continue;
    }
    const { values, isScalar } = readText(input);
    if (isAdd && !values.length)
      throw new InputError(input, `${name} is empty. Type or paste numbers, or drop a file.`);
    if (!values.length) continue;
    if (!/^[A-Za-z_]\w{0,63}$/.test(name))
      throw new InputError(
        input,
        "An input's name is up to 64 ASCII letters, digits and _, with no digit first.",
        "name",
      );
    job.inputs[name] = isScalar && !isAdd ? values[0] : values;
  }
  return job;
}
