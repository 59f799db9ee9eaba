// A judge's own grades and themes, newest first, any of which they can change.

import { card } from "../card.js";
import { button, fill, make, quiet } from "../dom.js";
import { session } from "../session.js";
import { askForName } from "../sign-in.js";
import { when } from "../words.js";
import { paged } from "./paged.js";
import { settling } from "./settling.js";

export function recent(element, address, signal) {
  const own = (result) =>
    card(result, {
      above: [
        result.query ? ["For ", make("b", { dir: "auto" }, result.query)] : "Its theme",
        ` · ${when(result.at)}`,
      ],
      below: result.settles && settling(result),
    });
  const show = ({ results }, first) =>
    first && !results.length ? quiet("You have not graded anything yet.") : results.map(own);
  const begin = () =>
    fill(
      element,
      make("h1", {}, "My grades"),
      make("h2", { class: "unseen" }, "Newest first"),
      session.judge ? paged("recent", show) : button("Give your name", askForName),
    );
  addEventListener("judge-named", begin, { signal });
  begin();
}
