// Text reaches the page only through append() and properties, so none of it is read as markup.

const PAGE = 10;
const $ = (id) => document.getElementById(id);
const undoable = [];
let choices, paging, saving = Promise.resolve();

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function say(message, failed = false) {
  $("status").textContent = message;
  $("status").className = failed ? "failed" : "";
}

async function call(path, method = "GET", body) {
  const headers = { "Content-Type": "application/json" };
  if (sessionStorage.token) headers.Authorization = `Bearer ${sessionStorage.token}`;
  const response = await fetch(`api/${path}`, { method, headers, body: JSON.stringify(body) });
  $("sign-in").hidden = response.status !== 401;
  if (response.status === 401) throw new Error("Enter the access token.");
  if (!response.ok) throw new Error((await response.json()).detail);
  return response;
}

const read = async (...request) => (await call(...request)).json();

// Changes go one at a time, so that they are kept in the order in which they were made.
function change(work) {
  saving = saving.then(work).catch((error) => say(`Not saved: ${error.message}`, true));
  saving.then(() => ($("undo").disabled = !undoable.length));
}

function setEverywhere(result, field, value) {
  for (const card of document.querySelectorAll("article")) {
    const same = card.result.id === result.id && (field === "theme" || card.result.query === result.query);
    if (same) {
      card.result[field] = value;
      card.refresh();
    }
  }
}

function save(result, field, value) {
  change(async () => {
    const before = result[field], document_id = result.id;
    const { event } = await (field === "grade"
      ? read("judgments", "POST", { query: result.query, document_id, grade: value })
      : read("labels", "POST", { document_id, label: value }));
    setEverywhere(result, field, value);
    undoable.push({ event, result, field, before });
    say(field === "grade" ? "Grade saved." : "Theme saved.");
  });
}

function undo() {
  change(async () => {
    if (!undoable.length) return;
    const { event, result, field, before } = undoable.at(-1);
    await call(`events/${event}`, "DELETE");
    undoable.pop();
    setEverywhere(result, field, before);
    say("Undone.");
  });
}

function gradeName(grade) {
  if (grade === 0) return "Not relevant";
  if (grade < choices.relevant_grade) return "Related";
  return grade === choices.top_grade && grade > choices.relevant_grade ? "Best" : "Relevant";
}

function card(result) {
  const { title, ...metadata } = result.metadata;
  const grades = result.query ? [...Array(choices.top_grade + 1).keys()] : [];
  const buttons = grades.map((grade) =>
    make("button", { onclick: () => save(result, "grade", grade) }, `${grade} ${gradeName(grade)}`));
  const theme = make("input", { maxLength: 200 });
  const saveTheme = () => theme.value.trim() && save(result, "theme", theme.value.trim());
  theme.setAttribute("list", "themes");
  theme.onchange = saveTheme;
  const confirm = make("button", { onclick: saveTheme, hidden: !!result.query }, "This theme is right");
  const facts = [result.id, ...Object.entries(metadata).map(([name, value]) => `${name}: ${value.slice(0, 80)}`)];
  const article = make("article", { tabIndex: 0, result },
    make("div", { className: "quiet", hidden: !result.reason }, result.reason ?? "", result.query ? ", for " : "", make("b", {}, result.query)),
    make("h3", { dir: "auto" }, title ?? result.id),
    make("div", { className: "quiet" }, facts.join(" · ")),
    make("p", { dir: "auto" }, ...result.pieces.map(([text, found]) => (found ? make("mark", {}, text) : text))),
    make("div", { className: "row" }, ...buttons, confirm, make("label", { hidden: !choices.themes.length }, "Theme ", theme)));
  article.refresh = () => {
    buttons.forEach((button, grade) => button.setAttribute("aria-pressed", grade === result.grade));
    theme.value = result.theme ?? "";
  };
  article.refresh();
  return article;
}

function request() {
  const asked = new URLSearchParams({ q: $("query").value, k: PAGE });
  for (const input of $("filters").querySelectorAll("input[name]")) {
    if (input.value) asked.append("filter", `${input.name}=${input.value}`);
  }
  const [from, to] = ["date-from", "date-to"].map((id) => $(id)?.value ?? "");
  if (from || to) asked.append("filter", `date=${from}..${to}`);
  return asked;
}

function fill(list, results, empty) {
  list.replaceChildren(...(results.length ? results.map(card) : [make("p", {}, empty)]));
}

async function search() {
  const asked = (paging = request()), comparing = $("compare").checked;
  say("Searching…");
  const [live, other] = await Promise.all([
    read(`results?${asked}`),
    comparing && read(`results?${asked}&release=${choices.other_release}`),
  ]);
  if (asked !== paging) return;
  asked.set("release", live.release);
  fill($("results"), live.results, "No document passes the filters.");
  if (other) fill($("other-results"), other.results, "No document passes the filters.");
  $("other").hidden = $("live-title").hidden = !other;
  $("more").hidden = live.results.length < PAGE;
  $("results").firstChild.focus({ preventScroll: true });
  say("");
}

