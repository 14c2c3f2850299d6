/**
 * A job as calls of the Python client. That has no option for the dtype, so each array states its own.
 * @import {Dtype, Scalar} from "../client.js"
 */
import { literal } from "../common/code.js";
import { arrayDtype, isIndex, withoutIndexes } from "./dtypes.js";

/** @type {Record<string, string>} */
const WORDS = {
  true: "True",
  false: "False",
  NaN: "np.nan",
  Infinity: "np.inf",
  "-Infinity": "-np.inf",
  "-0": "-0.0",
};

/**
 * Python refuses a whole number that starts with a zero.
 * @param {Scalar} value
 */
const number = (value) => WORDS[String(value)] ?? String(value).replace(/^([+-]?)0+(?=\d)/, "$1");

/**
 * @param {string} expr
 * @param {Dtype} dtype
 */
function withSourcesCast(expr, dtype) {
  let cast = expr;
  const sources = [...expr.matchAll(/\b(arange|linspace|random|normal)\s*\(/g)].filter(
    ({ 1: source, index }) => source !== "arange" || withoutIndexes(expr)[index] !== " ",
  );
  for (const { 0: opening, index } of sources.reverse()) {
    let end = index + opening.length;
    for (let depth = 1; depth && end < cast.length; end++)
      depth += { "(": 1, ")": -1 }[cast[end]] ?? 0;
    cast = `${cast.slice(0, index)}${dtype}(${cast.slice(index, end)})${cast.slice(end)}`;
  }
  return cast;
}

/**
 * @param {string} method
 * @param {(string | false)[]} sources
 * @param {Record<string, unknown>} keywords
 */
function call(method, sources, keywords) {
  const named = Object.entries(keywords).map(
    ([key, value]) => value !== undefined && `${key}=${literal(value)}`,
  );
  return `gpu.${method}(${[...sources, ...named].filter(Boolean).join(", ")})`;
}

/** @type {import("./snippets.js").Writer} */
export function python({ url, token }, { job, step }) {
  const { expr = "a + b", uploads, reads, store, ttl, dtype, device } = job;
  /** @type {Record<string, string>} */
  const casts = Object.create(null);
  const inputs = Object.entries(job.inputs).map(([name, given]) => {
    if (!Array.isArray(given)) return [name, number(given)];
    const list = `[${given.map(number).join(", ")}]`;
    if (typeof given[0] === "boolean") return [name, list];
    const own = isIndex(name, given, expr)
      ? "int64"
      : (dtype ?? arrayDtype(name, given, expr, reads));
    if (own !== "bfloat16") return [name, `np.array(${list}, "${own}")`];
    // NumPy lacks it.
    casts[name] = `bfloat16(${name}_values)`;
    return [`${name}_values`, `np.array(${list}, "float64")`];
  });
  const hasCasts = Object.keys(casts).length > 0;
  const isAdd = job.expr === undefined && !hasCasts;
  const sources = [
    literal(dtype ? withSourcesCast(expr, dtype) : expr),
    inputs.length > 0 && "inputs",
  ];
  const options = { let: hasCasts ? casts : undefined, ttl, device };
  const direct = isAdd ? call("add", ["a", "b"], options) : call("compute", sources, options);
  const definitions = isAdd
    ? inputs.map(([name, source]) => `${name} = ${source}`)
    : ["inputs = {", ...inputs.map(([name, source]) => `    "${name}": ${source},`), "}"];
  return [
    token && "import os\n",
    definitions.some((line) => line.includes("np.")) && "import numpy as np",
    "from gpuserve import Client\n",
    `gpu = Client(${literal(url.replace(/\/$/, ""))}${token && ', token=os.environ["GPUSERVE_TOKEN"]'})`,
    ...uploads.map(({ name, file, ...rest }) => call("put", [literal(name), literal(file)], rest)),
    ...(inputs.length ? definitions : []),
    store && call("store", [literal(store), ...sources], options),
    `result = ${store ? call("get", [literal(store)], step > 1 ? { step } : {}) : direct}`,
    "print(result)",
  ];
}
