// Starts the page, and shows the view that the address names.

import { get } from "./api.js";
import { $, failure, fill, make } from "./dom.js";
import { pointAt, setGrading, toggleGrading } from "./keyboard.js";
import { progress, startSaving, undo, unsavedChanges } from "./saving.js";
import { judge, session, setJudge, token } from "./session.js";
import { askForToken, showAccount } from "./sign-in.js";
import { showUnsaved } from "./unsaved.js";
import { queue } from "./views/queue.js";
import { recent } from "./views/recent.js";
import { releases } from "./views/releases.js";
import { search } from "./views/search.js";
import { team } from "./views/team.js";

// A view fills its element until its signal ends.
// One that returns a function is given later addresses through it.
const VIEWS = { search, queue, recent, team, releases };
let shown = null;

function route() {
  const [wanted, rest] = location.hash.slice(1).split(/\?(.*)/s);
  const address = new URLSearchParams(rest);
  const links = [...document.querySelectorAll("nav a:not([hidden])")];
  const link = links.find((each) => each.hash.split("?")[0] === `#${wanted}`) ?? links[0];
  const name = link.hash.slice(1).split("?")[0];
  if (name === "search") link.hash = `search${address.size ? `?${address}` : ""}`;
  if (shown?.name === name && shown.follow) return shown.follow(address);
  shown?.ending.abort();
  setGrading(false);
  for (const each of document.querySelectorAll("dialog")) each.close();
  for (const each of links) each.ariaCurrent = each === link ? "page" : null;
  document.title = `${link.textContent} · fewrank`;
  const element = make("div", { class: `${name}-view` });
  const ending = new AbortController();
  fill($("view"), element);
  scrollTo(0, 0);
  shown = { name, ending, follow: VIEWS[name](element, address, ending.signal) };
}

function showJudge() {
  $("who").textContent = session.judge || "Give your name";
  $("who").hidden = false;
  startSaving();
}

async function start() {
  Object.assign(session, { token: token(), judge: "" });
  try {
    Object.assign(session, await get("session"));
  } catch (error) {
    if (error.status !== 401) fill($("view"), failure(error, start));
    return;
  }
  session.judge = judge();
  // Since the name was typed, it may have been given a token of its own.
  if (session.judge && !session.token_name) {
    await get("session").catch(({ status }) => status === 403 && setJudge(""));
    session.judge = judge();
  }
  for (const each of document.querySelectorAll("[data-for-judges], footer"))
    each.hidden = !session.may_grade;
  document.querySelector("nav").hidden = false;
  showJudge();
  onhashchange = route;
  route();
}

addEventListener("token-refused", () => {
  shown?.ending.abort();
  if (!$("view").querySelector("[type=password]")) askForToken();
});
addEventListener("beforeunload", (event) => unsavedChanges().length && event.preventDefault());
addEventListener("judge-named", showJudge);
addEventListener("grades-changed", () => {
  for (const each of document.querySelectorAll(".following")) each.draw();
  $("undo").disabled = !progress.last && !unsavedChanges().length;
  showUnsaved();
});
addEventListener("undone", ({ detail: { id, key, kind } }) => {
  const isIt = ({ result }) => result.id === id && (kind === "theme" || result.key === key);
  const article = [...document.querySelectorAll("article")].find(isIt);
  if (article) pointAt(article);
});
$("who").onclick = showAccount;
$("undo").onclick = () => undo();
$("keyboard").onclick = toggleGrading;
start();
