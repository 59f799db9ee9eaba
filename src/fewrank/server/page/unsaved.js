// The banner that lists every failed save, in every view, until it is retried or discarded.

import { $, button, fill, make } from "./dom.js";
import { retry, undo, unsavedChanges } from "./saving.js";
import { count, describe } from "./words.js";

export function showUnsaved() {
  const failed = unsavedChanges().filter((change) => change.error);
  const open = $("unsaved").querySelector("details")?.open;
  $("unsaved").hidden = !failed.length;
  fill(
    $("unsaved"),
    failed.length > 0 && [
      make(
        "details",
        { open },
        make(
          "summary",
          {},
          make("b", {}, `${count(failed.length, "change is", "changes are")} not saved. `),
          failed[0].error,
        ),
        make(
          "ul",
          {},
          failed.map((change) =>
            make(
              "li",
              {},
              `${describe(change)} `,
              button("Discard", () => undo(change), { class: "plain" }),
            ),
          ),
        ),
      ),
      button("Retry all", retry),
    ],
  );
}
