/**
 * A client for gpuserve, with no dependencies. Import it from the daemon, or copy it.
 *
 * @typedef {keyof typeof DTYPES} Dtype
 * @typedef {InstanceType<(typeof DTYPES)[Dtype]["array"]> | Uint8ClampedArray} TypedVector
 * @typedef {number | bigint | boolean | string} Scalar A string keeps all of its digits.
 * @typedef {TypedVector | Scalar[]} Vector
 *
 * @typedef {object} Options
 * @property {Dtype} [dtype] For plain arrays and sources. Typed arrays must agree with it.
 * @property {number | string} [device]
 * @property {number} [maxLength] A longer result is not fetched, and throws `result_too_long`.
 * @property {string} [ttl] Such as "10min". What the call stores is deleted once unused that long.
 * @property {AbortSignal} [signal]
 * @property {(bytes: number, totalBytes: number) => void} [onProgress] In browsers only.
 *
 * @typedef {object} Report
 * @property {Dtype} dtype
 * @property {number} length
 * @property {string} backend
 * @property {number | null} device
 * @property {Record<string, number>} timing Milliseconds in each of the daemon's stages.
 *
 * @typedef {Omit<Report, "dtype" | "length">} Origin
 * @typedef {Report & {values: TypedVector}} Result
 *
 * @typedef {object} Query
 * @property {string} [table] Its columns are in scope.
 * @property {string | Record<string, string>} expr
 * @property {Record<string, string>} [let]
 * @property {Record<string, Vector | Scalar>} [inputs]
 *
 * @typedef {object} NamedResult
 * @property {TypedVector | (string | null)[]} values A category has its labels, or null.
 * @property {Dtype | "category"} dtype
 * @property {number} length
 * @property {number[]} shape Empty for a scalar.
 * @property {Key[]} [keys] Of a grouped result, one for each of its dimensions.
 *
 * @typedef {object} Key It has one of these. A whole number beyond 2**53 is a bigint.
 * @property {string[]} [labels]
 * @property {number[]} [edges]
 * @property {(number | bigint | boolean)[]} [values]
 *
 * @typedef {object} Column
 * @property {string} name
 * @property {"number" | "time" | "category"} kind
 * @property {Dtype} dtype Of its numbers, or of a category's codes.
 * @property {number} missing
 * @property {number | boolean | string | null} min An infinity is a string.
 * @property {number | boolean | string | null} max
 * @property {number} [label_count]
 *
 * @typedef {object} Table
 * @property {string} name
 * @property {number} rows
 * @property {number} bytes
 * @property {number | null} device
 * @property {boolean} durable It is on disk, and outlasts a restart.
 * @property {boolean} loaded It is on its device.
 * @property {number} [ttl_seconds] Only if it is temporary.
 * @property {Column[]} columns
 * @property {string[]} warnings
 * @property {boolean} [stored] False if a later write overtook this one.
 *
 * @typedef {object} FileOptions As in the URL of PUT /tables.
 * @property {string | string[]} [columns]
 * @property {string} [types] Such as "a:float32,b:category".
 * @property {string} [separator]
 * @property {string} [decimal]
 * @property {number} [skip]
 * @property {boolean} [header]
 * @property {"dmy" | "mdy"} [dates]
 * @property {string} [encoding]
 *
 * @typedef {object} Resident
 * @property {string} name
 * @property {Dtype} dtype
 * @property {number} length
 * @property {number | null} device
 * @property {number} bytes
 * @property {boolean} durable It is on disk, and outlasts a restart.
 * @property {boolean} loaded It is on its device.
 * @property {number} [ttl_seconds] Only if it is temporary.
 * @property {boolean} [condition]
 * @property {"time" | "category"} [kind]
 * @property {string[]} [warnings] From `put` and `store`.
 * @property {boolean} [stored] False if a later write overtook this one.
 */

const RAW = "application/octet-stream";
const NPY = "application/x-npy";
const SAFETENSORS = "application/x-safetensors";
const NPY_HEADER_BYTES = 118; // with the ten before it, a multiple of 64

