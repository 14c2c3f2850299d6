/**
 * Writing code for users to copy. None of it holds the token.
 * @typedef {{url: string, token: string}} Daemon
 */
import { find, say } from "./dom.js";

const LONGEST_ARGUMENT = 4000; // longer bodies go to standard input, since arguments have a limit

/**
 * JSON, which is also JavaScript, and Python too but for its booleans.
 * @param {unknown} value
 * @returns {string}
 */
export function literal(value, isPython = false) {
  const write = (/** @type {unknown} */ part) => literal(part, isPython);
  if (Array.isArray(value)) return `[${value.map(write).join(", ")}]`;
  if (typeof value === "boolean" && isPython) return value ? "True" : "False";
  if (typeof value !== "object" || !value) return JSON.stringify(value);
  const members = Object.entries(value).filter(([, member]) => member !== undefined);
  return `{${members.map(([key, member]) => `${write(key)}: ${write(member)}`).join(", ")}}`;
}

/** @param {string} text */
export const shellWord = (text) =>
  /^[\w./:-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;

/**
 * @param {Daemon} daemon
 * @param {boolean} [mustSucceed]
 */
export const curlCommand = ({ token }, mustSucceed) =>
  ["curl", mustSucceed && "--fail-with-body", token && '-H "Authorization: Bearer $GPUSERVE_TOKEN"']
    .filter(Boolean)
    .join(" ");

/**
 * The end of a curl command that sends the job.
 * @param {object} job
 * @param {string} [then] What follows the command on its line.
 */
export function curlData(job, then = "") {
  const body = literal(job);
  return body.length > LONGEST_ARGUMENT
    ? `-d @- <<'JSON'${then}\n${body}\nJSON`
    : `\\\n  -d ${shellWord(body)}${then}`;
}

/** @param {Daemon} daemon */
export const clientLines = ({ url, token }) => [
  `import { Client } from ${literal(`${url}web/client.js`)};\n`,
  `const client = new Client(${token && '{ token: prompt("Token") }'});`,
];

/**
 * Shows code in the language that is chosen, and has the button copy it.
 * @param {HTMLElement} root
 * @param {(language: string) => string} write
 */
export function offerCode(root, write) {
  const show = () => {
    const { value } = /** @type {HTMLInputElement} */ (find(".language :checked", root));
    say(find("pre", root), write(value));
    say(find(".copied", root));
  };
  find(".language", root).onchange = show;
  find(".copy", root).onclick = () => {
    // navigator.clipboard is missing on plain HTTP, except at localhost.
    getSelection()?.selectAllChildren(find("pre", root));
    say(find(".copied", root), document.execCommand("copy") ? "Copied" : "Press Ctrl+C");
  };
  show();
}