async function more() {
  const asked = paging;
  $("more").hidden = true;
  const { results } = await read(`results?${asked}&offset=${$("results").children.length}`);
  if (asked !== paging) return;
  $("results").append(...results.map(card));
  $("more").hidden = results.length < PAGE;
}

async function showQueue() {
  say("Finding what to judge…");
  await saving;
  fill($("waiting"), await read("queue"), "Nothing is waiting. Queries appear here once they are searched for.");
  $("waiting").firstChild.focus();
  say("");
}

async function showReleases() {
  const { live, releases } = await read("releases");
  const figures = { ndcg_at_10: "Ranking (nDCG@10)", success_at_5: "An answer in the top five", precision_at_5: "Relevant of the top five", theme_accuracy: "Right theme" };
  const row = (tag, cells) => make("tr", {}, ...cells.map((cell) => make(tag, {}, cell)));
  const open = async (id) => {
    $("report").srcdoc = await (await call(`releases/${id}/report`)).text();
    $("report").hidden = false;
  };
  $("history").replaceChildren(
    row("th", ["Release", "Made", "", ...Object.values(figures), ""]),
    ...releases.reverse().map((each) => row("td", [
      each.id,
      new Date(each.promoted_at).toLocaleString(),
      each.id === live ? "Live" : each.rolled_back ? "Rolled back" : "",
      ...Object.keys(figures).map((name) => (name in each.metrics ? (100 * each.metrics[name]).toFixed(1) : "")),
      make("button", { onclick: shown(() => open(each.id)) }, "Report"),
    ])));
}

function offerFilters() {
  const { date, title, ...fields } = choices.fields;
  const offered = Object.entries(choices.themes.length ? { theme: choices.themes, ...fields } : fields);
  const list = (id, values) => make("datalist", { id }, ...values.map((value) => make("option", { value })));
  $("lists").replaceChildren(list("themes", choices.themes), ...offered.map(([, values], at) => list(`values-${at}`, values)));
  const inputs = offered.map(([name], at) => {
    const input = make("input", { name, placeholder: "any" });
    input.setAttribute("list", `values-${at}`);
    return make("label", {}, `${name} `, input);
  });
  const dates = date ? ["from", "to"] : [];
  $("filters").replaceChildren(...inputs, ...dates.map((end) => make("label", {}, `${end} `, make("input", { id: `date-${end}`, type: "date" }))));
}

async function route() {
  const first = !choices, view = ["queue", "releases"].find((name) => location.hash === `#${name}`) ?? "search";
  choices = await read("choices");
  if (first) offerFilters();
  const other = choices.other_release === "untrained" ? "search without learned ranking" : "previous release";
  $("compare-name").textContent = `Compare with the ${other}`;
  $("other-title").textContent = `The ${other}`;
  $("top-key").textContent = Math.min(9, choices.top_grade);
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== `${view}-view`;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${view}` ? "page" : null;
  say("");
  await { search: () => $("query").focus(), queue: showQueue, releases: showReleases }[view]();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const current = event.target.closest("article");
  if (event.target.matches("input:not([type=checkbox])")) {
    if (current && ["Enter", "Escape"].includes(event.key)) {
      if (event.key === "Escape") current.refresh();
      current.focus();
    }
    return;
  }
  const cards = [...document.querySelectorAll("article")].filter((each) => each.offsetParent);
  const move = (by) => cards[cards.indexOf(current) + by]?.focus();
  const actions = {
    ArrowDown: () => move(1), j: () => move(1), ArrowUp: () => move(-1), k: () => move(-1),
    t: () => current?.querySelector("input").select(), u: undo,
    "/": () => { location.hash = "search"; $("query").select(); },
  };
  if (/^\d$/.test(event.key) && current?.result.query && +event.key <= choices.top_grade) {
    actions[event.key] = () => { save(current.result, "grade", +event.key); move(1); };
  }
  if (actions[event.key]) {
    event.preventDefault();
    actions[event.key]();
  }
}

function shown(work) {
  return (event) => {
    if (event?.type === "submit") event.preventDefault();
    work().catch((error) => say(error.message, true));
  };
}

$("ask").onsubmit = shown(search);
$("compare").onchange = () => $("query").value && $("ask").requestSubmit();
$("more").onclick = shown(more);
$("next-queue").onclick = shown(showQueue);
$("undo").onclick = undo;
$("sign-in").onsubmit = shown(() => { sessionStorage.token = $("token").value; return route(); });
document.onkeydown = onKey;
window.onhashchange = shown(route);
shown(route)();
