/**
 * A view's request, as code to copy.
 * @import {Client, Query} from "../client.js"
 */
import {
  clientLines,
  curlCommand,
  curlData,
  literal,
  offerCode,
  shellWord,
} from "../common/code.js";
import { find } from "../common/dom.js";

/**
 * @param {Client} client
 * @param {string} body
 */
function javascript(client, body) {
  // As a plain key of an object literal, it would set the prototype.
  const source = body.replace(/^( *)("__proto__"):/gm, "$1[$2]:");
  return [
    ...clientLines(client),
    `const { results } = await client.query(${source});`,
    "console.log(results);",
  ].join("\n");
}

/**
 * @param {Client} client
 * @param {Query} job
 */
export function showCode(client, job) {
  /** @type {HTMLDialogElement} */
  const dialog = find("#code");
  const body = literal(job, 2);
  const curl = `${curlCommand(client)} ${shellWord(`${client.url}compute`)} ${curlData(body)}`;
  offerCode(dialog, (language) => (language === "curl" ? curl : javascript(client, body)));
  dialog.showModal();
}
