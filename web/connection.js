/**
 * Keeps the page connected: through restarts, silence, and a missing token.
 * @import {Client} from "./client.js"
 * @import {Sample} from "./common/documents.js"
 */
import { GpuserveError } from "./client.js";
import { find, messageOf, say } from "./common/dom.js";

const RETRY_MS = 1000;
const LONGEST_INTERVAL_MS = 60_000; // that sample-interval allows
const TOKEN_KEY = "gpuserve-token";

/**
 * @typedef {{load: (signal: AbortSignal) => Promise<void>, show: (sample: Sample) => void}} View
 */

/**
 * @param {EventTarget} target
 * @param {string} type
 */
const next = (target, type) =>
  new Promise((resolve) => target.addEventListener(type, resolve, { once: true }));

/** @param {"Live" | "Reconnecting" | "Locked"} state */
function showState(state, cause = "") {
  document.body.dataset.connection = state;
  say(find("#connection"), state);
  say(find("#lost"), cause && `${cause} Trying again…`);
}

/** @param {Client} client */
async function askForToken(client) {
  /** @type {HTMLDialogElement} */
  const dialog = find("#token");
  /** @type {HTMLInputElement} */
  const input = find("input", dialog);
  showState("Locked");
  say(find(".error", dialog), client.token && "The daemon refused that token.");
  dialog.showModal();
  await next(dialog, "close");
  client.token = input.validity.valid ? input.value.trim() : "";
  input.value = "";
  sessionStorage.setItem(TOKEN_KEY, client.token);
}

/**
 * Returns when the stream ends.
 * @param {Client} client
 * @param {View} view
 * @param {AbortController} stop
 */
async function follow(client, view, stop) {
  const giveUpAfter = (/** @type {number} */ intervalMs) =>
    setTimeout(() => stop.abort(new Error("The daemon has gone silent.")), 3 * intervalMs + 5000);
  let watchdog = giveUpAfter(LONGEST_INTERVAL_MS);
  try {
    await view.load(stop.signal);
    /** @type {number[]} */
    let times = [];
    for await (const sample of client.events(stop.signal)) {
      showState("Live");
      view.show(sample);
      // The first event comes at once, so only the third tells the interval.
      times = [...times.slice(-2), sample.unix_ms];
      clearTimeout(watchdog);
      watchdog = giveUpAfter(times.length < 3 ? LONGEST_INTERVAL_MS : times[2] - times[1]);
    }
  } finally {
    clearTimeout(watchdog);
  }
}

/**
 * @param {Client} client
 * @param {View} view
 */
export async function stayConnected(client, view) {
  client.token = sessionStorage.getItem(TOKEN_KEY) ?? "";
  for (;;) {
    // A browser has six connections to a host, so hidden tabs give theirs back.
    while (document.hidden) await next(document, "visibilitychange");
    const stop = new AbortController();
    const onHidden = () => stop.abort();
    document.addEventListener("visibilitychange", onHidden);
    const cause = await follow(client, view, stop).then(
      () => "The daemon has stopped.",
      (error) => error,
    );
    document.removeEventListener("visibilitychange", onHidden);
    stop.abort();
    if (cause instanceof GpuserveError && cause.code === "unauthorized") {
      await askForToken(client);
    } else if (!document.hidden) {
      showState("Reconnecting", messageOf(cause));
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}
