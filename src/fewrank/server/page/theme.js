// The choice of a theme. Typing only narrows the known ones, and a new one takes a step of its own.

import { button, dialog, fill, form, make, quiet } from "./dom.js";
import { session } from "./session.js";
import { titleOf } from "./words.js";

const folded = (text) =>
  text
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .replace(/[\s_]+/g, " ")
    .trim();

export function chooseTheme(result, current, chosen) {
  const field = make("input", { type: "search", maxlength: 200, autocomplete: "off" });
  const list = make("select", { size: 8, "aria-label": "Known themes" });
  const confirm = make("button", { class: "main" });
  const body = make("div", { class: "body" });
  const finish = (theme) => {
    box.close();
    chosen(theme);
  };
  const showChoice = () => {
    confirm.disabled = !list.value;
    confirm.textContent = list.value ? `Save as ${list.value}` : "No known theme matches";
  };
  const narrow = () => {
    const typed = folded(field.value);
    const found = session.themes.filter((theme) => folded(theme).includes(typed));
    fill(
      list,
      found.map((theme) => make("option", { value: theme }, theme)),
    );
    list.value = typed ? (found.find((theme) => folded(theme) === typed) ?? found[0]) : current;
    showChoice();
  };
  const makeNew = () => {
    const name = make("input", {
      required: true,
      maxlength: 200,
      value: field.value,
      pattern: ".*\\S.*",
    });
    const create = () => {
      const known = session.themes.find((theme) => folded(theme) === folded(name.value));
      if (!known) session.themes.push(name.value.trim());
      finish(known ?? name.value.trim());
    };
    fill(
      body,
      form(
        create,
        {},
        make("label", { class: "stacked" }, "Name of the new theme", name),
        quiet(
          "The next run will learn it as a theme of its own, for the whole team. It needs three documents or more.",
        ),
        make("button", { class: "main" }, "Create the theme and save"),
      ),
    );
    name.focus();
  };
  field.oninput = narrow;
  list.onchange = showChoice;
  field.onkeydown = (event) => {
    // In a search field, Escape would only empty it.
    if (event.key === "Escape") box.close();
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    list.selectedIndex = Math.min(list.length - 1, Math.max(0, list.selectedIndex + step));
    showChoice();
  };
  const box = dialog(
    `Theme of “${titleOf(result)}”`,
    {},
    fill(
      body,
      form(
        () => list.value && finish(list.value),
        {},
        make("label", { class: "stacked" }, "Find a theme", field),
        list,
        make(
          "div",
          { class: "row" },
          confirm,
          button("Make a new theme…", makeNew, { class: "plain" }),
        ),
      ),
    ),
  );
  narrow();
  field.focus();
}
