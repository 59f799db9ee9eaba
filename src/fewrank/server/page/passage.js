// A result's passage. Of a long one it first shows the part with the most words of the query.

import { button, fill, make, marked } from "./dom.js";

const EXCERPT = 380, LEAD = 90, LONGEST_WHOLE = 600, LONGEST_WORD = 30;

export function passage(pieces, whole) {
  // A blank line parts paragraphs, while a single break is only where a line happened to end.
  const flowing = pieces.map(([text, found]) => [text.replace(/\s+/g, (space) => (/\n\s*\n/.test(space) ? "\n\n" : " ")), found]);
  const text = flowing.map(([each]) => each).join(""), element = make("p", { class: "passage", dir: "auto" });
  const showAll = () => fill(element, marked(flowing));
  if (whole || text.length <= LONGEST_WHOLE) return showAll();
  let end = 0;
  const placed = flowing.map(([each, found]) => ({ text: each, found, at: (end += each.length) - each.length }));
  const words = placed.filter((each) => each.found);
  const wordsFrom = (from) => new Set(words.filter(({ at }) => at >= from && at < from + EXCERPT).map((each) => each.text.toLowerCase())).size;
  const best = words.map(({ at }) => Math.max(0, at - LEAD)).reduce((a, b) => (wordsFrom(b) > wordsFrom(a) ? b : a), 0);
  const wordEnd = (at) => at + Math.max(0, text.slice(at, at + LONGEST_WORD).search(/\s/));
  const from = best && wordEnd(best), to = wordEnd(from + EXCERPT);
  const shown = placed.map(({ text: each, found, at }) => [each.slice(Math.max(0, from - at), Math.max(0, to - at)).replaceAll("\n", " "), found]);
  const more = () => showAll().closest("article").focus({ preventScroll: true });
  return fill(element, from > 0 && "…", marked(shown.filter(([each]) => each)), to < text.length ? "… " : " ", button("Show the whole passage", more, { class: "plain" }));
}
