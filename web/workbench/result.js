/**
 * Shows a job's outcome.
 * @import {Client} from "../client.js"
 * @import {Outcome} from "./runner.js"
 */
import { element, find, onPress, progressOf, say, terms } from "../common/dom.js";
import { counted, duration, exact, whole } from "../common/format.js";
import { Plot } from "../common/plot.js";
import { saveFile } from "../common/save.js";
import { toCsv, toNpy } from "./files.js";
import { snippet } from "./snippets.js";

const SHOWN_VALUES = 12;
const MOST_MARKED_POINTS = 40;

export class ResultView {
  #root = find("#result");
  #plot = new Plot("Result");
  #client;

  /** @param {Client} client */
  constructor(client) {
    this.#client = client;
    find(".graph", this.#root).append(this.#plot.root);
    find(".copy", this.#root).onclick = () => {
      // navigator.clipboard is missing on plain HTTP, except at localhost.
      getSelection()?.selectAllChildren(find("pre", this.#root));
      say(find(".copied", this.#root), document.execCommand("copy") ? "Copied" : "Press Ctrl+C");
    };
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
    this.#showPlot(outcome);
    this.#showStages(outcome);
    this.#offerDownloads(outcome);
    const showCode = () => {
      const { value } = /** @type {HTMLInputElement} */ (find(".language :checked", this.#root));
      say(find("pre", this.#root), snippet(value, this.#client, outcome));
      say(find(".copied", this.#root));
    };
    find(".language", this.#root).onchange = showCode;
    showCode();
    this.#root.scrollIntoView({ block: "nearest" });
  }

  /** @param {Outcome} outcome */
  #showValues({ job, report, values, step, isBorrowed }) {
    const place = report.device === null ? "the CPU" : `GPU ${report.device}`;
    const kept = job.store && `kept as ${job.store}${isBorrowed ? " until the next result" : ""}`;
    say(
      find(".facts", this.#root),
      [`${counted(report.length, `${report.dtype} value`)} from ${place}`, kept]
        .filter(Boolean)
        .join(" · "),
    );
    const shown = Array.from({ length: Math.min(values.length, SHOWN_VALUES) }, (_, index) =>
      exact(values, index),
    );
    if (values.length > SHOWN_VALUES) shown.push("…");
    const output = find(".values", this.#root);
    output.classList.toggle("single", report.length === 1);
    say(output, (step > 1 ? `[::${step}] = ` : "") + shown.join(", "));
  }

  /** @param {Outcome} outcome */
  #showPlot({ values, step }) {
    let [lowest, highest, finite] = [-1, -1, 0];
    for (let index = 0; index < values.length; index++) {
      if (!Number.isFinite(Number(values[index]))) continue;
      if (!finite || values[index] < values[lowest]) lowest = index;
      if (!finite || values[index] > values[highest]) highest = index;
      finite++;
    }
    // Halved, since the range of two finite values can overflow.
    const half = (/** @type {number} */ index) => Number(values[index]) / 2;
    const range = half(highest) - half(lowest);
    const last = values.length - 1;
    find(".graph", this.#root).hidden = last < 1;
    const caption = [
      step > 1 &&
        `Plotted from a slice: one value in every ${whole(step)}, so peaks between them are missed.`,
      finite < values.length &&
        last > 0 &&
        `Left out of the plot: ${counted(values.length - finite, "NaN or infinite value")}.`,
    ];
    say(find(".caption", this.#root), caption.filter(Boolean).join(" "));
    this.#plot.draw(
      {
        count: last < 1 ? 0 : values.length,
        x: (index) => index / last,
        y: (index) => (half(index) - half(lowest)) / (range || 1) + (range ? 0 : 0.5),
        describe: (index) => `[${whole(index * step)}] = ${exact(values, index)}`,
        marksPoints: values.length <= MOST_MARKED_POINTS,
      },
      {
        top: finite ? `highest ${exact(values, highest)}` : "",
        bottom: finite ? `lowest ${exact(values, lowest)}` : "",
        left: "0",
        right: whole(last * step),
        note: "",
      },
    );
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
  #offerDownloads({ job, report, values, step }) {
    const name = job.store ?? "result";
    const error = find(".error", this.#root);
    /** @type {HTMLProgressElement} */
    const progress = find("progress", this.#root);
    const fetchWhole = async () => {
      const init = { headers: { Accept: "application/x-npy" }, onProgress: progressOf(progress) };
      const response = await this.#client.request(`vectors/${name}`, init).finally(() => {
        progress.hidden = true;
      });
      if (Number(response.headers.get("Vector-Length")) !== report.length)
        throw new Error(`${name} has been replaced since. Run the job again.`);
      return response.blob();
    };
    say(error);
    onPress(find(".npy", this.#root), error, async () =>
      saveFile(`${name}.npy`, step > 1 ? await fetchWhole() : toNpy(values, report.dtype)),
    );
    onPress(find(".csv", this.#root), error, async () => saveFile(`${name}.csv`, toCsv(values)));
    find(".csv", this.#root).hidden = step > 1;
  }
}
