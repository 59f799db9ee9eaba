// One page of a search's results, with what stands above and below them.

import { card } from "../card.js";
import { make, quiet } from "../dom.js";
import { session } from "../session.js";
import { link } from "./address.js";
import { chosenFilters } from "./filters.js";
import { reasons } from "./reasons.js";

export const PAGE = 10;
export const LAST_PAGE = 100;

// `other` is the answer to compare `live` with, if any. `paged` is the request that gave them.
export function resultsPage({ live, other, address, page, paged }) {
  return [
    toolbar(address, live.other),
    chosenFilters(address),
    notices(live.results, address, page),
    other ? comparison(live, other, address, page) : cards(live, address, page, paged),
    pager(address, page, live.results.length),
  ];
}

function toolbar(address, other) {
  const go = (changes) => (location.hash = link(address, changes));
  const orders = [
    ["", "Best first"],
    ["date", "Newest first"],
    ["date:asc", "Oldest first"],
  ];
  return make(
    "div",
    { class: "row toolbar" },
    make("h2", { class: "unseen" }, "Results"),
    make(
      "label",
      {},
      make("input", {
        type: "checkbox",
        checked: address.has("compare"),
        onchange: ({ target }) => go({ compare: target.checked && "1" }),
      }),
      other.number ? ` Compare with release ${other.number}` : " Compare without learned ranking",
    ),
    session.fields.date &&
      make(
        "select",
        { "aria-label": "Order", onchange: ({ target }) => go({ sort: target.value }) },
        orders.map(([value, name]) =>
          make("option", { value, selected: value === (address.get("sort") ?? "") }, name),
        ),
      ),
  );
}

function notices(results, address, page) {
  const notice = (...children) => make("p", { class: "notice", role: "note" }, children);
  const [first] = results;
  const corrected = Object.entries(first?.corrections ?? {});
  const advice = address.has("filter")
    ? "Try other words, or clear the filters."
    : "Try other words.";
  return [
    address.has("like") && notice(`These are like ${address.get("like")}.`),
    corrected.map(([typed, word]) =>
      notice(
        "Searched for ",
        make("b", {}, word),
        ` in place of ${typed}. Put a word in quotes to search for it as typed.`,
      ),
    ),
    !first && notice(page > 1 ? "There are no more results." : `Nothing was found. ${advice}`),
    first &&
      results.every((each) => each.weak) &&
      page === 1 &&
      notice(
        make("b", {}, "Nothing good was found."),
        ` These are the nearest documents, and they are probably not relevant. ${advice}`,
      ),
  ];
}

function cards(answer, address, page, paged) {
  const why = !address.has("like") && !address.has("sort") && answer.is_live && reasons(paged);
  return answer.results.map((result, at) => {
    const [toggle, below] = why ? why(result) : [];
    const similar = make(
      "a",
      { href: link(address, { q: "", like: result.id }) },
      "More like this",
    );
    return card(result, {
      rank: PAGE * (page - 1) + at + 1,
      href: link(address, { doc: result.id }),
      links: [similar, toggle],
      below,
    });
  });
}

function comparison(live, other, address, page) {
  const offset = PAGE * (page - 1);
  const here = page > 1 ? "this page" : `the top ${PAGE}`;
  const rankIn = (answer, id) => answer.results.findIndex((each) => each.id === id) + 1;
  const badge = (kind, text) => make("span", { class: `chip ${kind}` }, text);
  const moved = (id) => {
    const now = rankIn(live, id);
    const then = rankIn(other, id);
    if (!then) return badge("up", `New in ${here}`);
    if (!now) return badge("down", `Out of ${here}`);
    return (
      now !== then &&
      badge(
        now < then ? "up" : "down",
        `${now < then ? "Up" : "Down"} from ${offset + then} to ${offset + now}`,
      )
    );
  };
  const column = (answer) => {
    const name = answer.number
      ? `Release ${answer.number}${answer.is_live ? " (live)" : ""}`
      : "Without learned ranking";
    return make(
      "section",
      { "aria-label": name },
      make("h2", {}, name),
      answer.results.map((result, at) =>
        card(result, {
          rank: offset + at + 1,
          href: link(address, { doc: result.id }),
          badge: moved(result.id),
        }),
      ),
    );
  };
  return make("div", { class: "columns" }, column(live), column(other));
}

function pager(address, page, found) {
  const to = (number, name) =>
    make("a", { class: "button", href: link(address, { page: number > 1 && number }) }, name);
  return (
    (page > 1 || found === PAGE) &&
    make(
      "nav",
      { class: "row pager", "aria-label": "Pages" },
      page > 1 && to(page - 1, "Previous page"),
      quiet(`Page ${page}`),
      found === PAGE && page < LAST_PAGE && to(page + 1, "Next page"),
    )
  );
}
