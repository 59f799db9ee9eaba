// A result's grade buttons and theme, with the state of each save.

import { button, fill, make } from "./dom.js";
import {
  check,
  isDoubtful,
  markOf,
  retry,
  save,
  themeOf,
  unsavedChange,
  wasSaved,
} from "./saving.js";
import { session } from "./session.js";
import { askForName } from "./sign-in.js";
import { chooseTheme } from "./theme.js";
import { gradeName, judgeName } from "./words.js";

export function gradeOf(result) {
  const value = unsavedChange("grade", result)?.value ?? markOf(result).grade;
  return value === "cleared" ? null : (value ?? null);
}

export function give(kind, result, value) {
  if (!session.judge) return askForName().then((named) => named && give(kind, result, value));
  save(kind, result, value);
  dispatchEvent(new CustomEvent("answered", { detail: { kind, result, value } }));
}

export const changeTheme = (result) =>
  chooseTheme(result, themeOf(result), (theme) => give("theme", result, theme));

export function saveState(kind, result) {
  const change = unsavedChange(kind, result);
  if (change?.error)
    return make(
      "span",
      { class: "state failed", title: change.error },
      "Not saved ",
      button("Retry", retry),
    );
  if (change) return make("span", { class: "state" }, "Saving…");
  if (isDoubtful(kind, result))
    return make("span", { class: "state failed" }, "Not confirmed ", button("Check", check));
  return wasSaved(kind, result) && make("span", { class: "state saved" }, "Saved");
}

// The second click of a double one would land on whichever result has moved under the pointer.
export const once = (work) => (event) => event.detail < 2 && work();

// An element that is drawn again whenever a grade changes.
export function following(element, draw) {
  element.classList.add("following");
  element.draw = draw;
  draw();
  return element;
}

export function gradeControls(result, ...more) {
  const answers = [...session.scale, { grade: "unsure", guidance: "Leave it to a colleague." }];
  const buttons = answers.map(({ grade, guidance }) =>
    button(
      gradeName(grade),
      once(() => give("grade", result, grade)),
      { title: guidance, class: grade === "unsure" && "soft" },
    ),
  );
  const clear = button("Clear", () => give("grade", result, "cleared"), {
    class: "plain",
    "aria-label": "Clear my grade",
  });
  const state = make("span");
  const row = make(
    "div",
    { class: "row grades", role: "group", "aria-label": "Your grade" },
    buttons,
    more,
    clear,
    state,
  );
  return following(row, () => {
    buttons.forEach((each, at) =>
      each.setAttribute("aria-pressed", answers[at].grade === gradeOf(result)),
    );
    clear.hidden = gradeOf(result) === null;
    row.classList.toggle("unsaved", Boolean(unsavedChange("grade", result)));
    fill(state, saveState("grade", result));
  });
}

// The server sends these only once the judge has given a grade of their own.
export function othersGrades(result) {
  const line = make("p", { class: "quiet others" });
  return following(line, () => {
    const { others = [], combined, settled_by } = markOf(result);
    const settled = settled_by != null;
    line.hidden = !others.length && !settled;
    fill(
      line,
      others.map(({ judge, grade }) =>
        make("span", { class: "chip" }, `${judgeName(judge)}: ${gradeName(grade)}`),
      ),
      !line.hidden &&
        (settled
          ? `Settled at ${gradeName(combined)} by ${judgeName(settled_by)}.`
          : `With yours, it counts as ${gradeName(combined)}.`),
    );
  });
}

export function themeControl(result) {
  const name = make("span", { dir: "auto" });
  const state = make("span");
  const shown =
    session.may_grade && session.themes.length
      ? button(["Theme: ", name], () => changeTheme(result), {
          class: "plain",
          "aria-haspopup": "dialog",
        })
      : result.theme && make("span", {}, "Theme: ", name);
  return following(make("span", { class: "theme" }, shown, state), () => {
    name.textContent = unsavedChange("theme", result)?.value ?? themeOf(result) ?? "none";
    fill(state, saveState("theme", result));
  });
}
