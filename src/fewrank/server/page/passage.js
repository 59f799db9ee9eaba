// A result's passage. Of a long one it first shows the part with the most words of the query.

import { button, fill, make, marked } from "./dom.js";

const EXCERPT = 380;
const LEAD = 90;
const LONGEST_WHOLE = 600;
const LONGEST_WORD = 30;
// After a long line that ends no sentence, a break is only where the line happened to end.
const WRAPPED = /(?<=[^\n]{50}[^\n.:;!?])\n(?!\s*\n)/g;

export function passage(pieces, whole) {
  const text = pieces
    .map(([each]) => each)
    .join("")
    .replace(WRAPPED, " ");
  const element = make("p", { class: "passage", dir: "auto" });
  let end = 0;
  const placed = pieces.map(([{ length }, found]) => ({
    at: end,
    found,
    text: text.slice(end, (end += length)),
  }));
  const showAll = () =>
    fill(
      element,
      marked(placed.map((each) => [each.text.replace(/\n\s*\n/g, "\n\n"), each.found])),
    );
  if (whole || text.length <= LONGEST_WHOLE) return showAll();
  const words = placed.filter((each) => each.found);
  const wordsFrom = (from) =>
    new Set(
      words
        .filter(({ at }) => at >= from && at < from + EXCERPT)
        .map((each) => each.text.toLowerCase()),
    ).size;
  const best = words
    .map(({ at }) => Math.max(0, at - LEAD))
    .reduce((a, b) => (wordsFrom(b) > wordsFrom(a) ? b : a), 0);
  const wordEnd = (at) => at + Math.max(0, text.slice(at, at + LONGEST_WORD).search(/\s/));
  const from = best && wordEnd(best);
  const to = wordEnd(from + EXCERPT);
  const shown = placed.map(({ text: each, found, at }) => [
    each.slice(Math.max(0, from - at), Math.max(0, to - at)).replaceAll("\n", " "),
    found,
  ]);
  const more = () => showAll().closest("article").focus({ preventScroll: true });
  return fill(
    element,
    from > 0 && "…",
    marked(shown.filter(([each]) => each)),
    to < text.length ? "… " : " ",
    button("Show the whole passage", more, { class: "plain" }),
  );
}
