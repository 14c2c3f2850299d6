/**
 * A job as code to copy. None of it holds the token.
 * @import {Daemon} from "../common/code.js"
 * @import {Outcome} from "./runner.js"
 * @typedef {(daemon: Daemon, outcome: Outcome) => (string | false | undefined)[]} Writer
 */
import { withQuery } from "../client.js";
import { clientLines, curlCommand, curlData, literal, shellWord } from "../common/code.js";

/**
 * The requests that a job comes to.
 * @param {Daemon} daemon
 * @param {Outcome} outcome
 */
function requests({ url }, { job: { expr, inputs, uploads, store, ttl, dtype, device }, step }) {
  const fields =
    expr === undefined
      ? inputs
      : { expr, inputs: Object.keys(inputs).length ? inputs : undefined, store, ttl };
  return {
    puts: uploads.map(({ name, file, ...options }) => ({
      file,
      url: withQuery(`${url}vectors/${name}`, options),
    })),
    post: url + (expr === undefined ? "vecadd" : "compute"),
    job: { ...fields, dtype, device },
    get: store && `${url}vectors/${store}${step > 1 ? `?step=${step}` : ""}`,
  };
}

/** @type {Writer} */
function curl(daemon, outcome) {
  const { puts, post, job, get } = requests(daemon, outcome);
  // After a failed command, the next would read whatever a name held before.
  const command = curlCommand(daemon, puts.length > 0 || Boolean(get));
  return [
    ...puts.map(({ file, url }) => `${command} -gT ${shellWord(`./${file}`)} ${shellWord(url)} &&`),
    `${command} ${shellWord(post)} ${curlData(job, get ? " &&" : "")}`,
    get && `${command} ${shellWord(get)}`,
  ];
}

/** @type {Writer} */
function python(daemon, outcome) {
  const { puts, post, job, get } = requests(daemon, outcome);
  return [
    daemon.token && "import os",
    "import requests\n",
    "session = requests.Session()",
    daemon.token && 'session.headers["Authorization"] = "Bearer " + os.environ["GPUSERVE_TOKEN"]',
    ...puts.map(
      ({ file, url }) =>
        `with open(${literal(file)}, "rb") as file:\n    session.put(${literal(url)}, data=file).raise_for_status()`,
    ),
    `job = ${literal(job, true)}`,
    `reply = session.post(${literal(post)}, json=job)`,
    get && `reply.raise_for_status()\nreply = session.get(${literal(get)})`,
    "print(reply.json())",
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
