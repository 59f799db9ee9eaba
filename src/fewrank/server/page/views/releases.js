// The releases, newest first. The view asks again every few seconds, and so follows a switch.

import { get } from "../api.js";
import { button, dialog, failure, fill, make, quiet } from "../dom.js";
import { session } from "../session.js";
import { percent, when } from "../words.js";
import { gain } from "./gain.js";

const SECONDS_BETWEEN = 3;
const FIGURES = {
  success_at_5: "of test queries have an answer in the top five",
  precision_at_5: "of the top five are known to be relevant",
  theme_accuracy: "of test texts get the right theme",
};

export function releases(element, address, signal) {
  const list = make("div", { "aria-live": "polite" });
  const fault = make("div");
  let shown = "";
  let timer;
  const follow = async () => {
    try {
      const state = await get("releases");
      fill(fault);
      if (shown !== JSON.stringify(state)) {
        shown = JSON.stringify(state);
        fill(
          list,
          state.releases.reverse().map((each) => release(each, state.live)),
        );
      }
    } catch (error) {
      if (!fault.firstChild) fill(fault, failure(error));
    }
    if (!signal.aborted) timer = setTimeout(follow, 1000 * SECONDS_BETWEEN);
  };
  signal.addEventListener("abort", () => clearTimeout(timer));
  fill(
    element,
    make("h1", {}, "Releases"),
    quiet("Each release was measured when it was made, on the test queries of that day."),
    fault,
    list,
  );
  follow();
}

function release(each, live) {
  const name = `Release ${each.number}`;
  const figures = Object.entries(FIGURES).filter(([key]) => key in each.metrics);
  const standing =
    each.id === live
      ? ["up", "Live"]
      : each.rolled_back
        ? ["down", "Rolled back"]
        : ["", "Replaced"];
  return make(
    "section",
    { class: "panel", "aria-label": name },
    make(
      "div",
      { class: "row" },
      make("h2", {}, `${name}, ${when(each.promoted_at)}`),
      make("span", { class: `chip ${standing[0]}` }, standing[1]),
    ),
    make("p", {}, gain(each)),
    make(
      "ul",
      { class: "figures" },
      figures.map(([key, text]) =>
        make("li", {}, make("b", {}, percent(each.metrics[key])), ` ${text}`),
      ),
    ),
    make(
      "div",
      { class: "row top" },
      quiet("Its id in commands is ", make("code", {}, each.id)),
      session.may_grade && button("Full report", () => report(each.id, name)),
    ),
  );
}

async function report(id, name) {
  const body = make("div", { class: "report" });
  dialog(`Report of ${name.toLowerCase()}`, { class: "wide" }, body);
  fill(
    body,
    await get(`releases/${id}/report`).then(
      (srcdoc) => make("iframe", { title: "The release's report", sandbox: true, srcdoc }),
      failure,
    ),
  );
}
