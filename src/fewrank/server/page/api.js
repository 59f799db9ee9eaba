import { session } from "./session.js";

const SECONDS_TO_WAIT = 60;

// `status` is missing where no answer came.
export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export async function call(path, method = "GET", body, seconds = SECONDS_TO_WAIT) {
  const headers = { "Content-Type": "application/json" };
  // No token holds a character that a header cannot, so one that does is simply wrong.
  if (session.token) headers.Authorization = `Bearer ${session.token.replace(/[^ -~]/g, "?")}`;
  if (session.judge) headers["X-Fewrank-Judge"] = encodeURIComponent(session.judge);
  // A result notes when it was asked for, so that a slow answer cannot hide a later grade.
  const askedAt = performance.now();
  const dated = (_, value) => (Array.isArray(value?.pieces) ? { ...value, askedAt } : value);
  let response, text;
  try {
    const signal = AbortSignal.timeout(1000 * seconds);
    response = await fetch(`api/${path}`, { method, headers, body: JSON.stringify(body), signal });
    text = await response.text();
  } catch {
    throw new Refusal("The server cannot be reached.");
  }
  const answer =
    response.headers.get("Content-Type")?.includes("json") && text ? JSON.parse(text, dated) : text;
  if (response.ok) return answer;
  if (response.status === 401) dispatchEvent(new Event("token-refused"));
  throw new Refusal(
    answer.detail ?? `The server answered with error ${response.status}.`,
    response.status,
  );
}

export const get = (path, asked) => call(asked ? `${path}?${new URLSearchParams(asked)}` : path);
export const post = (path, body, seconds) => call(path, "POST", body, seconds);
