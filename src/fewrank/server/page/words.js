// How counts, dates, grades and judges are written.

import { session } from "./session.js";

export const count = (number, one, many = `${one}s`) =>
  `${number.toLocaleString("en")} ${number === 1 ? one : many}`;
export const percent = (share) => (share == null ? "" : `${Math.round(100 * share)}%`);
export const when = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
export const judgeName = (name) => name || "Unnamed judge";
export const titleOf = (result) => result.metadata.title ?? result.id;
export const shortened = (text, length = 60) =>
  text.length > length ? `${text.slice(0, length)}…` : text;

export function gradeName(grade) {
  if (grade === "unsure") return "Cannot tell";
  if (grade === "cleared") return "No grade";
  const level = session.scale.find((each) => each.grade === grade);
  return level ? `${grade} ${level.name}` : String(grade);
}

export function describe({ kind, value, title, query }) {
  const result = `“${shortened(title)}”`;
  if (kind === "theme") return `the theme ${value} for ${result}`;
  const settled = value === "cleared" ? "the reopening of" : `settling at ${gradeName(value)} for`;
  const what = kind === "settle" ? settled : `${gradeName(value)} for`;
  return `${what} ${result}, on the query “${shortened(query)}”`;
}
