/**
 * A card's self-test button, and its report.
 * @import {Selftest} from "../common/documents.js"
 */
import { find, onPress, say, terms } from "../common/dom.js";
import { compact, duration, rounded, whole } from "../common/format.js";

/** @param {number} bytesPerSecond */
const speed = (bytesPerSecond) => `${rounded(bytesPerSecond / 1e9)} GB/s`;

/**
 * @param {Selftest} report
 * @returns {[string, string][]}
 */
function describe(report) {
  const peak = report.peak_memory_bandwidth_bytes_per_second;
  return [
    ["Self-test", report.passed ? "Passed" : "Failed"],
    ["Wrong elements", `${whole(report.elements_wrong)} of ${compact(report.elements_checked)}`],
    [
      "Memory",
      speed(report.memory_bandwidth_bytes_per_second) + (peak ? ` of ${speed(peak)}` : ""),
    ],
    ["To the GPU", speed(report.host_to_device_bytes_per_second)],
    ["From the GPU", speed(report.device_to_host_bytes_per_second)],
    ["Launch", duration(report.launch_latency_us / 1000)],
  ];
}

/**
 * @param {HTMLElement} card
 * @param {() => Promise<Selftest>} run
 */
export function offerSelftest(card, run) {
  const button = find(".run-selftest", card);
  const figures = find(".selftest", card);
  onPress(button, find(".error", card), async () => {
    figures.replaceChildren();
    say(button, "Testing…");
    const report = await run().finally(() => say(button, "Run self-test"));
    figures.dataset.status = report.passed ? "ok" : "fail";
    figures.append(...terms(describe(report)));
  });
}
