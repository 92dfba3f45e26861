// Requests to the server. A page that was saved as a file has the replies embedded instead.

import { route } from "./route.js";

const saved = JSON.parse(document.getElementById("answers")?.textContent ?? "null");
const linked = new URLSearchParams(location.search).get("token");

const [REST_MS, RETRY_MS] = [200, 1000];

export const isFile = saved !== null;

// Kept for links from before a restart, whose own token is no longer valid.
if (linked && !isFile) localStorage.token = linked;

/** How a suggested command starts: with the `-C` and `--store` that `hive ui` was given. */
export let program = "hive";

/** The server could not be reached. The page keeps what it shows, and updates later. */
export class Offline extends Error {}

/** This browser has not been given the token since the server started. */
export class Locked extends Error {}

/** Ask about a session: the one that is shown, unless another is named. */
export async function ask(path, parameters = {}, session = route.session) {
  return isFile ? saved[path] : send(`sessions/${session}/${path}`, parameters);
}

/** Ask about the session as it was at the event that the slider is on. */
export const askThen = (path, parameters) => ask(path, { ...parameters, at: route.at });

/** Change a session. A caller that waits for the user first must name the one that it showed. */
export const act = (path, body = {}, session = route.session) =>
  post(`sessions/${session}/${path}`, body);

export const listSessions = async () => (await send("sessions")).sessions;

export const listLessons = () => send("lessons");

export const post = (path, body = {}) =>
  send(path, {}, { method: "POST", body: JSON.stringify(body) });

/** Call `changed` whenever the store changes, and after each reconnection. */
export async function watch(changed, failed) {
  let known = null;
  let asking;
  addEventListener("session-opened", () => asking.abort());
  for (;;) {
    asking = new AbortController();
    try {
      const pulse = await send(
        "pulse",
        { session: route.session, known },
        { signal: asking.signal },
      );
      program = pulse.program;
      if (pulse.state !== known) changed(pulse.latest, pulse.sessions);
      known = pulse.state;
      // Pause between polls: a busy swarm changes the store constantly, and needs the CPU more.
      await pause(REST_MS);
    } catch (error) {
      if (asking.signal.aborted) continue;
      known = null;
      failed(error);
      await pause(RETRY_MS);
    }
  }
}

const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));

async function send(path, parameters = {}, options = {}) {
  const { token } = localStorage;
  const given = Object.entries({ ...parameters, token }).filter(([, value]) => value != null);
  let response, text;
  try {
    response = await fetch(`/api/${path}?${new URLSearchParams(given)}`, options);
    text = await response.text();
  } catch {
    throw new Offline("hive ui cannot be reached.");
  }
  if (response.ok) return JSON.parse(text);
  if (response.status === 401) throw new Locked(text);
  if (response.status === 410) {
    // The server has restarted on another port, to which this one leads.
    location.reload();
    throw new Offline("hive ui has restarted.");
  }
  const isJson = response.headers.get("Content-Type") === "application/json";
  throw new Error(isJson ? JSON.parse(text).error : text);
}
