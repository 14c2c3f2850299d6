/**
 * The inputs' part of a job.
 * @import {Dtype, Scalar} from "../client.js"
 * @import {Input} from "./input.js"
 * @import {Job} from "./runner.js"
 * @import {Version} from "./versions.js"
 * @typedef {{expr: string, isAdd: boolean, dtype?: Dtype}} Form
 */
import { DTYPES, roundTo } from "../client.js";
import { valuesOf } from "../common/format.js";
import { arrayDtype } from "./dtypes.js";
import { InputError } from "./errors.js";
import { TextError } from "./numbers.js";
import { isName } from "./versions.js";

/**
 * The names that an expression reads, without those of its functions and their keywords.
 * @param {string} expr
 */
export const namesIn = (expr) => [
  ...new Set(expr.match(/(?<![\w.])[A-Za-z_]\w*(?!\w|\s*\(|\s*=(?!=))/g)),
];

/** @param {Dtype} dtype */
const isFloat = (dtype) => dtype.includes("float");

/** @param {Input} input */
function readText(input) {
  try {
    return input.read();
  } catch (error) {
    if (!(error instanceof TextError)) throw error;
    throw new InputError(input, `In ${input.name}: ${error.message}`, error.piece);
  }
}

/** @param {Input[]} inputs */
function checkNames(inputs) {
  for (const input of inputs) {
    if (inputs.find((each) => each.name === input.name) !== input)
      throw new InputError(input, `Two inputs are named ${input.name}.`, "name");
    if (!isName(input.name) && readText(input).values.length)
      throw new InputError(
        input,
        "An input's name is up to 64 ASCII letters, digits and _, with no digit first.",
        "name",
      );
  }
}

/**
 * The dtype that the daemon reads an input's whole numbers in, as far as the page can tell.
 * @param {string} name
 * @param {Form} form
 * @param {Pick<Job, "inputs" | "reads">} job
 * @returns {Dtype}
 */
function guessDtype(name, { expr, dtype: stated }, { inputs, reads }) {
  if (stated) return stated;
  const [, cast = ""] = new RegExp(`(\\w+)\\s*\\(\\s*${name}\\s*\\)`).exec(expr) ?? [];
  if (Object.hasOwn(DTYPES, cast)) return /** @type {Dtype} */ (cast);
  const given = inputs[name];
  if (Array.isArray(given)) return arrayDtype(name, given, expr, reads);
  // A scalar is rounded by the floats that it meets.
  return reads.length ? (reads.map(({ dtype }) => dtype).find(isFloat) ?? "int64") : "float64";
}

/**
 * A fraction is expected to be rounded, but a whole number, such as an id, is not.
 * @param {string} name
 * @param {Scalar[]} values
 * @param {Dtype} dtype
 */
function warnOfRounding(name, values, dtype) {
  if (!isFloat(dtype)) return [];
  for (const value of values) {
    if (!/^[+-]?\d{3,19}$/.test(String(value))) continue;
    const read = roundTo(dtype, Number(value));
    if (Number.isFinite(read) && BigInt(read) !== BigInt(value))
      return `${name} has ${value}, which ${dtype} rounds to ${BigInt(read)}. The type ${BigInt(value) < 2n ** 63n ? "int64" : "uint64"} keeps every digit.`;
  }
  return [];
}

/**
 * Takes only the inputs that the job names. Throws an InputError.
 * @param {Input[]} inputs
 * @param {Form} form
 * @param {Map<string, Version>} residents Those that have any of the names.
 */
export function readInputs(inputs, form, residents) {
  const { expr, isAdd } = form;
  checkNames(inputs);
  /** @type {Pick<Job, "inputs" | "uploads" | "reads" | "origins" | "warnings">} */
  const job = { inputs: Object.create(null), uploads: [], reads: [], origins: [], warnings: [] };
  for (const name of namesIn(expr)) {
    const input = inputs.find((each) => each.name === name);
    const resident = residents.get(name);
    input?.checkFile();
    const typed = input && !input.file ? readText(input) : undefined;
    if (input?.file) {
      job.uploads.push(input.file.upload);
      job.reads.push(input.file.resident);
      job.origins.push(`${name} from ${input.file.upload.file}`);
    } else if (typed?.values.length) {
      job.inputs[name] = typed.isScalar && !isAdd ? typed.values[0] : typed.values;
      const origin = input?.isExample ? "from the example" : "as typed";
      job.origins.push(`${name} ${origin}`);
      if (resident) job.warnings.push(`The job read ${name} ${origin}, not the resident ${name}.`);
    } else if (resident && name === "pi") {
      job.warnings.push("The job read pi as 3.14…, not the resident pi.");
    } else if (resident) {
      job.reads.push(resident);
      job.origins.push(`the resident ${name} (${valuesOf(resident)})`);
    } else if (input && isAdd) {
      throw new InputError(input, `${name} is empty. Type or paste numbers, or drop a file.`);
    }
  }
  const roundings = Object.entries(job.inputs).flatMap(([name, given]) =>
    warnOfRounding(name, [given].flat(), guessDtype(name, form, job)),
  );
  job.warnings.push(...roundings);
  return job;
}
