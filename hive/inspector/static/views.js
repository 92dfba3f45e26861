// The views. Each mounts itself on an element, and returns `update` and optionally `step`.

import { isFile } from "./api.js";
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

const IN_FILE = { report, board, timeline };
const SERVED = {
  timeline,
  board,
  report,
  frame,
  transcripts,
  judges,
  patches,
  lessons,
  spending,
  sessions,
};

/** The views in the menu, the default first. */
export const VIEWS = isFile ? IN_FILE : SERVED;

export function currentView() {
  const all = isFile ? VIEWS : { ...VIEWS, compare };
  const name = Object.hasOwn(all, route.view) ? route.view : Object.keys(all)[0];
  return { name, mount: all[name] };
}
