// How far the judges agree, and the results on which they do not.

import { get } from "../api.js";
import { card } from "../card.js";
import { failure, fill, make, quiet, table } from "../dom.js";
import { idle } from "../saving.js";
import { count, judgeName, percent } from "../words.js";
import { paged } from "./paged.js";
import { settling } from "./settling.js";

const NOTABLE_LEAN = 0.2;
const FEWEST_SHARED = 10;

export function team(element, address, signal) {
  const disputed = (result) =>
    card(result, {
      above: ["For ", make("b", { dir: "auto" }, result.query)],
      below: settling(result),
    });
  const show = (answer, first) => [
    first &&
      quiet(
        answer.count
          ? `Judges differ on ${count(answer.count, "result")}. Until one is settled, the median of its grades counts.`
          : "There are none to settle.",
      ),
    answer.results.map(disputed),
  ];
  const begin = () => {
    const judges = make("div", {}, quiet("Loading…"));
    idle()
      .then(() => get("judges"))
      .then(agreement, (error) => failure(error, begin))
      .then((shown) => fill(judges, shown));
    fill(
      element,
      make("h1", {}, "Agreement"),
      judges,
      make("h2", {}, "Disagreements"),
      paged("disagreements", show),
    );
  };
  addEventListener("judge-named", begin, { signal });
  begin();
}

function agreement({ judges }) {
  if (!judges.length) return quiet("Nothing has been graded yet.");
  const leaning = ({ lean, shared }) => {
    if (shared < FEWEST_SHARED) return "Too few to tell";
    return Math.abs(lean) < NOTABLE_LEAN
      ? "Like the others"
      : `${Math.abs(lean).toFixed(1)} ${lean > 0 ? "higher" : "lower"}`;
  };
  return [
    table(
      [
        "Judge",
        "Grades",
        "Also graded by another",
        "Same grade",
        "Agree on relevance",
        "Kappa",
        "Tends to grade",
      ],
      judges.map((each) => [
        judgeName(each.judge),
        each.grades.toLocaleString("en"),
        each.shared.toLocaleString("en"),
        percent(each.same_grade),
        percent(each.same_side),
        each.kappa?.toFixed(2),
        leaning(each),
      ]),
    ),
    quiet(
      "Each grade is compared with every other judge's for the same result. Kappa is 1 for full agreement, and 0 for no more than chance.",
    ),
  ];
}
