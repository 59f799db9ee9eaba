// The search view. Its address holds the query, the filters, the page and any open document.

import { get } from "../api.js";
import { openDocument } from "../document.js";
import { failure, fill, form, make } from "../dom.js";
import { setGrading } from "../keyboard.js";
import { idle, readAgain } from "../saving.js";
import { count } from "../words.js";
import { link } from "./address.js";
import { chosenFilters, showFilters } from "./filters.js";
import { LAST_PAGE, PAGE, resultsPage } from "./results.js";

export function search(element, first, signal) {
  const field = make("input", {
    id: "query",
    type: "search",
    "aria-label": "Search",
    placeholder: "What are you looking for?",
    maxlength: 10000,
    required: true,
    dir: "auto",
    autocomplete: "off",
  });
  const side = make("aside", { "aria-label": "Filters" });
  const list = make("section", { "aria-label": "Results", tabindex: -1 });
  const spoken = make("p", { class: "unseen", "aria-live": "polite" });
  let address = first;
  let loaded = null;
  let latest = 0;
  let box = null;
  let pinned = {};

  const shownResults = () => [...list.querySelectorAll("article")].map((each) => each.result);
  const submit = () => {
    const next = link(address, { q: field.value.trim(), like: "" });
    // The focus stays here, so that whatever is typed next is the next query.
    field.select();
    loaded = null;
    if (next === location.hash) follow(address);
    else location.hash = next;
  };

  async function load() {
    const mine = ++latest;
    const asked = new URLSearchParams(
      [...address].filter(([name]) => ["q", "like", "filter", "sort"].includes(name)),
    );
    const page = Math.min(LAST_PAGE, Math.max(1, parseInt(address.get("page")) || 1));
    const paged = [...asked, ["k", PAGE], ["offset", PAGE * (page - 1)]];
    const comparing = address.has("compare");
    if (!asked.get("q") && !asked.get("like")) {
      list.ariaBusy = list.inert = false;
      fill(side);
      return fill(list, tips());
    }
    list.ariaBusy = true;
    list.inert = true;
    try {
      await idle();
      // Later pages come from the release that gave the first, so that a promotion moves no result.
      const same = page > 1 && pinned.asked === String(asked);
      const live = await get("results", same ? [...paged, ["release", pinned.release]] : paged);
      const other =
        comparing && (await get("results", [...paged, ["release", live.other.release]]));
      if (mine !== latest) return;
      pinned = { asked: String(asked), release: live.release };
      fill(list, resultsPage({ live, other, address, page, paged }));
      spoken.textContent =
        list.querySelector(".notice")?.textContent ??
        `${count(live.results.length, "result")} on page ${page}.`;
      showFilters(side, address, () => mine === latest);
    } catch (error) {
      if (mine !== latest) return;
      pinned = {};
      fill(side);
      fill(list, chosenFilters(address), failure(error, load));
    } finally {
      if (mine === latest) list.ariaBusy = list.inert = false;
      // The link that led here is gone, and Tab should go on from the results.
      if (document.activeElement === document.body) list.focus({ preventScroll: true });
    }
  }

  async function follow(next) {
    address = next;
    const without = link(next, { doc: "" });
    const fresh = without !== loaded;
    const open = box;
    box = null;
    open?.close();
    if (fresh) {
      // What has been typed since the search was sent is left alone.
      if (loaded !== null) field.value = next.get("q") ?? "";
      loaded = without;
      setGrading(false);
      scrollTo(0, 0);
      await load();
    }
    if (!next.has("doc") || address !== next || signal.aborted) return;
    const result = shownResults().find((each) => each.id === next.get("doc"));
    const own = openDocument(next.get("doc"), result);
    box = own;
    own.addEventListener("close", () => {
      if (box !== own || signal.aborted) return;
      if (fresh) location.replace(without);
      else history.back();
    });
  }

  fill(
    element,
    make("h1", { class: "unseen" }, "Search"),
    form(
      submit,
      { role: "search", class: "row ask" },
      field,
      make("button", { class: "main" }, "Search"),
    ),
    side,
    list,
    spoken,
  );
  addEventListener("judge-named", () => readAgain(shownResults()), { signal });
  field.value = first.get("q") ?? "";
  field.select();
  follow(first);
  return follow;
}

function tips() {
  return make(
    "div",
    { class: "tips quiet" },
    make("p", {}, "Ask in your own words, or paste a passage."),
    make(
      "p",
      {},
      make("code", {}, '"wear and tear"'),
      " finds those words as written, and ",
      make("code", {}, "-tenant"),
      " leaves a word out.",
    ),
  );
}