/** @type {Float32ArrayConstructor | undefined} */
const Float16Array = Reflect.get(globalThis, "Float16Array");

/**
 * The array that holds each dtype's values, and its codes in files. Where JavaScript has no array
 * for a dtype, another stands in that has all of its values.
 */
export const DTYPES = {
  bool: { array: Uint8Array, npy: "b1", safetensors: "BOOL" },
  int8: { array: Int8Array, npy: "i1", safetensors: "I8" },
  int16: { array: Int16Array, npy: "i2", safetensors: "I16" },
  int32: { array: Int32Array, npy: "i4", safetensors: "I32" },
  int64: { array: BigInt64Array, npy: "i8", safetensors: "I64" },
  uint8: { array: Uint8Array, npy: "u1", safetensors: "U8" },
  uint16: { array: Uint16Array, npy: "u2", safetensors: "U16" },
  uint32: { array: Uint32Array, npy: "u4", safetensors: "U32" },
  uint64: { array: BigUint64Array, npy: "u8", safetensors: "U64" },
  float16: { array: Float16Array ?? Float32Array, npy: "f2", safetensors: "F16" },
  bfloat16: { array: Float32Array, npy: null, safetensors: "BF16" },
  float32: { array: Float32Array, npy: "f4", safetensors: "F32" },
  float64: { array: Float64Array, npy: "f8", safetensors: "F64" },
};

/** Typed arrays of one of these alone give their dtype to a job's plain arrays and sources. */
const ORIGINAL_DTYPES = ["float32", "float64", "int32", "int64"];

/** @type {WeakMap<object, string>} */
const etags = new WeakMap();

/**
 * The version of the vector that a call fetched or wrote. Empty, which no version matches, if it
 * wrote none.
 * @param {object} reply From `get`, or from a call that stores.
 */
export const etagOf = (reply) => etags.get(reply) ?? "";

export class GpuserveError extends Error {
  /**
   * @param {{code: string, detail: string, status?: number, field?: string, column?: number,
   *   line?: number}} problem
   */
  constructor({ code, detail, status, field, column, line }) {
    super(detail);
    this.name = "GpuserveError";
    this.code = code;
    this.status = status;
    this.field = field;
    this.column = column;
    if (line) this.line = line;
  }
}

export class Client {
  /** @type {Record<string, string>} */
  #preconditions = {};

