/**
 * Two ways to run a job that `Client.query` lacks.
 * @import {Client, Query, Table} from "../client.js"
 */
import { parseExactly } from "../client.js";
import { uniqueName } from "../common/format.js";

const TTL = "5min"; // in case the page closes before it can delete the table

/**
 * The results in JSON. In binary, a category would bring all of its labels along.
 * @param {Client} client
 * @param {Query} job
 * @param {AbortSignal} [signal]
 * @returns {Promise<Record<string, {result: any}>>}
 */
export async function askInJson(client, job, signal) {
  const headers = { "Content-Type": "application/json" };
  const init = { method: "POST", body: JSON.stringify(job), headers, signal };
  return parseExactly(await (await client.request("compute", init)).text()).results;
}

/**
 * Keeps the results as a table for as long as `use` takes.
 * @template Result
 * @param {Client} client
 * @param {Query} job
 * @param {(table: Table) => Result} use
 */
export async function withTable(client, job, use) {
  const store = uniqueName("explorer");
  const table = /** @type {Table} */ (await client.query({ ...job, store, ttl: TTL }));
  try {
    return await use(table);
  } finally {
    await client.deleteTable(store).catch(() => {});
  }
}
