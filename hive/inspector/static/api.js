// Requests to the server. A page that was saved as a file has the replies embedded instead.

import { route } from "./route.js";

const saved = JSON.parse(document.getElementById("answers")?.textContent ?? "null");
const token = new URLSearchParams(location.search).get("token");

const [REST_MS, RETRY_MS] = [200, 1000];

let isLost = false;

export const isFile = saved !== null;

/** The server could not be reached. The page keeps what it shows, and updates later. */
export class Offline extends Error {}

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
  const given = Object.entries({ ...parameters, token }).filter(([, value]) => value != null);
  let response, text;
  let isKnown = true;
  try {
    if (isLost && !(isKnown = await knowsToken())) throw new Error();
    isLost = false;
    response = await fetch(`/api/${path}?${new URLSearchParams(given)}`, options);
    text = await response.text();
  } catch {
    isLost ||= !options.signal?.aborted;
    if (!isKnown) throw new Error("The token is out of date. Open the address that hive ui printed.");
    throw new Offline("hive ui cannot be reached.");
  }
  if (response.ok) return JSON.parse(text);
  const isJson = response.headers.get("Content-Type") === "application/json";
  throw new Error(isJson ? JSON.parse(text).error : text);
}

/** Whether the server has the token. Another program may have taken the port since it was lost. */
async function knowsToken() {
  const [challenge, bytes] = [crypto.randomUUID(), (text) => new TextEncoder().encode(text)];
  const method = { name: "HMAC", hash: "SHA-256" };
  const key = await crypto.subtle.importKey("raw", bytes(token), method, false, ["sign"]);
  const proof = await crypto.subtle.sign(method, key, bytes(`${location.port || 80}:${challenge}`));
  const hex = [...new Uint8Array(proof)].map((each) => each.toString(16).padStart(2, "0"));
  return (await (await fetch(`/proof?challenge=${challenge}`)).text()) === hex.join("");
}
