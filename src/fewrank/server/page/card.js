// One result, as every view shows it.

import { gradeControls, othersGrades, themeControl } from "./controls.js";
import { factsOf, openDocument } from "./document.js";
import { button, make, quiet } from "./dom.js";
import { passage } from "./passage.js";
import { remember } from "./saving.js";
import { session } from "./session.js";
import { shortened, titleOf } from "./words.js";

const NAMED_COPIES = 5;

// `href` is the address of the opened document, in a view that has one for it.
// `whole` shows even a long passage in full.
export function card(result, { rank, href, above, badge, buttons = [], links, below, whole } = {}) {
  remember(result);
  const title = titleOf(result);
  const copies = result.copies ?? [];
  const opener = href
    ? make("a", { href }, title)
    : button(title, () => openDocument(result.id, result), { class: "plain" });
  const article = make(
    "article",
    { tabindex: -1, "aria-label": title, class: result.weak && rank && "weak" },
    above && quiet(above),
    make(
      "div",
      { class: "row top" },
      make("h3", { dir: "auto" }, rank && make("span", { class: "rank" }, `${rank}. `), opener),
      badge,
    ),
    quiet(
      [factsOf(result), result.page && `page ${result.page}`, result.weak && rank && "a weak match"]
        .filter(Boolean)
        .join(" · "),
    ),
    passage(result.pieces, whole),
    copies.length > 0 &&
      quiet(
        `The same text is in ${copies
          .slice(0, NAMED_COPIES)
          .map((id) => shortened(id))
          .join(", ")}`,
        copies.length > NAMED_COPIES ? ` and ${copies.length - NAMED_COPIES} more.` : ".",
      ),
    make(
      "div",
      { class: "row actions" },
      session.may_grade && result.query
        ? gradeControls(result, buttons)
        : buttons.length > 0 && make("div", { class: "row grades" }, buttons),
      make("div", { class: "row links" }, themeControl(result), links),
    ),
    session.may_grade && result.query && othersGrades(result),
    below,
  );
  return Object.assign(article, { result, open: () => opener.click() });
}
