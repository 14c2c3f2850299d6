/**
 * Names are shared with other callers, so the page notes which version of a vector it saw.
 * @import {Client, Dtype, Resident} from "../client.js"
 * @typedef {Pick<Resident, "name" | "kind" | "dtype" | "length" | "warnings" | "ttl_seconds">} Facts
 * @typedef {Facts & {etag: string}} Version
 */
import { etagOf } from "../client.js";

/** @param {string} text */
export const isName = (text) => /^[A-Za-z_]\w{0,63}$/.test(text);

/**
 * @param {Version | undefined} one
 * @param {Version | undefined} other
 */
export const isSame = (one, other) => one?.name === other?.name && one?.etag === other?.etag;

/**
 * What may have become of a version that its name no longer holds.
 * @param {Version | undefined} version
 */
export const fateOf = (version) =>
  `has ${version?.ttl_seconds ? "expired, or " : ""}been replaced or deleted`;

/**
 * @param {Client} client
 * @param {string} name
 * @returns {Promise<Version | undefined>}
 */
async function lookUpOne(client, name) {
  // The list is asked first, since the daemon counts a 404 as an error. There, a name comes before
  // all others that start with it.
  const [first] = await client.list({ prefix: name, limit: 1 });
  if (first?.name !== name) return undefined;
  // JSON closes the connection, but a category has no raw form.
  const form = first.kind === "category" ? "json" : "octet-stream";
  const init = { method: "HEAD", headers: { Accept: `application/${form}` } };
  const head = await client.request(`vectors/${name}`, init).catch((error) => {
    if (error.status !== 404) throw error;
  });
  if (!head) return undefined;
  return {
    name,
    dtype: /** @type {Dtype} */ (head.headers.get("Vector-Dtype")),
    length: Number(head.headers.get("Vector-Length")),
    kind: first.kind,
    ttl_seconds: first.ttl_seconds,
    etag: head.headers.get("ETag") ?? "",
  };
}

/**
 * Those of the names that are resident now.
 * @param {Client} client
 * @param {string[]} names
 */
export async function lookUp(client, names) {
  const found = await Promise.all(
    [...new Set(names)].filter(isName).map((name) => lookUpOne(client, name)),
  );
  return new Map(found.flatMap((version) => (version ? [[version.name, version]] : [])));
}

/**
 * For the `catch` of a request with a precondition, whose own error speaks of headers.
 * @param {string} message
 * @returns {(error: Error & {code?: string}) => never}
 */
export const explainChange = (message) => (error) => {
  const hasChanged = error.code === "precondition_failed" || error.code === "vector_not_found";
  throw hasChanged ? new Error(message) : error;
};

/**
 * Writes to a name only if it still holds `old`, or still holds nothing. Throws unless it stored.
 * @template {Resident} Reply
 * @param {Client} client
 * @param {{name: string, old?: Version}} target
 * @param {(client: Client) => Promise<Reply>} write
 */
export async function replace(client, { name, old }, write) {
  const reply = await write(old ? client.ifMatch(old.etag) : client.ifNoneMatch("*")).catch(
    explainChange(`Nothing was stored, because another request changed ${name} meanwhile.`),
  );
  if (reply.stored === false) throw new Error(reply.warnings?.join(" "));
  return { ...reply, etag: etagOf(reply) };
}
