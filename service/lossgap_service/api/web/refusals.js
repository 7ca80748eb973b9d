// Show a refusal beside the field that caused it.

import { byId } from "./dom.js";
import { draft, typedFields } from "./draft.js";

const FIELD_BY_CODE = {
  ambiguous_data: "columns",
  columns_differ: "baseline",
  invalid_target: "target",
  model_mismatch: "model",
  no_features: "columns",
  too_few_rows: "target",
  unknown_field: "spec",
  unreadable_data: "columns",
  unreadable_model: "model",
};
// The API's details begin with their field, or say that it is missing or in conflict.
const NAMING = /^([\w.]+): |^The field '(\w+)' is required| is in both \w+ and (\w+)\. /;
const SET_IN_THE_PREVIEW = ["exclude", "include", "read.types"];

export const fieldNamed = (name) => byId("form").querySelector(`[data-field="${name}"]`);

export function clearRefusals(...names) {
  const all = byId("form").querySelectorAll("[data-field]:not(:has(.drop .refused))");
  for (const field of names.length ? names.map(fieldNamed) : all) mark(field, "");
}

/** Returns the field. `otherwise` takes what names no field of its own. */
export function showRefusal(error, otherwise) {
  const field = fieldNamed(causeOf(error, otherwise));
  const message = inPageWords(error.message).replace(`${field.dataset.field}: `, "");
  mark(field, message.replace(/^[a-z]/, capital));
  field.closest("details")?.setAttribute("open", "");
  if (/\bread\.\w/.test(error.message)) byId("reading").open = true;
  return field;
}

/** The API's advice names fields of the spec, where the page has controls. */
export const inPageWords = (message) =>
  message
    .replace("make the column numeric in read.types", "choose “As written” under the column's name")
    .replace(
      "make the column categorical in read.types",
      "choose “Category” under the column's name, or “As written” if it is one",
    )
    .replace("List a column in include to", "Tick a column to");

const capital = (letter) => letter.toUpperCase();

function mark(field, message) {
  field.querySelector(".error").textContent = message;
  field.querySelector(":scope > [name]")?.setAttribute("aria-invalid", Boolean(message));
}

function causeOf({ code, message }, otherwise) {
  const named = message.match(NAMING)?.slice(1).find(Boolean) ?? "";
  if (named === "spec" || (draft.values.spec && named.split(".")[0] in typedOrNone()))
    return "spec";
  const own = SET_IN_THE_PREVIEW.some((each) => named.startsWith(each)) ? "columns" : named;
  const cure = message.match(/ Set (read\.\w+)/)?.[1];
  const likely = otherwise === "run" ? [cure, FIELD_BY_CODE[code]] : [];
  const isShown = (name) => name && fieldNamed(name) && !fieldNamed(name).closest("[hidden]");
  return [own, own.split(".")[0], ...likely].find(isShown) ?? otherwise;
}

function typedOrNone() {
  try {
    return typedFields();
  } catch {
    return {};
  }
}
