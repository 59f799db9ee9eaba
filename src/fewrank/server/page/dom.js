// Text reaches the page only through append() and attributes, so none of it is read as markup.

export const $ = (id) => document.getElementById(id);

export function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== false && value != null)
      element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

// A child that is false or missing is left out, and so is an empty text.
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export const button = (label, onclick, attributes = {}) =>
  make("button", { type: "button", onclick, ...attributes }, label);
export const quiet = (...children) => make("p", { class: "quiet" }, ...children);
export const marked = (pieces) =>
  pieces.map(([text, found]) => (found ? make("mark", {}, text) : text));

export function form(submit, attributes, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return make("form", { onsubmit, ...attributes }, ...children);
}

// On a narrow screen each row becomes a block, and each cell shows its heading.
export function table(headings, rows) {
  const cell = (content, at) =>
    make(at ? "td" : "th", at ? { "data-heading": headings[at] } : { scope: "row" }, content);
  return make(
    "table",
    {},
    make(
      "thead",
      {},
      make(
        "tr",
        {},
        headings.map((text) => make("th", { scope: "col" }, text)),
      ),
    ),
    make(
      "tbody",
      {},
      rows.map((row) => make("tr", {}, row.map(cell))),
    ),
  );
}

export function dialog(title, attributes, ...children) {
  const close = button("Close", () => element.close());
  const element = make(
    "dialog",
    { "aria-label": title, ...attributes },
    make("div", { class: "row top" }, make("h2", { dir: "auto" }, title), close),
    ...children,
  );
  element.addEventListener("close", () => element.remove());
  document.body.append(element);
  element.showModal();
  return element;
}

export function say(message, failed = false) {
  $("status").textContent = $("status").title = message;
  $("status").classList.toggle("failed", failed);
}

export function failure(error, again) {
  return make(
    "div",
    { class: "notice failed", role: "alert" },
    error.message,
    " ",
    again && button("Try again", again),
  );
}
