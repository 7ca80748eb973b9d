// The job that is being drawn up. It outlives a reload, since its files lie with the service.

import { parseJson, Refusal } from "./api.js";

const STORED = `lossgap draft ${import.meta.url}`;
const blank = () => ({ values: {}, exclude: [], include: [], types: {}, submission: null });

/**
 * `uploads` has each file's name and id, and `values` each control's value by its name.
 * `unsent` has the key of the browser's copy of each file that the service does not have yet.
 * `submission` is the Idempotency-Key of a job that was sent, until the reply comes.
 */
export const draft = {
  uploads: {},
  unsent: {},
  ...blank(),
  ...JSON.parse(sessionStorage.getItem(STORED)),
};

export const saveDraft = () => sessionStorage.setItem(STORED, JSON.stringify(draft));

export const clearChoices = () => Object.assign(draft, blank());

/** Keep only some of the columns that were ticked or unticked. */
export function keepListed(isKept) {
  draft.exclude = draft.exclude.filter(isKept);
  draft.include = draft.include.filter(isKept);
}

/** The spec as the API takes it. The JSON wins over the controls. */
export function specOf(form) {
  const { exclude, include, types, uploads } = draft;
  const spec = { exclude, include, read: { types }, metadata: { file: uploads.data?.name } };
  for (const { name, dataset } of form.querySelectorAll("[name]:not(textarea):enabled")) {
    const given = draft.values[name];
    if (!given) continue;
    const value = dataset.kind === "list" ? given.split(",").map((each) => each.trim()) : given;
    const [outer, inner] = name.split(".");
    spec[outer] = inner ? { ...spec[outer], [inner]: value } : value;
  }
  if (spec.methods) spec.methods = [spec.methods];
  for (const role of ["model", "baseline"]) if (uploads[role]) spec[role] = uploads[role].id;
  const typed = typedFields();
  const joined = (name) => ({ [name]: { ...spec[name], ...typed[name] } });
  return { ...spec, ...typed, ...joined("read"), ...joined("metadata") };
}

export function typedFields() {
  try {
    const typed = parseJson(draft.values.spec?.trim() || "{}");
    if (typed && typeof typed === "object" && !Array.isArray(typed)) return typed;
    throw new SyntaxError("it must stand in braces");
  } catch (error) {
    throw new Refusal({ code: "invalid_json", detail: `spec: no JSON object (${error.message}).` });
  }
}
