/**
 * The doctor's findings.
 * @import {Client} from "../client.js"
 * @import {Check} from "../common/documents.js"
 */
import { find, instantiate, onPress, say } from "../common/dom.js";
import { counted, words } from "../common/format.js";

/** @param {Check} check */
function finding({ name, status, detail, fix }) {
  const item = instantiate("finding");
  find(".chip", item).classList.add(status);
  say(find(".chip", item), status);
  say(find("strong", item), words(name));
  say(find("p", item), detail);
  say(find(".fix", item), fix ?? "");
  return item;
}

export class Doctor {
  #root = find("#doctor");
  #client;

  /** @param {Client} client */
  constructor(client) {
    this.#client = client;
    onPress(find("button", this.#root), find(".error", this.#root), () => this.load());
  }

  async load() {
    /** @type {{checks: Check[]}} */
    const { checks } = await this.#client.json("doctor");
    const having = (/** @type {string} */ status) =>
      checks.filter((check) => check.status === status);
    const [failures, warnings] = [having("fail"), having("warn")];
    find(".problems", this.#root).replaceChildren(...[...failures, ...warnings].map(finding));
    find("details ul", this.#root).replaceChildren(...checks.map(finding));
    say(
      find(".facts", this.#root),
      `${counted(failures.length, "failure")} · ${counted(warnings.length, "warning")} · ${having("ok").length} passed`,
    );
    document.body.classList.toggle("has-failure", failures.length > 0);
    // A failure is the first thing to read.
    const place = find(failures.length ? "#urgent" : "#routine");
    if (this.#root.parentNode !== place) place.append(this.#root);
  }
}
