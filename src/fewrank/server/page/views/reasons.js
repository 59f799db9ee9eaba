// Why a result ranks where it does.

import { get } from "../api.js";
import { button, failure, fill, make, quiet } from "../dom.js";
import { markOf } from "../saving.js";
import { gradeName } from "../words.js";

const PARTS = {
  retrieval: "Its words and meaning together",
  meaning: "Closeness in meaning",
  keywords: "The query's own words",
  feedback: "Likeness to the other top results",
  theme: "Sharing the top results' theme",
  "past judgments": "Grades for similar queries",
  "exact match": "An exact match of a rare word",
  reranker: "A close reading of the passage",
  "beyond the shortlist": "Being outside the closest matches",
};

// For one page of results: a function that gives a result its button and its panel.
export function reasons(asked) {
  return (result) => {
    const panel = make("div", { class: "reasons", hidden: true });
    const toggle = button(
      "Why here?",
      async () => {
        panel.hidden = !panel.hidden;
        toggle.ariaExpanded = !panel.hidden;
        if (panel.hidden) return;
        fill(panel, quiet("Loading…"));
        fill(
          panel,
          await get("reasons", asked).then((all) => explained(all[result.id], result), failure),
        );
      },
      { class: "plain", "aria-expanded": "false" },
    );
    return [toggle, panel];
  };
}

function explained(found, result) {
  if (!found) return quiet("The search has changed since this page was shown. Search again.");
  const parts = Object.entries(found.parts).sort((a, b) => b[1] - a[1]);
  const largest = Math.max(...parts.map(([, value]) => Math.abs(value)));
  const bar = (value) => {
    const element = make("span", { class: value < 0 ? "bar down" : "bar" });
    element.style.width = `${(100 * Math.abs(value)) / largest}%`;
    return element;
  };
  return [
    found.graded &&
      make(
        "p",
        {},
        found.grade !== null
          ? `The team's grade of ${gradeName(found.grade)} for this query decides its place. The rest only orders equal grades.`
          : `The team's grade for this query decides its place.${result.mark && markOf(result).grade === null ? " Give yours to see it." : ""}`,
      ),
    make(
      "dl",
      {},
      parts.map(([name, value]) => [
        make("dt", {}, PARTS[name] ?? name),
        make(
          "dd",
          {},
          make("span", {}, `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`),
          make("span", {}, bar(value)),
        ),
      ]),
    ),
    found.past_queries.length > 0 &&
      quiet(
        `It was judged relevant to ${found.past_queries.map((text) => `“${text}”`).join(", ")}.`,
      ),
  ];
}
