// The search view. Its address holds the query, the filters, the page and any open document.

import { get } from "../api.js";
import { card } from "../card.js";
import { openDocument } from "../document.js";
import { failure, fill, form, make, quiet } from "../dom.js";
import { setGrading } from "../keyboard.js";
import { idle, readAgain } from "../saving.js";
import { session } from "../session.js";
import { count } from "../words.js";
import { link } from "./address.js";
import { chosenFilters, showFilters } from "./filters.js";
import { reasons } from "./reasons.js";

const PAGE = 10, LAST_PAGE = 100;

export function search(element, first, signal) {
  const field = make("input", {
    id: "query", type: "search", "aria-label": "Search", placeholder: "What are you looking for?", maxlength: 10000, required: true, dir: "auto", autocomplete: "off",
  });
  const side = make("aside", { "aria-label": "Filters" }), list = make("section", { "aria-label": "Results", tabindex: -1 });
  const spoken = make("p", { class: "unseen", "aria-live": "polite" });
  let address = first, loaded = null, latest = 0, box = null, pinned = {};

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
    const mine = ++latest, asked = new URLSearchParams([...address].filter(([name]) => ["q", "like", "filter", "sort"].includes(name)));
    const page = Math.min(LAST_PAGE, Math.max(1, parseInt(address.get("page")) || 1));
    const paged = [...asked, ["k", PAGE], ["offset", PAGE * (page - 1)]], comparing = address.has("compare");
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
      const other = comparing && (await get("results", [...paged, ["release", live.other.release]]));
      if (mine !== latest) return;
      pinned = { asked: String(asked), release: live.release };
      fill(list, toolbar(address, live.other), chosenFilters(address), notices(live.results, address, page),
        other ? comparison(live, other, address, page) : cards(live, address, page, paged), pager(address, page, live.results.length));
      spoken.textContent = list.querySelector(".notice")?.textContent ?? `${count(live.results.length, "result")} on page ${page}.`;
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
    const without = link((address = next), { doc: "" }), fresh = without !== loaded, open = box;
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
    const own = (box = openDocument(next.get("doc"), result));
    own.addEventListener("close", () => {
      if (box !== own || signal.aborted) return;
      if (fresh) location.replace(without);
      else history.back();
    });
  }

  fill(element,
    make("h1", { class: "unseen" }, "Search"),
    form(submit, { role: "search", class: "row ask" }, field, make("button", { class: "main" }, "Search")), side, list, spoken);
  addEventListener("judge-named", () => readAgain(shownResults()), { signal });
  field.value = first.get("q") ?? "";
  field.select();
  follow(first);
  return follow;
}

function tips() {
  return make("div", { class: "tips quiet" },
    make("p", {}, "Ask in your own words, or paste a passage."),
    make("p", {}, make("code", {}, '"wear and tear"'), " finds those words as written, and ", make("code", {}, "-tenant"), " leaves a word out."));
}

function toolbar(address, other) {
  const go = (changes) => (location.hash = link(address, changes));
  const orders = [["", "Best first"], ["date", "Newest first"], ["date:asc", "Oldest first"]];
  return make("div", { class: "row toolbar" },
    make("h2", { class: "unseen" }, "Results"),
    make("label", {}, make("input", { type: "checkbox", checked: address.has("compare"), onchange: ({ target }) => go({ compare: target.checked && "1" }) }),
      other.number ? ` Compare with release ${other.number}` : " Compare without learned ranking"),
    session.fields.date && make("select", { "aria-label": "Order", onchange: ({ target }) => go({ sort: target.value }) },
      orders.map(([value, name]) => make("option", { value, selected: value === (address.get("sort") ?? "") }, name))));
}

function notices(results, address, page) {
  const notice = (...children) => make("p", { class: "notice", role: "note" }, children);
  const [first] = results, corrected = Object.entries(first?.corrections ?? {});
  const advice = address.has("filter") ? "Try other words, or clear the filters." : "Try other words.";
  return [
    address.has("like") && notice(`These are like ${address.get("like")}.`),
    corrected.map(([typed, word]) => notice("Searched for ", make("b", {}, word), ` in place of ${typed}. Put a word in quotes to search for it as typed.`)),
    !first && notice(page > 1 ? "There are no more results." : `Nothing was found. ${advice}`),
    first && results.every((each) => each.weak) && page === 1 && notice(make("b", {}, "Nothing good was found."), ` These are the nearest documents, and they are probably not relevant. ${advice}`),
  ];
}

function cards(answer, address, page, paged) {
  const why = !address.has("like") && !address.has("sort") && answer.is_live && reasons(paged);
  return answer.results.map((result, at) => {
    const [toggle, below] = why ? why(result) : [];
    const similar = make("a", { href: link(address, { q: "", like: result.id }) }, "More like this");
    return card(result, { rank: PAGE * (page - 1) + at + 1, href: link(address, { doc: result.id }), links: [similar, toggle], below });
  });
}

function comparison(live, other, address, page) {
  const offset = PAGE * (page - 1), here = page > 1 ? "this page" : `the top ${PAGE}`;
  const rankIn = (answer, id) => answer.results.findIndex((each) => each.id === id) + 1;
  const badge = (kind, text) => make("span", { class: `chip ${kind}` }, text);
  const moved = (id) => {
    const now = rankIn(live, id), then = rankIn(other, id);
    if (!then) return badge("up", `New in ${here}`);
    if (!now) return badge("down", `Out of ${here}`);
    return now !== then && badge(now < then ? "up" : "down", `${now < then ? "Up" : "Down"} from ${offset + then} to ${offset + now}`);
  };
  const column = (answer) => {
    const name = answer.number ? `Release ${answer.number}${answer.is_live ? " (live)" : ""}` : "Without learned ranking";
    return make("section", { "aria-label": name }, make("h2", {}, name), answer.results.map((result, at) =>
      card(result, { rank: offset + at + 1, href: link(address, { doc: result.id }), badge: moved(result.id) })));
  };
  return make("div", { class: "columns" }, column(live), column(other));
}

function pager(address, page, found) {
  const to = (number, name) => make("a", { class: "button", href: link(address, { page: number > 1 && number }) }, name);
  return (page > 1 || found === PAGE) && make("nav", { class: "row pager", "aria-label": "Pages" },
    page > 1 && to(page - 1, "Previous page"), quiet(`Page ${page}`), found === PAGE && page < LAST_PAGE && to(page + 1, "Next page"));
}
