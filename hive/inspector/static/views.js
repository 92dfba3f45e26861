// The views. Each mounts itself on an element, and returns `update` and optionally `step`.

import { isFile } from "./api.js";
import { bees } from "./bees.js";
import { board } from "./board.js";
import { compare } from "./compare.js";
import { frame } from "./frame.js";
import { judges } from "./judges.js";
import { lessons } from "./lessons.js";
import { patches } from "./patches.js";
import { report } from "./report.js";
import { route } from "./route.js";
import { sessions } from "./sessions.js";
import { spending } from "./spending.js";
import { timeline } from "./timeline.js";
import { transcripts } from "./transcripts.js";

const IN_FILE = { report, bees, board, timeline };
const SERVED = { ...IN_FILE, patches, transcripts, judges, spending, frame, lessons, sessions };

/** The views in the menu. */
export const VIEWS = isFile ? IN_FILE : SERVED;

/** The digit that opens a view: 1 to 9 for the first nine, and 0 for the list of sessions. */
export function keyOf(name) {
  const place = Object.keys(VIEWS).indexOf(name) + 1;
  return name === "sessions" ? "0" : place < 10 ? String(place) : null;
}

/** Until the user picks a view, a session shows its bees while it runs, and then its report. */
export function currentView({ status }) {
  const opening = status === "running" && !isFile ? "bees" : "report";
  const all = isFile ? VIEWS : { ...VIEWS, compare };
  const name = Object.hasOwn(all, route.view) ? route.view : opening;
  return { name, mount: all[name] };
}
