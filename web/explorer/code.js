/**
 * A view's request, as code to copy.
 * @import {Client, Query} from "../client.js"
 */
import { clientLines, curlCommand, curlData, offerCode, shellWord } from "../common/code.js";
import { find } from "../common/dom.js";

/**
 * @param {Client} client
 * @param {Query} job
 */
function javascript(client, job) {
  // As a plain key of an object literal, it would set the prototype.
  const source = JSON.stringify(job, null, 2).replace(/^( *)("__proto__"):/gm, "$1[$2]:");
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
  const curl = `${curlCommand(client)} ${shellWord(`${client.url}compute`)} ${curlData(job)}`;
  offerCode(dialog, (language) => (language === "curl" ? curl : javascript(client, job)));
  dialog.showModal();
}
