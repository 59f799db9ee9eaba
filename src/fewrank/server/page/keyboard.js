// Grading by keyboard, which is on only after its button or Alt+G. Anything that looks like typing
// ends it, so that a query typed in the wrong place never becomes grades.

import { changeTheme, give } from "./controls.js";
import { $, fill, make, say } from "./dom.js";
import { themeOf, undo } from "./saving.js";
import { session } from "./session.js";
import { askForName } from "./sign-in.js";

let grading = false;
let current = null;
let turn = Promise.resolve();

const cards = () => [...$("view").querySelectorAll("article")];
// The keys go on working while the current result's document is open.
const showsCurrent = (box) => box.result && box.result.id === current?.result.id;
const keyOf = ({ grade }, at) => String(session.scale.at(-1).grade > 9 ? at : grade);

// Makes this the result that a key would grade.
export function pointAt(article) {
  current?.classList.remove("current");
  current = article ?? null;
  if (!grading || !current) return;
  current.classList.add("current");
  current.focus({ preventScroll: true });
  current.scrollIntoView({ block: "nearest" });
  showKeys();
}

export function setGrading(on) {
  grading = on;
  document.body.classList.toggle("grading", on);
  $("keyboard").setAttribute("aria-pressed", on);
  $("keys").hidden = !on;
  if (on) showKeys();
  pointAt(current?.isConnected ? current : on ? cards()[0] : null);
}

export async function toggleGrading() {
  if (!grading && !session.judge && !(await askForName())) return;
  if (!grading && !cards().length) return say("There is no result to grade here.");
  setGrading(!grading);
  say(grading ? "Grading by keyboard. Escape stops it." : "");
}

// By key: its name, and what it does to the current result.
function actions() {
  const { result, open, skip, skipQuery } = current?.isConnected ? current : {};
  const move = (by) => pointAt(cards()[cards().indexOf(current) + by] ?? current);
  const answer = (grade) => () => {
    const graded = current;
    give("grade", result, grade);
    if (current === graded && grade !== "cleared") move(1);
  };
  const grades = session.scale.map((level, at) => [
    keyOf(level, at),
    [level.name, answer(level.grade)],
  ]);
  return new Map(
    [
      ...(result?.query
        ? [...grades, ["?", ["Cannot tell", answer("unsure")]], ["x", ["Clear", answer("cleared")]]]
        : []),
      result &&
        !result.query &&
        themeOf(result) && [
          "y",
          ["The theme is right", () => give("theme", result, themeOf(result))],
        ],
      skip && ["s", ["Skip", skip]],
      skipQuery && ["n", ["Next query", skipQuery]],
      result && ["o", ["Open", open]],
      result && session.themes.length && ["t", ["Theme", () => changeTheme(result)]],
      ["u", ["Undo", () => undo()]],
      ["ArrowDown", ["", () => move(1)]],
      ["j", ["", () => move(1)]],
      ["ArrowUp", ["", () => move(-1)]],
      ["k", ["", () => move(-1)]],
    ].filter(Boolean),
  );
}

function showKeys() {
  const named = [...actions()].filter(([, [name]]) => name).map(([key, [name]]) => [key, name]);
  fill(
    $("keys"),
    [...named, ["↓ ↑", "Move"], ["Esc", "Stop"]].map(([key, name]) =>
      make("span", {}, make("kbd", {}, key), ` ${name}`),
    ),
  );
}

function press(key) {
  const box = document.querySelector("dialog[open]");
  const [, act] = actions().get(key) ?? [];
  if (!grading || (box && !showsCurrent(box))) return;
  if (box && act) box.close();
  if (box && key === "o") return;
  if (act) return act();
  // Between two queries there is no result, and a key that came too soon is no sign of typing.
  if (/^\d$/.test(key) || (!current?.isConnected && "?xysnot".includes(key)))
    return say(`“${key}” does nothing here.`, true);
  setGrading(false);
  say(
    key === "Escape"
      ? ""
      : `Grading by keyboard has stopped, since “${key}” is not one of its keys.`,
  );
}

function onKey(event) {
  const { key, target } = event;
  const printable = key?.length === 1 && key !== " ";
  const box = document.querySelector("dialog[open]");
  if (box && !(grading && printable && showsCurrent(box))) return;
  if (event.metaKey || (event.ctrlKey && !event.altKey)) return;
  if (event.altKey && !event.ctrlKey) {
    if (event.code !== "KeyG" || !session.may_grade) return;
    event.preventDefault();
    toggleGrading();
  } else if (target.matches("input:not([type=checkbox]), textarea, select")) {
    return;
  } else if (key === "/" && !box) {
    event.preventDefault();
    if ($("query")) $("query").select();
    else document.querySelector("nav a").click();
  } else if (grading && (printable || ["Escape", "ArrowDown", "ArrowUp"].includes(key))) {
    event.preventDefault();
    // A key that is held down only moves. One that follows an undo waits for its result to return.
    if (!event.repeat || key.startsWith("Arrow"))
      turn = turn.then(() => press(key)).catch((error) => say(error.message, true));
  } else if (printable) {
    // The space in what is being typed would otherwise press the button that was last clicked.
    target.blur();
    $("query")?.select();
  }
}

addEventListener("keydown", onKey);
addEventListener("focusin", ({ target }) => {
  const article = target.closest("article");
  if (target.matches("main :is(input, textarea, select)")) setGrading(false);
  else if (article && article !== current) {
    current?.classList.remove("current");
    current = article;
    current.classList.toggle("current", grading);
  }
});
