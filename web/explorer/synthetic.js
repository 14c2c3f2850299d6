/**
 * A made-up table of flights, which the device generates.
 * @import {Client, Table} from "../client.js"
 * @import {Inventory} from "../common/documents.js"
 */
import { counted } from "../common/format.js";

const NAME = "synthetic_flights";
const TTL = "1h";
const ROW_BYTES = 12;
const MOST_GPU_ROWS = 1e9;
const MOST_CPU_ROWS = 2e6; // which two cores still brush several times a second
const CARRIERS =
  "Aurora Boreal Cirrus Dune Ember Fjord Gale Halo Iris Jade Kite Lumen Mistral Nimbus Orbit Polar";

/**
 * Every step is element-wise, so nothing but the columns takes memory. Delays build up through the
 * day, small carriers fly short routes, and fares follow distance, carrier and the rush hours.
 * @param {number} rows
 */
const jobFor = (rows) => ({
  inputs: { rows },
  let: {
    code: "floor(16 * float32(random(rows, 1)) ** 1.9 * 0.9999)",
    quirk: "sin(code * 2.4)",
    bank: "float32(random(rows, 2))",
    jitter: "float32(normal(rows, 3))",
    clock:
      "where(bank < 0.34, 8.2 + 1.7 * jitter, where(bank < 0.62, 13 + 3 * jitter, 18.2 + 2.3 * jitter))",
    late: "((clock + 20) % 24 / 24) ** 2",
    isLong: "float32(random(rows, 4)) < 0.36 - 0.02 * code - 0.3 * abs(late - 0.4)",
    spread: "float32(normal(rows, 5))",
    miles:
      "clip(where(isLong, 2450 + 330 * spread, (820 - 30 * code) * exp(0.5 * spread)), 40, 4980)",
    wait: "-log(1.0000001 - float32(random(rows, 6)))",
    rush: "cos((clock - 8) * 0.63)",
  },
  expr: {
    delay:
      "int16(floor(8 * float32(normal(rows, 7)) - 7 - miles / 600 + wait * (4 + 52 * late) * (1 + 0.4 * quirk)))",
    distance: "float32(miles)",
    hour: "uint8(floor(clock + 48) % 24)",
    carrier: `category(uint8(code), ${JSON.stringify(CARRIERS.split(" "))})`,
    price:
      "float32((62 + 0.13 * miles) * exp(0.24 * float32(normal(rows, 8)) + 0.16 * rush - 0.22 * quirk))",
  },
  store: NAME,
  ttl: TTL,
});

/** @param {Table} table */
export const isSynthetic = ({ name, ttl_seconds }) => name === NAME && Boolean(ttl_seconds);

/**
 * Takes at most half of the free vector-memory, on the device that has the most.
 * @param {Client} client
 * @param {Inventory | undefined} inventory
 * @param {(progress: string) => void} report
 * @returns {Promise<string | undefined>} Its name, unless the user keeps another table of that name.
 */
export async function makeSyntheticTable(client, inventory, report) {
  const old = (await client.tables()).find(({ name }) => name === NAME);
  if (old && isSynthetic(old)) return NAME;
  if (old && !confirm(`Replace the table ${NAME} with synthetic data?`)) return undefined;
  /** @type {{devices: {device: number | null, used_bytes: number, allowed_bytes: number}[]}} */
  const { devices } = await client.json("vectors?limit=1");
  const [{ device, free } = { device: null, free: 0 }] = devices
    .filter(({ device }) => device === null || !inventory?.devices[device]?.error)
    .map(({ device, used_bytes, allowed_bytes }) => ({ device, free: allowed_bytes - used_bytes }))
    .sort((one, other) => other.free - one.free);
  const most = Math.max(
    1,
    Math.min(device === null ? MOST_CPU_ROWS : MOST_GPU_ROWS, free / 2 / ROW_BYTES),
  );
  const rows = most - (most % 10 ** Math.floor(Math.log10(most)));
  report(`Making ${counted(rows, "row")}…`);
  await client.query(jobFor(rows), { device: device ?? undefined });
  return NAME;
}
