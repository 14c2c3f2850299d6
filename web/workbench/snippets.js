/**
 * A job as code to copy. None of it holds the token.
 * @import {Daemon} from "../common/code.js"
 * @import {Outcome} from "./runner.js"
 * @typedef {(daemon: Daemon, outcome: Outcome) => (string | false | undefined)[]} Writer
 */
import { withQuery } from "../client.js";
import { clientLines, curlCommand, curlData, literal, shellWord } from "../common/code.js";
import { python } from "./python.js";

/** @type {Writer} */
function curl(daemon, { job: { expr, inputs, uploads, store, ttl, dtype, device }, step }) {
  const { url } = daemon;
  const given = Object.keys(inputs).length ? inputs : undefined;
  const fields = expr === undefined ? inputs : { expr, inputs: given, store, ttl };
  const post = url + (expr === undefined ? "vecadd" : "compute");
  const get = store && `${url}vectors/${store}${step > 1 ? `?step=${step}` : ""}`;
  // After a failed command, the next would read whatever a name held before.
  const command = curlCommand(daemon, uploads.length > 0 || Boolean(get));
  return [
    ...uploads.map(
      ({ name, file, ...options }) =>
        `${command} -gT ${shellWord(`./${file}`)} ${shellWord(withQuery(`${url}vectors/${name}`, options))} &&`,
    ),
    `${command} ${shellWord(post)} ${curlData(literal({ ...fields, dtype, device }), get ? " &&" : "")}`,
    get && `${command} ${shellWord(get)}`,
  ];
}

/** @type {Writer} */
function javascript(daemon, { job: { expr, inputs, uploads, store, ttl, dtype, device }, step }) {
  /**
   * Empty objects at the end are left out.
   * @param {string} method
   * @param {string[]} sources
   */
  const write = (method, sources) =>
    `await client.${method}(${sources.join(", ").replace(/(, \{\})+$/, "")})`;
  /** @type {(method: string, ...values: unknown[]) => string} */
  const call = (method, ...values) =>
    write(
      method,
      values.map((value) => literal(value)),
    );
  const options = { dtype, device };
  const direct =
    expr === undefined
      ? call("add", inputs.a, inputs.b, options)
      : call("compute", expr, inputs, options);
  return [
    ...clientLines(daemon),
    ...uploads.map(({ name, file, ...rest }) => {
      const blob = `await (await fetch(${literal(encodeURIComponent(file))})).blob()`;
      return `${write("put", [literal(name), blob, literal(rest)])};`;
    }),
    store && `${call("store", store, expr, inputs, { ...options, ttl })};`,
    `const { values } = ${store ? call("get", store, step > 1 ? { step } : {}) : direct};`,
    "console.log(values);",
  ];
}

/** @type {Record<string, Writer>} */
const WRITERS = { curl, python, javascript };

/**
 * @param {string} language
 * @param {Daemon} daemon
 * @param {Outcome} outcome
 */
export const snippet = (language, daemon, outcome) =>
  WRITERS[language](daemon, outcome).filter(Boolean).join("\n");