  /**
   * @param {{url?: string | URL, token?: string}} [where] By default, the daemon that served this
   *   file.
   */
  constructor({ url = new URL("..", import.meta.url), token = "" } = {}) {
    this.url = String(url).replace(/\/*$/, "/");
    this.token = token;
  }

  /**
   * A client whose `get`, `put`, `store` and `delete` throw unless the vector has that version.
   * @param {string} etag From `etagOf`, or "*" for any.
   */
  ifMatch(etag) {
    // An empty header may be dropped on its way, which would lift the condition.
    return this.#withPrecondition("If-Match", etag || '""');
  }

  /**
   * A client whose `get`, `put`, `store` and `delete` throw if the vector has that version.
   * @param {string} etag From `etagOf`, or "*" for any.
   */
  ifNoneMatch(etag) {
    return this.#withPrecondition("If-None-Match", etag || '""');
  }

  /**
   * @param {Vector | Scalar} a
   * @param {Vector | Scalar} b
   * @param {Options} [options]
   */
  async add(a, b, options = {}) {
    const { body, dtype } = encodePair(a, b, options.dtype);
    return readResult(await this.#job("POST", "vecadd", body, { ...options, dtype }), options);
  }

  /**
   * A scalar result has one value. Inputs travel as JSON, so `put` the large ones first.
   * @param {string} expr
   * @param {Record<string, Vector | Scalar>} [inputs]
   * @param {Options} [options]
   */
  async compute(expr, inputs = {}, options = {}) {
    return readResult(await this.#compute({ expr, inputs }, options), options);
  }

  /**
   * With `store`, the results stay on the device as a table, or that of a string `expr` as a vector.
   * @overload
   * @param {Query & {store: string, ttl?: string}} job
   * @param {Omit<Options, "maxLength">} [options]
   * @returns {Promise<Origin & (Table | Resident)>}
   */
  /**
   * Several results from one job. A string `expr` gives one, named "result".
   * @overload
   * @param {Query} job
   * @param {Omit<Options, "maxLength" | "ttl">} [options]
   * @returns {Promise<Origin & {results: Record<string, NamedResult>}>}
   */
  /**
   * @param {Query & {store?: string}} job
   * @param {Options} [options]
   */
  async query(job, options = {}) {
    if (job.store !== undefined) {
      const response = await this.#compute(job, options, "application/json");
      return noteEtag({ ...readOrigin(response), ...(await response.json()) }, response);
    }
    const response = await this.#compute(job, options, SAFETENSORS);
    return { results: await readSafetensors(response), ...readOrigin(response) };
  }

  /**
   * As `compute`, but the result stays on the device.
   * @param {string} name
   * @param {string} expr
   * @param {Record<string, Vector | Scalar>} [inputs]
   * @param {Options} [options]
   * @returns {Promise<Report & Resident>}
   */
  async store(name, expr, inputs = {}, options = {}) {
    const response = await this.#compute({ expr, inputs, store: name }, options);
    return noteEtag({ ...readReport(response), ...(await response.json()) }, response);
  }

  /**
   * @param {string} name
   * @param {Vector | Blob} values A Blob holds a .npy file, a JSON array or a file of one column.
   * @param {Options} [options]
   * @returns {Promise<Resident>}
   */
  async put(name, values, options = {}) {
    const { body, dtype } = encodeUpload(values, options.dtype);
    const path = withQuery(vectorPath(name), { ttl: options.ttl });
    const response = await this.#job("PUT", path, body, { ...options, dtype });
    return noteEtag(await response.json(), response);
  }

  /**
   * @param {string} name
   * @param {Options & {start?: number, stop?: number, step?: number}} [options]
   */
  async get(name, { start, stop, step, ...options } = {}) {
    const path = withQuery(vectorPath(name), { start, stop, step });
    return readResult(await this.request(path, { ...options, headers: { Accept: RAW } }), options);
  }

  /**
   * The resident vectors, in order of name.
   * @param {{prefix?: string, after?: string, limit?: number, signal?: AbortSignal}} [options]
   * @returns {Promise<Resident[]>}
   */
  async list({ prefix, after, limit, signal } = {}) {
    return (await this.json(withQuery("vectors", { prefix, after, limit }), { signal })).vectors;
  }

  /** @param {string} name */
  async delete(name) {
    await this.request(vectorPath(name), { method: "DELETE", keepalive: true });
  }

  /**
   * The tables, in order of name.
   * @param {{signal?: AbortSignal}} [options]
   * @returns {Promise<Table[]>}
   */
  async tables({ signal } = {}) {
    return (await this.json("tables", { signal })).tables;
  }

  /**
   * @param {string} name
   * @param {{signal?: AbortSignal}} [options]
   * @returns {Promise<Table>}
   */
  async table(name, { signal } = {}) {
    const response = await this.request(tablePath(name), { signal });
    return noteEtag(await response.json(), response);
  }

  /**
   * @param {string} name
   * @param {Blob} file CSV, Parquet, Arrow, JSON records or .npz, which its content tells.
   * @param {FileOptions & Pick<Options, "device" | "ttl" | "signal" | "onProgress">} [options]
   * @returns {Promise<Table>}
   */
  async putTable(name, file, { signal, onProgress, ...parameters } = {}) {
    const path = withQuery(tablePath(name), parameters);
    const response = await this.request(path, { method: "PUT", body: file, signal, onProgress });
    return noteEtag(await response.json(), response);
  }

  /** @param {string} name */
  async deleteTable(name) {
    await this.request(tablePath(name), { method: "DELETE", keepalive: true });
  }

  /**
   * The document of any other route, such as "devices/0".
   * @param {string} path
   * @param {RequestInit} [init]
   */
  async json(path, init) {
    return (await this.request(path, init)).json();
  }

  /**
   * The samples of /events, until the daemon stops. EventSource could not send the token.
   * @param {AbortSignal} [signal]
   */
  async *events(signal) {
    const { body } = await this.request("events", { signal });
    const reader = /** @type {ReadableStream} */ (body)
      .pipeThrough(new TextDecoderStream())
      .getReader();
    try {
      for (let unfinished = ""; ; ) {
        const { done, value } = await reader
          .read()
          .catch((error) => this.#failToReach(error, signal));
        if (done) return;
        const lines = `${unfinished}${value}`.split("\n");
        unfinished = lines.pop() ?? "";
        for (const line of lines)
          if (line.startsWith("data:")) yield JSON.parse(line.slice("data:".length));
      }
    } finally {
      reader.cancel().catch(() => {});
    }
  }

  /**
   * As fetch, but with the token, and a failure throws.
   * @param {string} path
   * @param {RequestInit & Pick<Options, "onProgress">} [init]
   */
  async request(path, { onProgress, ...init } = {}) {
    const headers = new Headers(init.headers);
    if (this.token) headers.set("Authorization", `Bearer ${this.token}`);
    for (const [name, value] of Object.entries(this.#preconditions)) headers.set(name, value);
    const url = this.url + path.replace(/^\//, "");
    const sent = onProgress
      ? fetchWithProgress(url, init, headers, onProgress)
      : fetch(url, { ...init, headers });
    const response = await sent.catch((error) => this.#failToReach(error, init.signal));
    if (response.ok) return response;
    throw await readFailure(response, init.method);
  }

  /**
   * @param {string} header
   * @param {string} etag
   */
  #withPrecondition(header, etag) {
    const client = new Client(this);
    client.#preconditions = { ...this.#preconditions, [header]: etag };
    return client;
  }

  /**
   * @param {string} method
   * @param {string} path
   * @param {Blob} body
   * @param {Options} options
   */
  #job(method, path, body, { dtype, device, signal, onProgress }, accept = RAW) {
    const headers = { Accept: accept };
    return this.request(withQuery(path, { dtype, device }), {
      method,
      body,
      headers,
      signal,
      onProgress,
    });
  }

  /**
   * @param {Query & {store?: string}} job
   * @param {Options} options
   */
  #compute(job, options, accept = RAW) {
    const { body, dtype } = encodeJob({ ttl: options.ttl, ...job }, options.dtype);
    return this.#job("POST", "compute", body, { ...options, dtype }, accept);
  }

  /**
   * @param {unknown} error
   * @param {AbortSignal | null} [signal]
   * @returns {never}
   */
  #failToReach(error, signal) {
    if (signal?.aborted) throw error;
    const detail = `${this.url} does not answer. The daemon is down, or this page is not in its cors-origin.`;
    throw new GpuserveError({ code: "unreachable", detail });
  }
}

/**
 * @param {unknown} value
 * @returns {value is TypedVector}
 */
const isTyped = (value) => ArrayBuffer.isView(value);

/** @param {string} name */
const vectorPath = (name) => `vectors/${encodeURIComponent(name)}`;

/** @param {string} name */
const tablePath = (name) => `tables/${encodeURIComponent(name)}`;

/**
 * Conversions between numbers and the bits of a 16-bit float.
 * @param {number} fractionBits
 */
function describeHalf(fractionBits) {
  const one = 2 ** fractionBits;
  const infinity = 0x8000 - one;
  const leastExponent = 2 - 2 ** (14 - fractionBits);

  /** @param {number} bits */
  function toNumber(bits) {
    const size = bits & 0x7fff;
    if (size > infinity) return NaN;
    const steps = Math.max(0, (size >> fractionBits) - 1);
    const scale = size === infinity ? Infinity : 2 ** (leastExponent + steps - fractionBits);
    return (bits === size ? 1 : -1) * (size - steps * one) * scale;
  }

  /** @param {number} value */
  function toBits(value) {
    if (Number.isNaN(value)) return 0x7fff;
    const sign = value < 0 || Object.is(value, -0) ? 0x8000 : 0;
    if (!Number.isFinite(value)) return sign | infinity;
    const exponent = Math.max(leastExponent, Math.floor(Math.log2(Math.abs(value))));
    // Adding 2**52 rounds halves to the even neighbour, which Math.round does not.
    const digits = Math.abs(value) / 2 ** (exponent - fractionBits) + 2 ** 52 - 2 ** 52;
    return sign | Math.min(infinity, (exponent - leastExponent) * one + digits);
  }

  /** @type {Float32Array | undefined} */
  let table;
  return {
    toBits,
    get numbers() {
      table ??= Float32Array.from({ length: 2 ** 16 }, (_, bits) => toNumber(bits));
      return table;
    },
  };
}

/** @type {Partial<Record<Dtype, ReturnType<typeof describeHalf>>>} */
const HALVES = { float16: describeHalf(10), bfloat16: describeHalf(7) };

/**
 * The nearest value that a float dtype has.
 * @param {Dtype} dtype
 * @param {number} value
 */
export function roundTo(dtype, value) {
  const half = HALVES[dtype];
  if (half) return half.numbers[half.toBits(value)];
  return dtype === "float32" ? Math.fround(value) : value;
}

/**
 * The dtype that a vector is sent as. A typed array has its own, unless it stands in for the stated one.
 * @param {string} field
 * @param {Vector | Scalar} vector
 * @param {Dtype | undefined} stated
 */
function checkDtype(field, vector, stated) {
  if (!isTyped(vector)) return stated;
  const kind = vector[Symbol.toStringTag];
  const own = /** @type {Dtype} */ (kind.replace(/^Big|Clamped|Array$/g, "").toLowerCase());
  if (!Object.hasOwn(DTYPES, own)) {
    const detail = `${field} is a ${kind}, which has no dtype. Use a typed array.`;
    throw new GpuserveError({ code: "invalid_field", field, detail });
  }
  const wanted = /** @type {Dtype} */ (stated?.toLowerCase() || own);
  const standsIn = HALVES[wanted] ? own === "float32" : wanted === "bool" && own === "uint8";
  if (wanted === own || standsIn) return wanted;
  const detail = `${field} is ${own}, and the options say ${stated}. Leave dtype out, or convert the array.`;
  throw new GpuserveError({ code: "conflicting_field", field, detail });
}

/**
 * The elements as they travel.
 * @param {TypedVector} values
 * @param {Dtype} dtype
 */
function pack(values, dtype) {
  const half = HALVES[dtype];
  if (!half || values.BYTES_PER_ELEMENT === 2) return /** @type {BlobPart} */ (values);
  const bits = new Uint16Array(values.length);
  for (let index = 0; index < bits.length; index++) {
    const value = Number(values[index]);
    bits[index] = half.toBits(value);
    if (Number.isFinite(value) && !Number.isFinite(half.numbers[bits[index]])) {
      const detail = `Element ${index} is ${value}, which is out of range for ${dtype}. Use float32, or scale the values.`;
      throw new GpuserveError({ code: "invalid_element", detail });
    }
  }
  return bits;
}

/**
 * None unless the bytes from `begin` to `end` are just so many elements.
 * @param {ArrayBuffer} buffer
 * @param {{dtype: Dtype, length: number}} vector
 * @returns {TypedVector | undefined}
 */
function unpack(buffer, { dtype, length }, begin = 0, end = buffer.byteLength) {
  const Values = DTYPES[dtype]?.array;
  const half = HALVES[dtype];
  const bytes = length * (half ? 2 : Values?.BYTES_PER_ELEMENT);
  if (end - begin !== bytes || end > buffer.byteLength) return undefined;
  if (!half || Values === Float16Array) return new Values(buffer, begin, length);
  const { numbers } = half;
  const bits = new Uint16Array(buffer, begin, length);
  const values = new Float32Array(length);
  for (let index = 0; index < length; index++) values[index] = numbers[bits[index]];
  return values;
}

/**
 * A .npy file. NumPy has no bfloat16, so that is written as float32.
 * @param {TypedVector} values
 * @param {Dtype} dtype
 * @returns {Blob}
 */
export function toNpy(values, dtype) {
  const { npy } = DTYPES[dtype];
  if (!npy) return toNpy(values, "float32");
  const header = `{'descr': '<${npy}', 'fortran_order': False, 'shape': (${values.length},), }`;
  const start = [Uint8Array.of(0x93), "NUMPY", Uint8Array.of(1, 0, NPY_HEADER_BYTES, 0)];
  return new Blob([...start, header.padEnd(NPY_HEADER_BYTES - 1), "\n", pack(values, dtype)]);
}

/** @param {unknown} document */
function toJson(document) {
  // JSON.stringify alone loses NaN, infinities, -0 and the last digits of 2**60, and refuses BigInts.
  const text = JSON.stringify(document, (_, value) => {
    if (isTyped(value)) return [...value];
    if (Object.is(value, -0)) return "-0.0";
    if (typeof value === "bigint") return String(value);
    if (typeof value !== "number") return value;
    if (!Number.isFinite(value)) return String(value);
    const isLongInteger = Math.abs(value) >= 2 ** 53 && Math.abs(value) < 2 ** 64;
    return isLongInteger ? String(BigInt(value)) : value;
  });
  return new Blob([text], { type: "application/json" });
}

/**
 * @param {string} path
 * @param {Record<string, string | string[] | number | boolean | undefined>} parameters
 */
export function withQuery(path, parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined);
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  return given.length ? `${path}${path.includes("?") ? "&" : "?"}${query}` : path;
}

/** @param {Vector | Scalar} vector */
const isBooleans = (vector) =>
  Array.isArray(vector) && vector.length > 0 && vector.every((each) => typeof each === "boolean");

/**
 * @typedef {{body: Blob, dtype?: Dtype}} Encoded
 *
 * @param {Vector | Blob} values
 * @param {Dtype | undefined} stated
 * @returns {Encoded}
 */
function encodeUpload(values, stated) {
  // As text/plain, the daemon tells the two kinds of file apart, whatever their names say.
  if (values instanceof Blob)
    return { body: values.slice(0, values.size, "text/plain"), dtype: stated };
  const dtype = checkDtype("values", values, stated) ?? (isBooleans(values) ? "bool" : undefined);
  const isRaw = isTyped(values) && dtype;
  return { body: isRaw ? new Blob([pack(values, dtype)], { type: RAW }) : toJson(values), dtype };
}

/**
 * @param {Vector | Scalar} a
 * @param {Vector | Scalar} b
 * @param {Dtype | undefined} stated
 * @returns {Encoded}
 */
function encodePair(a, b, stated) {
  const [aDtype, bDtype] = [checkDtype("a", a, stated), checkDtype("b", b, stated)];
  const [aLength, bLength] = [a, b].map((each) => (typeof each === "object" ? each.length : 1));
  if (aLength !== bLength && aLength !== 1 && bLength !== 1) {
    const detail = `a has ${aLength} elements and b has ${bLength}. They must be equally long, or one must have a single element.`;
    throw new GpuserveError({ code: "length_mismatch", field: "b", detail });
  }
  if (isTyped(a) && isTyped(b) && aDtype && bDtype) {
    // A raw body is cut in half, and has one dtype.
    if (aDtype === bDtype && aLength === bLength)
      return { body: new Blob([pack(a, aDtype), pack(b, bDtype)], { type: RAW }), dtype: aDtype };
    if (DTYPES[aDtype].npy)
      return { body: new Blob([toNpy(a, aDtype), toNpy(b, bDtype)], { type: NPY }) };
  }
  return { body: toJson({ a, b }), dtype: isTyped(b) ? bDtype : aDtype };
}

/**
 * JSON arrays have no dtype of their own, but with none stated, the daemon reads one that is cast in
 * the cast's dtype. So `let` gives each typed array's name to its cast.
 * @param {Query & {ttl?: string}} job
 * @param {Dtype | undefined} stated
 * @returns {Encoded}
 */
function encodeJob(job, stated) {
  const inputs = new Map(Object.entries(job.inputs ?? {}));
  /** @type {Map<string, Dtype | undefined>} */
  const dtypes = new Map();
  for (const [name, values] of inputs) {
    if (!isTyped(values)) continue;
    dtypes.set(name, checkDtype(`inputs.${name}`, values, stated));
    // As numbers, a condition in an index would be read as the indexes 0 and 1.
    if (dtypes.get(name) === "bool") inputs.set(name, [...values].map(Boolean));
  }
  const sent = { ...job, inputs: Object.fromEntries(inputs) };
  const [first, ...others] = new Set(dtypes.values());
  if (stated || !first || (!others.length && !job.table && ORIGINAL_DTYPES.includes(first)))
    return { body: toJson(sent), dtype: stated ?? first };

  const casts = [...dtypes].map(([name, dtype]) => {
    if (!Object.hasOwn(job.let ?? {}, name)) return [name, `${dtype}(${name})`];
    const detail = `${name} is both a typed array in inputs and a name in let. Rename one of them.`;
    throw new GpuserveError({ code: "conflicting_field", field: `let.${name}`, detail });
  });
  return { body: toJson({ ...sent, let: { ...Object.fromEntries(casts), ...job.let } }) };
}

/** @param {Response} response */
function unexpected({ status }) {
  const detail = `The reply, with status ${status}, is not one of gpuserve's. Check the URL, and any proxy.`;
  return new GpuserveError({ code: "unexpected_reply", status, detail });
}

/**
 * @param {Response} response
 * @param {string} [method]
 */
async function readFailure(response, method) {
  const { status, headers } = response;
  if (status === 304)
    return new GpuserveError({ code: "not_modified", status, detail: "The vector is unchanged." });
  if (headers.get("Content-Type") !== "application/problem+json") return unexpected(response);
  if (method !== "HEAD") return new GpuserveError(await response.json());
  const detail = `The daemon answered HEAD with status ${status}. A GET would give the cause.`;
  return new GpuserveError({ code: "head_failed", status, detail });
}

/**
 * @template {object} Reply
 * @param {Reply} reply
 * @param {Response} response
 */
function noteEtag(reply, { headers }) {
  etags.set(reply, headers.get("ETag") ?? "");
  return reply;
}

/** @param {Response} response */
function readOrigin({ headers }) {
  const stages = (headers.get("Server-Timing") ?? "").matchAll(/(\w+);dur=([\d.]+)/g);
  return {
    backend: String(headers.get("Compute-Backend")),
    device: headers.has("Compute-Device") ? Number(headers.get("Compute-Device")) : null,
    timing: Object.fromEntries([...stages].map(([, stage, ms]) => [stage, Number(ms)])),
  };
}

/**
 * @param {Response} response
 * @returns {Report}
 */
function readReport(response) {
  const dtype = /** @type {Dtype | null} */ (response.headers.get("Vector-Dtype"));
  if (!dtype) throw unexpected(response);
  return { dtype, length: Number(response.headers.get("Vector-Length")), ...readOrigin(response) };
}

/**
 * @param {Response} response
 * @param {Options} options
 * @returns {Promise<Result>}
 */
async function readResult(response, { maxLength = Infinity }) {
  const report = readReport(response);
  if (report.length > maxLength) {
    await response.body?.cancel();
    const detail = `The result has ${report.length} elements, and maxLength allows ${maxLength}. Store it, and get a slice.`;
    throw new GpuserveError({ code: "result_too_long", detail });
  }
  const values = unpack(await response.arrayBuffer(), report);
  // A proxy may end a body early, or drop Accept and so bring JSON.
  if (!values) throw unexpected(response);
  return noteEtag({ ...report, values }, response);
}

/**
 * @param {TypedVector} codes
 * @param {string[]} labels
 */
const readLabels = (codes, labels) => [...codes].map((code) => labels[Number(code)] ?? null);

/**
 * As JSON.parse, but an integer in an array that it would round stays a string of digits.
 * @param {string} text
 */
export const parseExactly = (text) =>
  JSON.parse(
    text.replace(/"(?:[^"\\]|\\.)*"|(?<=[[,])-?\d{16,20}(?=[\],])/g, (token) =>
      token.startsWith('"') || Number.isSafeInteger(Number(token)) ? token : `"${token}"`,
    ),
  );

/**
 * @param {string} text
 * @returns {Key[]}
 */
function readKeys(text) {
  /** @param {unknown} value */
  const toNumber = (value) =>
    typeof value !== "string" ? value : /\d/.test(value) ? BigInt(value) : Number(value);
  return parseExactly(text).map((/** @type {Key} */ key) =>
    key.values ? { values: key.values.map(toNumber) } : key,
  );
}

/**
 * The file is the size of a header, the header in JSON, and the elements.
 * @param {Response} response
 * @returns {Promise<Record<string, NamedResult>>}
 */
async function readSafetensors(response) {
  const buffer = await response.arrayBuffer();
  const isFile = response.headers.get("Content-Type") === SAFETENSORS && buffer.byteLength >= 8;
  const start = isFile ? 8 + Number(new DataView(buffer).getBigUint64(0, true)) : Infinity;
  if (start > buffer.byteLength) throw unexpected(response);
  const { __metadata__, ...tensors } = JSON.parse(new TextDecoder().decode(buffer.slice(8, start)));
  const metadata = new Map(Object.entries(__metadata__ ?? {}));
  const dtypes = /** @type {Dtype[]} */ (Object.keys(DTYPES));
  const results = Object.entries(tensors).map(([name, tensor]) => {
    /** @type {{shape: number[], data_offsets: number[]}} */
    const { shape, data_offsets: offsets } = tensor;
    const dtype = dtypes.find((each) => DTYPES[each].safetensors === tensor.dtype);
    const length = shape.reduce((product, size) => product * size, 1);
    const values =
      dtype && unpack(buffer, { dtype, length }, start + offsets[0], start + offsets[1]);
    if (!values) throw unexpected(response);
    const [keys, labels] = [name, `${name}.labels`].map((key) => metadata.get(key));
    const elements = labels
      ? { values: readLabels(values, JSON.parse(labels)), dtype: "category" }
      : { values, dtype };
    return [name, { ...elements, length, shape, ...(keys && { keys: readKeys(keys) }) }];
  });
  return Object.fromEntries(results);
}

/**
 * fetch cannot tell how far an upload has come. This follows the body if there is one, and else the
 * reply.
 * @param {string} url
 * @param {RequestInit} init
 * @param {Headers} headers
 * @param {NonNullable<Options["onProgress"]>} onProgress
 * @returns {Promise<Response>}
 */
function fetchWithProgress(url, { method = "GET", body, signal }, headers, onProgress) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    request.open(method, url);
    request.responseType = "blob";
    for (const [name, value] of headers) request.setRequestHeader(name, value);
    (body ? request.upload : request).addEventListener("progress", (event) => {
      const { loaded, total } = /** @type {ProgressEvent} */ (event);
      onProgress(loaded, total);
    });
    request.onerror = request.onabort = () => reject(signal?.reason);
    request.onload = () => {
      const lines = request.getAllResponseHeaders().matchAll(/^(.+?): (.*)$/gm);
      const reply = {
        status: request.status,
        headers: [...lines].map(
          ([, name, value]) => /** @type {[string, string]} */ ([name, value]),
        ),
      };
      resolve(new Response(request.response?.size ? request.response : null, reply));
    };
    signal?.addEventListener("abort", () => request.abort());
    request.send(/** @type {XMLHttpRequestBodyInit} */ (body));
  });
}
