// The buttons that settle a disagreement, which appear once the judge has graded the result too.

import { following, give, saveState } from "../controls.js";
import { button, fill, make, quiet } from "../dom.js";
import { markOf } from "../saving.js";
import { session } from "../session.js";
import { gradeName } from "../words.js";

export function settling(result) {
  const buttons = session.scale.map(({ grade }) =>
    button(gradeName(grade), () => give("settle", result, grade)),
  );
  const reopen = button("Reopen", () => give("settle", result, "cleared"), { class: "plain" });
  const state = make("span");
  const row = make(
    "div",
    { class: "row grades", role: "group", "aria-label": "Settle at" },
    make("b", {}, "Settle at"),
    buttons,
    reopen,
    state,
  );
  const blind = quiet("Give your own grade to see the others' and to settle it.");
  return following(make("div", { class: "settling" }, blind, row), () => {
    const { others, combined, settled_by } = markOf(result);
    const settled = settled_by != null;
    row.hidden = !others;
    blind.hidden = Boolean(others);
    reopen.hidden = !settled;
    buttons.forEach((each, at) =>
      each.setAttribute("aria-pressed", settled && session.scale[at].grade === combined),
    );
    fill(state, saveState("settle", result));
  });
}
