// A list that the server gives a page at a time.

import { get } from "../api.js";
import { button, failure, fill, make, quiet } from "../dom.js";
import { idle } from "../saving.js";

// `show` gives the elements for one answer, and is told whether that is the first.
export function paged(path, show) {
  const list = make("div");
  const end = make("div");
  const load = async (offset) => {
    fill(end, quiet("Loading…"));
    try {
      await idle();
      const answer = await get(path, { offset });
      fill(list, [...list.children], show(answer, !offset));
      fill(end, answer.next && button("Show more", () => load(answer.next)));
    } catch (error) {
      fill(
        end,
        failure(error, () => load(offset)),
      );
    }
  };
  load(0);
  return [list, end];
}
