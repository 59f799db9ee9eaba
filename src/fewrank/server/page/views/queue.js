// The results to judge, one query at a time.
// With `themes` in its address, themes to confirm instead.

import { post } from "../api.js";
import { card } from "../card.js";
import { changeTheme, give, once } from "../controls.js";
import { button, failure, fill, make, quiet, say } from "../dom.js";
import { pointAt } from "../keyboard.js";
import { idle, unsavedChanges } from "../saving.js";
import { ownKey, session } from "../session.js";
import { askForName } from "../sign-in.js";
import { count, shortened } from "../words.js";
import { addQueries, starters } from "./own-queries.js";
import { sidebar } from "./queue-sidebar.js";

const REMEMBERED_SKIPS = 200;

export function queue(element, address, signal) {
  const themes = address.has("themes");
  const kind = themes ? "theme" : "grade";
  const work = make("section", { "aria-label": "To judge" });
  const list = make("div");
  const left = make("span");
  // A batch is the results of one query, and those of them that still wait.
  const batches = [];
  // What is left out for as long as this view is open.
  const passed = new Set();
  let ahead = null;
  let latest = 0;

  const skipped = () => JSON.parse(localStorage.getItem(ownKey("skipped"))) ?? [];
  const setSkipped = (keys) =>
    localStorage.setItem(ownKey("skipped"), JSON.stringify(keys.slice(-REMEMBERED_SKIPS)));
  const nameOf = (result) => (themes ? result.id : result.key);
  const ask = (...besides) =>
    post("next", {
      themes,
      ahead: besides.length > 0,
      skipped: [
        ...(themes ? [] : skipped()),
        ...passed,
        ...unsavedChanges().map(nameOf),
        ...besides,
      ],
    });

  async function next() {
    const mine = ++latest;
    const early = ahead;
    ahead = null;
    fill(work, quiet("Finding what to judge…"));
    try {
      let results = await early;
      if (!results?.length) results = await idle().then(() => ask());
      if (mine !== latest || signal.aborted) return;
      if (!results.length) return fill(work, nothingLeft());
      batches.push({ results, waiting: new Set(results) });
      show();
    } catch (error) {
      if (mine === latest) fill(work, failure(error, next));
    }
  }

  function restart() {
    ahead = null;
    next();
  }

  function show() {
    const { results, waiting } = batches.at(-1);
    const [{ query, key, reason }] = results;
    latest++;
    fill(
      work,
      make(
        "div",
        { class: "asked" },
        quiet(
          themes
            ? "Confirm each document's theme, or choose another."
            : "How well does each result answer this query?",
        ),
        make("h1", { dir: "auto" }, themes ? "Check themes" : query),
        make(
          "div",
          { class: "row top" },
          quiet(left, ` · ${reason}`),
          !themes && button("Skip this query", once(skipQuery)),
        ),
      ),
      make("h2", { class: "unseen" }, "Results"),
      fill(list, results.filter((result) => waiting.has(result)).map(waitingCard)),
    );
    scrollTo(0, 0);
    showLeft(list.firstChild);
    // The next query is fetched while this one is read, so that there is no wait between them.
    if (!themes) ahead ??= ask(key).catch(() => null);
  }

  function showLeft(article) {
    const { results, waiting } = batches.at(-1);
    left.textContent = `${waiting.size} of ${count(results.length, themes ? "document" : "result")} left`;
    pointAt(article);
  }

  function waitingCard(result) {
    const skip = () => {
      passed.add(nameOf(result));
      leave(result);
    };
    const right = themes && [
      result.theme &&
        button(
          `Yes, ${result.theme}`,
          once(() => give("theme", result, result.theme)),
          { dir: "auto" },
        ),
      button("Another theme…", () => changeTheme(result)),
    ];
    const article = card(result, {
      whole: !themes,
      buttons: [right, button("Skip", once(skip), { class: "soft" })],
    });
    return Object.assign(article, { skip, skipQuery: !themes && skipQuery });
  }

  function leave(result) {
    const article = [...list.children].find((each) => each.result === result);
    if (!article || !batches.at(-1).waiting.delete(result)) return;
    const following = article.nextSibling ?? article.previousSibling;
    const focused = article.contains(document.activeElement);
    article.remove();
    if (!following) return next();
    // After a long result, the next would otherwise be met half-way down.
    if (following.getBoundingClientRect().top < work.firstChild.getBoundingClientRect().bottom - 1)
      following.scrollIntoView();
    showLeft(following);
    if (focused) following.focus({ preventScroll: true });
  }

  function skipQuery() {
    const [{ key, query }] = batches.at(-1).results;
    setSkipped([...skipped(), key]);
    say(`Skipped the query “${shortened(query)}”.`);
    next();
  }

  function nothingLeft() {
    const again = () => {
      setSkipped([]);
      passed.clear();
      restart();
    };
    return make(
      "div",
      { class: "panel" },
      make("h1", {}, themes ? "No theme is in doubt" : "No query is waiting"),
      !themes && starters(restart),
      (passed.size > 0 || (!themes && skipped().length > 0)) &&
        button("Show what I skipped", again),
    );
  }

  function onAnswer({ detail }) {
    if (detail.kind !== kind || detail.value === "cleared") return;
    document.querySelector("dialog.document")?.close();
    leave(detail.result);
  }

  // A result whose answer was undone comes back, with its query.
  function onUndo({ detail: change }) {
    const isIt = (result) => result.id === change.id && (themes || result.key === change.key);
    const batch = change.kind === kind && batches.findLast(({ results }) => results.some(isIt));
    if (!batch) return change.kind === kind && !list.isConnected && restart();
    const result = batch.results.find(isIt);
    const interrupted = batches.at(-1);
    if (batch !== interrupted) {
      if (interrupted.waiting.size) ahead = [...interrupted.waiting];
      batches.push(batch);
    }
    batch.waiting.add(result);
    show();
    pointAt([...list.children].find((each) => each.result === result));
  }

  function begin() {
    batches.length = 0;
    fill(element, work, sidebar({ themes, signal, onAdd: () => addQueries(restart) }));
    if (session.judge) return restart();
    fill(
      work,
      make(
        "div",
        { class: "panel" },
        make("h1", {}, "Start judging"),
        make(
          "p",
          {},
          "Your grades teach the search what a good answer is. Each is kept with your name.",
        ),
        button("Give your name", askForName, { class: "main" }),
      ),
    );
  }

  addEventListener("answered", onAnswer, { signal });
  addEventListener("undone", onUndo, { signal });
  addEventListener("judge-named", begin, { signal });
  begin();
}
