// The table's first rows, with each column's type and the part that it plays.

import { byId, count, element, name } from "./dom.js";
import { draft, keepListed } from "./draft.js";
import { inPageWords } from "./refusals.js";

const FIRST_COLUMNS = 60;
const TYPES = { numeric: "Number", categorical: "Category", date: "Date" };
const ROLES = {
  target: "Target",
  event: "Status",
  weight: "Weights",
  offset: "Offset",
  holdout: "Marks held-out rows",
  prediction: "The model's predictions",
  between: "Parts the groups",
  cluster: "Groups the rows",
  time_order: "Orders the rows",
};
const REASONS = {
  identifier: "Left out: an id",
  unusable: "Cannot be read",
  constant: "Never varies",
};

/** Draw the rows. `onChange` is called once a column's type or use is in the draft. */
export function showRows(preview, onChange, most = FIRST_COLUMNS) {
  const focused = document.activeElement.id;
  const columns = preview.columns.slice(0, most);
  const cell = (text, at) =>
    element(
      "td",
      { className: text === null ? "gap" : columns[at].type, dir: "auto" },
      text ?? "gap",
    );
  const row = (cells) => element("tr", {}, ...cells);
  byId("preview").replaceChildren(
    element("thead", {}, row(columns.map((column, at) => head(column, at, preview, onChange)))),
    element("tbody", {}, ...preview.rows.map((texts) => row(texts.slice(0, most).map(cell)))),
  );
  Object.assign(byId("all-columns"), {
    hidden: columns.length === preview.columns.length,
    textContent: `Show all ${count(preview.columns.length, "column")}`,
    onclick: () => {
      showRows(preview, onChange, Infinity);
      onChange();
    },
  });
  if (focused.startsWith("column-")) byId(focused)?.focus();
}

/** Say what becomes of each column: from the dry run's `plan` if there is one. */
export function showRoles(preview, plan, onChange) {
  const warnings = plan?.warnings ?? preview.warnings;
  const spec = plan?.spec ?? { ...draft.values, exclude: draft.exclude };
  const scored = plan && new Set([spec.features, ...Object.values(spec.groups)].flat());
  byId("preview")
    .querySelectorAll("th")
    .forEach((cell, at) => {
      const column = preview.columns[at].name;
      const role = Object.keys(ROLES).find((field) => spec[field] === column);
      const reason = draft.include.includes(column) ? null : reasonOf(column, warnings);
      const isExcluded = spec.exclude.includes(column);
      const isForeign = Boolean(scored && spec.model && !scored.has(column));
      const isLeftOut = !role && (isExcluded || isForeign || reason === "identifier");
      let words = REASONS[reason] ?? (isForeign ? "Left out: no input of the model" : "");
      if (isExcluded) words = "Left out by you";
      cell.querySelector(".role").textContent = ROLES[role] ?? words;
      const disabled = Boolean(role) || (isForeign && !isExcluded);
      Object.assign(cell.querySelector("input"), { checked: !isLeftOut, disabled });
      for (const row of byId("preview").rows) {
        row.cells[at].classList.toggle("left-out", isLeftOut);
        row.cells[at].classList.toggle("target", role === "target");
      }
    });
  const listed = (handled) =>
    warnings.filter((each) => each.handled === handled).map((each) => remark(each, onChange));
  byId("warnings").replaceChildren(...listed(false));
  byId("notes").replaceChildren(...listed(true));
}

/** A warning, with its cure at hand where that is to leave columns out. */
function remark({ code, message, columns }, onChange) {
  const culprits = columns.filter(
    (each) => ![draft.values.target, ...draft.exclude].includes(each),
  );
  const onclick = () => {
    keepListed((each) => each !== culprits[0]);
    draft.exclude.push(culprits[0]);
    byId("remarks").focus();
    onChange();
  };
  const cure = element("button", { type: "button", onclick }, "Leave out ", name(culprits[0]));
  const hasCure = ["leakage", "unusable"].includes(code) && culprits.length === 1;
  return element("li", {}, inPageWords(message), hasCure && cure);
}

function reasonOf(column, warnings) {
  return warnings.find((each) => each.code in REASONS && each.columns.includes(column))?.code;
}

/** Stating the type that was guessed also keeps the cells as they are, codes such as 999 too. */
function typeMenu(column, at, onChange) {
  const options = Object.entries(TYPES).map(([value, words]) => new Option(words, value));
  if (Object.hasOwn(draft.types, column.name)) options.push(new Option("Automatic", ""));
  else if (column.type !== "date") options.push(new Option("As written", column.type));
  const menu = element("select", { id: `column-type-${at}` }, ...options);
  Object.assign(menu, { value: column.type, ariaLabel: `Type of ${column.name}` });
  menu.onchange = () => {
    draft.types = { ...draft.types, [column.name]: menu.value };
    if (!menu.value) delete draft.types[column.name];
    onChange();
  };
  return menu;
}

function head(column, at, preview, onChange) {
  const use = element("input", { type: "checkbox", id: `column-use-${at}` });
  use.ariaLabel = `Use ${column.name}`;
  use.onchange = () => {
    const wasExcluded = draft.exclude.includes(column.name);
    const isId = reasonOf(column.name, preview.warnings) === "identifier";
    keepListed((each) => each !== column.name);
    if (!use.checked && !isId) draft.exclude.push(column.name);
    if (use.checked && (isId || !wasExcluded)) draft.include.push(column.name);
    onChange();
  };
  return element(
    "th",
    { scope: "col" },
    element("label", { title: column.name }, use, name(column.name)),
    typeMenu(column, at, onChange),
    element("span", { className: "role" }),
    column.missing && element("span", { className: "hint" }, count(column.missing, "gap")),
  );
}
