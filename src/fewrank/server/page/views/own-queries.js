// Lets a team paste in its own queries, or start from suggested ones.

import { get, post } from "../api.js";
import { button, dialog, fill, form, make, quiet, say } from "../dom.js";
import { count } from "../words.js";

export function starters(added) {
  const field = make("textarea", { rows: 6, required: true, dir: "auto" });
  const fault = make("p", { class: "failed", role: "alert" });
  const offered = make("div");
  const submit = async () => {
    try {
      const queries = field.value.split("\n").filter((line) => line.trim());
      const answer = await post("queries", { queries });
      const known = queries.length - answer.added;
      say(
        `${count(answer.added, "query was", "queries were")} added.${known ? ` The list already had the other ${known}.` : ""}`,
      );
      added();
    } catch (error) {
      fault.textContent = `Nothing was added. ${error.message}`;
    }
  };
  const offer = (text) =>
    button(
      text,
      ({ target }) => {
        field.value = `${field.value.trim()}\n${text}`.trim();
        target.disabled = true;
      },
      { class: "chip" },
    );
  get("starters").then(
    (texts) =>
      fill(
        offered,
        texts.length > 0 && [
          quiet(
            "Or start from these, which come from your documents. Reword them as a colleague would ask.",
          ),
          make(
            "div",
            { class: "row", role: "group", "aria-label": "Suggested queries" },
            texts.map(offer),
          ),
        ],
      ),
    (error) => fill(offered, quiet(error.message)),
  );
  return form(
    submit,
    {},
    make(
      "label",
      { class: "stacked" },
      "Paste the questions that your team really asks, one on each line",
      field,
    ),
    offered,
    fault,
    make("button", { class: "main" }, "Add these queries"),
  );
}

export function addQueries(added) {
  const box = dialog(
    "Add your own queries",
    {},
    make(
      "div",
      { class: "body" },
      starters(() => {
        box.close();
        added();
      }),
    ),
  );
  box.querySelector("textarea").focus();
}
