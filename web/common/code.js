/**
 * Writing code for users to copy. None of it holds the token.
 * @typedef {{url: string, token: string}} Daemon
 */
import { find, say } from "./dom.js";

const LONGEST_ARGUMENT = 4000; // longer bodies go to standard input, since arguments have a limit

/**
 * JSON, which is also JavaScript.
 * @param {unknown} value
 * @param {number} [levels] Of objects that have a line for each member.
 * @returns {string}
 */
export function literal(value, levels = 0) {
  if (Array.isArray(value)) return `[${value.map((part) => literal(part)).join(", ")}]`;
  if (typeof value !== "object" || !value) return JSON.stringify(value);
  const members = Object.entries(value)
    .filter(([, member]) => member !== undefined)
    .map(([key, member]) => `${literal(key)}: ${literal(member, levels - 1)}`);
  if (levels < 1 || !members.length) return `{${members.join(", ")}}`;
  return `{\n${members.join(",\n")}`.replaceAll("\n", "\n  ").concat("\n}");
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
 * The end of a curl command that sends the body.
 * @param {string} body
 * @param {string} [then] What follows the command on its line.
 */
export function curlData(body, then = "") {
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
