// What the server said at the start, and what this browser remembers of its user.

export const session = {};

export const token = () =>
  sessionStorage.getItem("fewrank token") ?? localStorage.getItem("fewrank token");
export const judge = () => session.token_name ?? localStorage.getItem("fewrank judge") ?? "";
export const setJudge = (name) => localStorage.setItem("fewrank judge", name);

export function setToken(value, lasting) {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem("fewrank token");
  if (value) (lasting ? localStorage : sessionStorage).setItem("fewrank token", value);
}

// The start of the keys under which this judge's work in this workspace is kept.
export const ownKey = (name) =>
  `fewrank ${session.workspace} ${JSON.stringify(session.judge.toLowerCase())} ${name}`;
