// Sends grades and themes in the order in which they were given. Each stays in this browser's
// storage until the server has said that it is on disk, so a failed one outlasts a reload.

import { call, get, post } from "./api.js";
import { say } from "./dom.js";
import { ownKey, session } from "./session.js";
import { describe, titleOf } from "./words.js";

// Short, since a save that is sent again is written once.
const SECONDS_TO_SAVE = 15;

export const progress = { today: 0, last: null };
const unsaved = new Map();
const known = new Map();
const savedHere = new Set();
// The changes whose results may have moved on the server unseen, and an undo that got no answer.
const doubtful = new Map();
let turn = Promise.resolve();
let unanswered = null;

const inTurn = (work) => (turn = turn.then(work).catch((error) => say(error.message, true)));
const changed = () => dispatchEvent(new Event("grades-changed"));
const slot = (kind, { key, id }) => JSON.stringify([kind, kind === "theme" ? "" : key, id]);
const slotOf = (change) => slot(change.kind, change);

export const idle = () => turn;
export const unsavedChanges = () => [...unsaved.values()];
export const unsavedChange = (kind, result) =>
  unsavedChanges().findLast((each) => slotOf(each) === slot(kind, result));
export const isDoubtful = (kind, result) => doubtful.has(slot(kind, result));
export const wasSaved = (kind, result) => savedHere.has(slot(kind, result));
export const markOf = (result) => known.get(slot("grade", result))?.value ?? {};
export const themeOf = (result) => known.get(slot("theme", result))?.value;

function note(where, value, at) {
  if (at >= (known.get(where)?.at ?? 0)) known.set(where, { value, at });
}

export function remember(result) {
  note(slot("grade", result), result.mark, result.askedAt);
  note(slot("theme", result), result.theme, result.askedAt);
}

export const readAgain = (results) =>
  inTurn(() => Promise.all(results.map(reread)).finally(changed));

// `kind` is grade, settle or theme.
export function save(kind, result, value) {
  const event = Array.from(crypto.getRandomValues(new Uint8Array(8)), (byte) =>
    byte.toString(16).padStart(2, "0"),
  ).join("");
  const { id, key, query } = result;
  const at = Math.max(Date.now(), ...unsavedChanges().map((each) => each.at + 1));
  const earlier = unsavedChange(kind, result);
  if (earlier?.refused) forget(earlier);
  keep({ event, at, kind, value, id, key, query, title: titleOf(result) });
  send(unsavedChanges().filter((each) => !each.refused));
}

export const check = () => readAgain([...doubtful.values()]);
export const retry = () => send(unsavedChanges());

function send(changes) {
  for (const change of changes) change.error = change.refused = null;
  changed();
  inTurn(async () => {
    let fault = null;
    unanswered = null;
    for (const change of changes.filter((each) => unsaved.has(each.event))) {
      try {
        // None may overtake one that failed on its way, or an older grade could end up the last.
        if (fault) throw fault;
        await sendOne(change);
      } catch (error) {
        const refused = [400, 403, 422].includes(error.status);
        fault = refused ? null : error;
        keep(Object.assign(change, { error: error.message, refused }));
        say(`Not saved: ${describe(change)}.`, true);
      }
      changed();
    }
  });
}

async function sendOne(change) {
  const { event, kind, value, id: document_id, query } = change;
  const [path, answer] =
    kind === "theme"
      ? ["labels", { label: value }]
      : ["judgments", { query, grade: value, settles: kind === "settle" }];
  await post(path, { event, document_id, ...answer }, SECONDS_TO_SAVE);
  forget(change);
  savedHere.add(slotOf(change));
  if (kind === "theme") note(slotOf(change), value, performance.now());
  if (kind === "grade")
    note(slotOf(change), { grade: value === "cleared" ? null : value }, performance.now());
  say(`Saved: ${describe(change)}.`);
  changed();
  // It is saved, whatever becomes of these.
  await Promise.allSettled([reread(change), readProgress(), ...[...doubtful.values()].map(reread)]);
}

async function reread(change) {
  const { kind, id, query } = change;
  const result = await get("card", { document_id: id, query: kind === "theme" ? "" : query });
  if (result) remember(result);
  doubtful.delete(slotOf(change));
  return result;
}

async function readProgress() {
  Object.assign(
    progress,
    await get("progress", { since: new Date(new Date().setHours(0, 0, 0, 0)).toISOString() }),
  );
}

// Withdraws `wanted`, or else the judge's latest change, whenever and wherever it was made.
export function undo(wanted) {
  const earlier = unsavedChanges();
  return inTurn(async () => {
    let change = wanted ?? unanswered ?? earlier.findLast((each) => unsaved.has(each.event));
    try {
      change ??= await lastSaved();
      if (!change) return say("There is nothing to undo.");
      unanswered = change;
      doubtful.set(slotOf(change), change);
      // One that failed may have been written all the same, with only the answer lost.
      if (!change.refused) await call(`events/${change.event}`, "DELETE");
    } catch (error) {
      changed();
      if (error.status !== 400 || !change)
        return say(`The undo is not confirmed. ${error.message} Press Undo to try it again.`, true);
    }
    unanswered = null;
    forget(change);
    const [{ value: result }] = await Promise.allSettled([reread(change), readProgress()]);
    if (result) change.title = titleOf(result);
    savedHere.delete(slotOf(change));
    say(`Undone: ${describe(change)}.`);
    changed();
    dispatchEvent(new CustomEvent("undone", { detail: change }));
  });
}

async function lastSaved() {
  await readProgress();
  if (!progress.last) return null;
  const { id: event, document_id: id, key, query, grade, label, settles } = progress.last;
  return {
    event,
    id,
    key,
    query,
    title: id,
    kind: label ? "theme" : settles ? "settle" : "grade",
    value: label || grade,
  };
}

function keep(change) {
  unsaved.set(change.event, change);
  localStorage.setItem(ownKey(`unsaved ${change.event}`), JSON.stringify(change));
}

function forget(change) {
  unsaved.delete(change.event);
  localStorage.removeItem(ownKey(`unsaved ${change.event}`));
}

// Takes up what this judge left unsaved.
export function startSaving() {
  for (const each of [unsaved, savedHere, doubtful]) each.clear();
  unanswered = null;
  if (!session.may_grade || !session.judge) return;
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(ownKey("unsaved ")));
  const changes = keys
    .map((key) => JSON.parse(localStorage.getItem(key)))
    .sort((a, b) => a.at - b.at);
  for (const change of changes) unsaved.set(change.event, change);
  // The page was closed while one was on its way.
  if (changes.some((change) => !change.error)) retry();
  inTurn(() => readProgress().finally(changed));
}

// Another tab has saved or discarded a change that this one also holds.
addEventListener("storage", ({ key, newValue }) => {
  const change = newValue === null && unsaved.get(key?.split(" ").at(-1));
  if (change) {
    unsaved.delete(change.event);
    doubtful.set(slotOf(change), change);
    check();
  }
});
