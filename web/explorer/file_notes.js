/**
 * What the daemon says of a file, with the means to read it again as it advises.
 * @typedef {Record<string, string>} Options As in the URL of PUT /tables.
 */
import { button, element } from "../common/dom.js";

/** Each option of docs/files.md, with an example. */
const EXAMPLES = {
  types: "a:float32,b:category",
  columns: "a,b",
  separator: "semicolon",
  decimal: "comma",
  dates: "dmy",
  header: "false",
  skip: "2",
  encoding: "windows-1252",
};
const FIX = new RegExp(
  `"(?:[^"\\\\]|\\\\.)*"|\\?(${Object.keys(EXAMPLES).join("|")})=([\\w-]+)`,
  "g",
);

/**
 * @param {Options} options
 * @param {(options: Options) => void} readAgain
 */
function optionsForm(options, readAgain) {
  const fields = Object.entries(EXAMPLES).map(([name, placeholder]) =>
    element("input", { name, placeholder, value: options[name] ?? "", spellcheck: false }),
  );
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    const given = fields.map(({ name, value }) => [name, value.trim()]);
    readAgain(Object.fromEntries(given.filter(([, value]) => value)));
  };
  return element(
    "form",
    { className: "options", onsubmit },
    ...fields.map((field) => element("label", {}, field.name, field)),
    element("button", { type: "submit" }, "Read again"),
  );
}

/**
 * @param {string[]} sentences
 * @param {Options} [options] Those that the file was read with.
 * @param {(options: Options) => void} [readAgain]
 * @returns {HTMLElement[]}
 */
export function notesOn(sentences, options = {}, readAgain) {
  const notes = sentences.map((sentence) => element("p", {}, element("span", {}, sentence)));
  if (!readAgain) return notes;
  // What is in quotes comes from the file, and is no advice.
  for (const [index, sentence] of sentences.entries())
    for (const [, name, value] of sentence.matchAll(FIX))
      if (name)
        notes[index].append(
          button(`Use ${name}=${value}`, () => readAgain({ ...options, [name]: value })),
        );
  const summary = element("summary", {}, "Read the file with other options");
  return [...notes, element("details", {}, summary, optionsForm(options, readAgain))];
}
