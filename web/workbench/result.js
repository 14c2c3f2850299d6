/**
 * Shows a job's outcome.
 * @import {Client, Dtype, TypedVector} from "../client.js"
 * @import {Outcome} from "./runner.js"
 */
import { DTYPES, toNpy } from "../client.js";
import { offerCode } from "../common/code.js";
import { element, find, onPress, progressOf, say, terms } from "../common/dom.js";
import { duration, exact, valuesOf } from "../common/format.js";
import { saveFile } from "../common/save.js";
import { ResultPlot } from "./result_plot.js";
import { snippet } from "./snippets.js";
import { TTL_IN_WORDS } from "./temporary.js";
import { explainChange, fateOf } from "./versions.js";

const SHOWN_VALUES = 12;

/**
 * @param {TypedVector} values
 * @param {Dtype} dtype
 */
const toTexts = (values, dtype) =>
  Array.from({ length: values.length }, (_, index) => exact(values[index], dtype));

export class ResultView {
  #root = find("#result");
  #plot = new ResultPlot();
  #client;

  /** @param {Client} client */
  constructor(client) {
    this.#client = client;
  }

  /** @param {string} why */
  clear(why) {
    say(find(".empty", this.#root), why);
    find(".outcome", this.#root).hidden = true;
  }

  /** @param {Outcome} outcome */
  show(outcome) {
    say(find(".empty", this.#root));
    find(".outcome", this.#root).hidden = false;
    this.#showValues(outcome);
    this.#plot.show(outcome);
    this.#showStages(outcome);
    this.#offerDownloads(outcome);
    offerCode(this.#root, (language) => snippet(language, this.#client, outcome));
    this.#root.scrollIntoView({ block: "nearest" });
  }

  /** @param {Outcome} outcome */
  #showValues({ job, report, values, step, stored, isBorrowed }) {
    const place = report.device === null ? "the CPU" : `GPU ${report.device}`;
    const limit = isBorrowed ? ` until the next result, or until unused for ${TTL_IN_WORDS}` : "";
    const kept = job.store && `kept as ${job.store}${limit}`;
    say(
      find(".facts", this.#root),
      [`${valuesOf(report)} from ${place}`, kept].filter(Boolean).join(" · "),
    );
    say(find(".origins", this.#root), job.origins.length ? `Read ${job.origins.join(", ")}.` : "");
    say(find(".warnings", this.#root), [...job.warnings, ...(stored?.warnings ?? [])].join("\n"));
    const shown = toTexts(values.subarray(0, SHOWN_VALUES), report.dtype);
    if (values.length > SHOWN_VALUES) shown.push("…");
    const output = find(".values", this.#root);
    output.classList.toggle("single", report.length === 1);
    say(output, (step > 1 ? `[::${step}] = ` : "") + shown.join(", "));
  }

  /** @param {Outcome} outcome */
  #showStages({ report, totalMs }) {
    const stages = Object.entries(report.timing);
    const restMs = stages.reduce((rest, [, ms]) => rest - ms, totalMs);
    stages.push(["network and browser", Math.max(0, restMs)]);
    const bars = stages.map(([, ms]) => {
      const bar = element("span");
      bar.style.flexGrow = String((1000 * ms) / totalMs);
      return bar;
    });
    find(".stage-bar", this.#root).replaceChildren(...bars);
    find(".stages", this.#root).replaceChildren(
      ...terms(stages.map(([stage, ms]) => [stage, duration(ms)])),
    );
  }

  /** @param {Outcome} outcome */
  #offerDownloads({ job, report, values, step, stored }) {
    const name = job.store ?? "result";
    const error = find(".error", this.#root);
    /** @type {HTMLProgressElement} */
    const progress = find("progress", this.#root);
    const hasNpy = Boolean(DTYPES[report.dtype].npy);
    const fetchWhole = async () => {
      const client = this.#client.ifMatch(stored?.etag ?? "");
      const onProgress = progressOf(progress);
      if (!hasNpy) return toNpy((await client.get(name, { onProgress })).values, report.dtype);
      const headers = { Accept: "application/x-npy" };
      return (await client.request(`vectors/${name}`, { headers, onProgress })).blob();
    };
    const makeNpy = async () =>
      step === 1
        ? toNpy(values, report.dtype)
        : fetchWhole()
            .catch(explainChange(`${name} ${fateOf(stored)} since. Run the job again.`))
            .finally(() => {
              progress.hidden = true;
            });
    const makeCsv = () => {
      const lines = toTexts(values, report.dtype).map((text) => `${text}\n`);
      return new Blob([lines.join("")], { type: "text/csv" });
    };
    say(error);
    say(find(".npy", this.#root), `Download .npy${hasNpy ? "" : " as float32"}`);
    onPress(find(".npy", this.#root), error, async () => saveFile(`${name}.npy`, await makeNpy()));
    onPress(find(".csv", this.#root), error, async () => saveFile(`${name}.csv`, makeCsv()));
    find(".csv", this.#root).hidden = step > 1;
  }
}
