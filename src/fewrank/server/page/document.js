// A whole document, opened at the passage that was found.

import { get } from "./api.js";
import { gradeControls } from "./controls.js";
import { button, dialog, failure, fill, make, marked, quiet } from "./dom.js";
import { session } from "./session.js";
import { shortened, titleOf } from "./words.js";

// A browser takes many seconds to lay out millions of characters.
const NEARBY_CHARACTERS = 100_000;

export function factsOf({ id, metadata }, length = 80) {
  const { title, ...others } = metadata;
  return [
    title && id,
    ...Object.entries(others).map(([name, value]) => `${name}: ${shortened(value, length)}`),
  ]
    .filter(Boolean)
    .join(" · ");
}

// `result` is missing where an address names a document that its search no longer finds.
export function openDocument(id, result) {
  const body = make(
    "div",
    { class: "body", tabindex: 0, role: "region", "aria-label": "Text" },
    quiet("Loading…"),
  );
  const box = dialog(
    result ? titleOf(result) : id,
    { class: "document" },
    body,
    session.may_grade &&
      result?.query &&
      make(
        "div",
        { class: "foot" },
        quiet(`For “${shortened(result.query, 200)}”`),
        gradeControls(result),
      ),
  );
  const load = () =>
    get(`documents/${encodeURIComponent(id)}`).then(
      (whole) => show(body, whole, result, NEARBY_CHARACTERS),
      (error) => fill(body, failure(error, load)),
    );
  body.focus();
  load();
  return Object.assign(box, { result });
}

function show(body, whole, result, reach) {
  // A form feed ends each page, the last one too.
  const text = whole.text.replace(/\f$/, "");
  const found = result ? text.indexOf(result.text) : -1;
  const start = Math.max(0, found);
  const end = found < 0 ? 0 : found + result.text.length;
  const from = Math.max(0, start - reach);
  const to = end + reach;
  const passage = found >= 0 && make("span", { class: "found" }, marked(result.pieces));
  const rest = () =>
    quiet(button("Show the rest of this long document", () => show(body, whole, result, Infinity)));
  const pageAt = (at) => text.slice(0, at).split("\f").length;
  const pages = (first, last) => {
    const number = pageAt(first);
    const [opening, ...later] = text.slice(first, last).split("\f");
    return [
      opening,
      later.map((page, at) => [make("span", { class: "page" }, `Page ${number + at + 1}`), page]),
    ];
  };
  fill(
    body,
    quiet(factsOf(whole, 1000)),
    from > 0 && rest(),
    make(
      "div",
      { class: "passage whole", dir: "auto" },
      pages(from, start),
      passage,
      pages(end, to),
    ),
    to < text.length && rest(),
  );
  if (passage) passage.scrollIntoView({ block: "start" });
}
