/**
 * A result as a file.
 * @import {Dtype, TypedVector} from "../client.js"
 */
import { exact } from "../common/format.js";

const NPY_TYPES = { float32: "<f4", float64: "<f8", int32: "<i4", int64: "<i8" };
const NPY_HEADER_BYTES = 118; // with the ten before it, a multiple of 64

/**
 * @param {TypedVector} values
 * @param {Dtype} dtype
 */
export function toNpy(values, dtype) {
  const header = `{'descr': '${NPY_TYPES[dtype]}', 'fortran_order': False, 'shape': (${values.length},), }`;
  const [magic, versionAndSize] = [Uint8Array.of(0x93), Uint8Array.of(1, 0, NPY_HEADER_BYTES, 0)];
  return new Blob([
    magic,
    "NUMPY",
    versionAndSize,
    header.padEnd(NPY_HEADER_BYTES - 1),
    "\n",
    /** @type {BlobPart} */ (values),
  ]);
}

/** @param {TypedVector} values */
export const toCsv = (values) =>
  new Blob(
    [Array.from({ length: values.length }, (_, index) => `${exact(values, index)}\n`).join("")],
    { type: "text/csv" },
  );
