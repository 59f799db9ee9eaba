// Beside the queue: today's progress, the scale, the last answers, and what grading has gained.

import { get } from "../api.js";
import { following, gradeOf, saveState } from "../controls.js";
import { button, fill, make, quiet } from "../dom.js";
import { progress, themeOf } from "../saving.js";
import { session } from "../session.js";
import { count, gradeName, titleOf, when } from "../words.js";
import { gain } from "./gain.js";

const LAST_ANSWERS = 4;
const PAUSE_MILLISECONDS = 500;

export function sidebar({ themes, signal, onAdd }) {
  const other = themes
    ? make("a", { href: "#queue" }, "Grade results")
    : session.themes.length > 0 && make("a", { href: "#queue?themes" }, "Check themes");
  return make(
    "aside",
    { "aria-label": "Progress and guidance" },
    today(),
    make(
      "div",
      { class: "row links" },
      button("Add your own queries", onAdd, { class: "plain" }),
      other,
    ),
    !themes &&
      make(
        "section",
        {},
        make("h2", {}, "The scale"),
        make(
          "dl",
          { class: "scale" },
          session.scale.map(({ grade, guidance }) => [
            make("dt", {}, gradeName(grade)),
            make("dd", {}, guidance),
          ]),
        ),
      ),
    lastAnswers(signal),
    gained(),
  );
}

function today() {
  const line = make("h2");
  const bar = make("progress", { max: session.daily_goal, "aria-label": "Grades today" });
  return following(make("section", { class: "today" }, line, bar), () => {
    line.textContent = `${progress.today} of ${session.daily_goal} today${progress.today >= session.daily_goal ? ". Goal reached" : ""}`;
    bar.value = progress.today;
  });
}

function lastAnswers(signal) {
  const list = make("ul", { class: "answers" });
  const section = make("section", {}, make("h2", {}, "Just answered"), list);
  let answers = [];
  const draw = () => {
    section.hidden = !answers.length;
    fill(
      list,
      answers.map(({ kind, result }) =>
        make(
          "li",
          {},
          make("span", { dir: "auto" }, titleOf(result)),
          make(
            "span",
            { class: "quiet" },
            kind === "theme" ? themeOf(result) : gradeName(gradeOf(result) ?? "cleared"),
            " ",
            saveState(kind, result),
          ),
        ),
      ),
    );
  };
  const without = (kind, { id, key }) =>
    answers.filter(
      (each) =>
        each.kind !== kind ||
        each.result.id !== id ||
        (kind !== "theme" && each.result.key !== key),
    );
  addEventListener(
    "answered",
    ({ detail }) =>
      draw((answers = [detail, ...without(detail.kind, detail.result)].slice(0, LAST_ANSWERS))),
    { signal },
  );
  addEventListener("undone", ({ detail }) => draw((answers = without(detail.kind, detail))), {
    signal,
  });
  return following(section, draw);
}

function gained() {
  const section = make("section");
  const show = ([team, { live, releases }]) => {
    const release = releases.find((each) => each.id === live);
    const grades = team.judges.reduce((sum, each) => sum + each.grades, 0);
    fill(
      section,
      make("h2", {}, "What grading has gained"),
      quiet(
        grades
          ? `The team has given ${count(grades, "grade")} on ${count(team.queries, "query", "queries")}.`
          : "Nothing has been graded yet.",
      ),
      quiet(`The live search dates from ${when(release.promoted_at)}. ${gain(release)}`),
      quiet(
        "A new grade reorders its own query at the next refresh, and teaches the search at the next run.",
      ),
    );
  };
  let counted = null;
  let timer;
  return following(section, () => {
    if (counted === progress.today) return;
    counted = progress.today;
    clearTimeout(timer);
    // Asked in a pause, so that it delays no save. A failure leaves the last figures.
    timer = setTimeout(
      () => Promise.all([get("judges"), get("releases")]).then(show, () => (counted = null)),
      PAUSE_MILLISECONDS,
    );
  });
}
