// Asks for the token where the server needs one, and for the judge's name where no token gives it.

import { get } from "./api.js";
import { $, button, dialog, fill, form, make, quiet } from "./dom.js";
import { idle } from "./saving.js";
import { session, setJudge, setToken } from "./session.js";

export function askForToken() {
  const field = make("input", {
    type: "password",
    required: true,
    autocomplete: "current-password",
  });
  const lasting = make("input", { type: "checkbox" });
  const submit = () => {
    setToken(field.value.trim(), lasting.checked);
    location.reload();
  };
  for (const each of document.querySelectorAll("dialog")) each.close();
  for (const each of document.querySelectorAll("nav, footer, #who")) each.hidden = true;
  fill(
    $("view"),
    form(
      submit,
      { class: "panel narrow" },
      make("h1", {}, "Sign in"),
      session.token
        ? make(
            "p",
            { class: "failed", role: "alert" },
            "That token is wrong, or has been withdrawn.",
          )
        : make("p", {}, "This search needs an access token. Whoever runs it can give you one."),
      make("label", { class: "stacked" }, "Access token", field),
      make("label", {}, lasting, " Stay signed in on this computer"),
      make("button", { class: "main" }, "Sign in"),
    ),
  );
  field.focus();
}

// Resolves to whether the judge now has a name.
export function askForName() {
  return new Promise((resolve) => {
    const field = make("input", {
      required: true,
      maxlength: 100,
      list: "judges",
      value: session.judge,
      pattern: ".*\\S.*",
    });
    const fault = make("p", { class: "failed", role: "alert" });
    const before = session.judge;
    const submit = async () => {
      await idle();
      session.judge = field.value.trim().replace(/\s+/g, " ");
      try {
        await get("session");
        setJudge(session.judge);
        box.close();
        dispatchEvent(new Event("judge-named"));
      } catch (error) {
        session.judge = before;
        fault.textContent = error.message;
      }
    };
    const box = dialog(
      "Who is judging?",
      {},
      form(
        submit,
        { class: "body" },
        quiet("Your name is kept with each grade, so that yours and your colleagues' both count."),
        make("label", { class: "stacked" }, "Your name", field),
        make(
          "datalist",
          { id: "judges" },
          session.judges.map((value) => make("option", { value })),
        ),
        fault,
        make("button", { class: "main" }, "Continue"),
      ),
    );
    box.addEventListener("close", () => resolve(Boolean(session.judge)));
    field.focus();
  });
}

export function showAccount() {
  if (!session.needs_token) return askForName();
  const signOut = () => {
    setToken(null);
    setJudge("");
    location.reload();
  };
  const rename = () => {
    box.close();
    askForName();
  };
  const box = dialog(
    session.judge || "Your access",
    {},
    make(
      "div",
      { class: "body" },
      make(
        "p",
        {},
        session.may_grade ? "You may search and grade." : "You may search, but not grade.",
      ),
      make(
        "div",
        { class: "row" },
        !session.token_name && button("Change name", rename),
        button("Sign out", signOut),
      ),
    ),
  );
}
