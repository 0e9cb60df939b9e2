// Sorts the tables and colours the plate maps. The page is whole without it.
"use strict";

// A number, a text, or null for a cell that has neither. A shortened number is whole in its title.
function valueOf(cell) {
  if (!cell) return null;
  const text = (cell.title || cell.textContent).trim();
  if (text === "" || /^-?nan$/i.test(text)) return null;
  const number = Number(text.replace(/^([-+]?)inf$/i, "$1Infinity"));
  return Number.isNaN(number) ? text : number;
}

// A data set that failed has one wide cell in place of its results.
function valueAt(row, column) {
  const cell = row.cells[column];
  return cell && cell.colSpan === 1 && !cell.querySelector(".error") ? valueOf(cell) : null;
}

const naturally = new Intl.Collator("en", { numeric: true }).compare;

function compare(a, b) {
  if (typeof a !== typeof b) return typeof a === "number" ? -1 : 1;
  return typeof a === "number" ? (a > b) - (a < b) : naturally(a, b);
}

function sortBy(table, header) {
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of header.parentNode.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const blocks = Array.from(table.tBodies, (body) => [body, body.rows.length]);
  const rows = blocks.flatMap(([body]) => [...body.rows]).map((r) => [valueAt(r, header.cellIndex), r]);
  rows.sort(([a], [b]) => (a === null) - (b === null) || (a === null ? 0 : sign * compare(a, b)));
  for (const [body] of blocks) body.replaceChildren();
  for (const [body, size] of blocks) body.append(...rows.splice(0, size).map(([, row]) => row));
}

function makeSortable(table) {
  for (const header of table.tHead.lastElementChild.cells) {
    const button = document.createElement("button");
    button.append(...header.childNodes);
    header.append(button);
    button.addEventListener("click", () => sortBy(table, header));
  }
}

// Dark blue to yellow, with rising lightness, so that it also reads in grey.
const RAMP = [[38, 24, 95], [40, 100, 150], [40, 165, 140], [150, 205, 75], [252, 232, 60]];
const KINDS = ["#9db7d5", "#e66100", "#5d3a9b", "#1aa179", "#dc267f", "#ffc20a", "#664422", "#111"];

function onRamp(share) {
  const at = Math.min(Math.max(share, 0), 1) * (RAMP.length - 1);
  const low = Math.min(Math.floor(at), RAMP.length - 2);
  const mixed = RAMP[low].map((from, i) => Math.round(from + (RAMP[low + 1][i] - from) * (at - low)));
  return `rgb(${mixed})`;
}

function swatch(background, className = "") {
  const element = Object.assign(document.createElement("i"), { className });
  element.style.background = background;
  return element;
}

function shortly(value) {
  if (typeof value !== "number") return value;
  return String(Math.abs(value) >= 1000 ? Math.round(value) : Number(value.toPrecision(4)));
}

// Each scale fills in the legend, and returns the function that gives a value's colour.
function numberScale(values, legend) {
  const finite = values.filter(Number.isFinite).sort(compare);
  const [least, most] = [finite[0] ?? 0, finite.at(-1) ?? 0];
  const ramp = swatch(`linear-gradient(to right, ${RAMP.map((rgb) => `rgb(${rgb})`)})`, "ramp");
  legend.replaceChildren(...(finite.length ? [shortly(least), ramp, shortly(most)] : []));
  return (value) => onRamp(most > least ? (value - least) / (most - least) : 0.5);
}

// The commonest text gets the quietest colour.
function textScale(values, legend) {
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  const kinds = [...counts.keys()].sort((a, b) => counts.get(b) - counts.get(a) || compare(a, b));
  const colours = new Map(kinds.map((kind, i) => [kind, KINDS[i] ?? `hsl(${i * 137.5} 55% 55%)`]));
  const shown = kinds.slice(0, 24);
  legend.replaceChildren(...shown.flatMap((k) => [swatch(colours.get(k)), `${k} (${counts.get(k)})`]));
  return (value) => colours.get(value);
}

// The mean of a well's sites, or their different texts.
function wellValue(well, column) {
  const values = well.dataset.rows
    .split(" ")
    .map((number) => valueAt(document.getElementById(`r${number}`), column))
    .filter((value) => value !== null);
  if (!values.length) return null;
  if (values.every((value) => typeof value === "number"))
    return values.reduce((sum, value) => sum + value) / values.length;
  return [...new Set(values)].sort(compare).join(", ");
}

function colourPlates(column) {
  const wells = Array.from(document.querySelectorAll(".plate a"), (a) => [a, wellValue(a, column)]);
  const values = wells.map(([, value]) => value).filter((value) => value !== null);
  const scale = values.every((value) => typeof value === "number") ? numberScale : textScale;
  const colourOf = scale(values, document.getElementById("legend"));
  for (const [well, value] of wells) {
    const name = well.getAttribute("aria-label");
    well.style.background = value === null ? "" : colourOf(value);
    well.title = value === null ? name : `${name}: ${shortly(value)}`;
  }
}

for (const table of document.querySelectorAll("table.sortable"))
  if (table.tBodies[0].rows.length > 1) makeSortable(table);

const chooser = document.querySelector("#colouring select");
if (chooser?.options.length) {
  chooser.closest("p").hidden = false;
  chooser.addEventListener("change", () => colourPlates(Number(chooser.value)));
  // After going back, a browser restores the choice only once the page is shown.
  addEventListener("pageshow", () => colourPlates(Number(chooser.value)));
}
