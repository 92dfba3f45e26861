// The page's header, menu and theme.

import { isFile, Offline } from "./api.js";
import { fill, h, svg } from "./dom.js";
import { showKeys } from "./keys.js";
import { badge } from "./parts.js";
import { link, route } from "./route.js";
import { openSearch } from "./search.js";
import { currentView, keyOf, VIEWS } from "./views.js";

const WITHOUT_SESSION = ["lessons", "sessions"];

const ICONS = {
  logo: "M10 1l8 4.5v9L10 19l-8-4.5v-9z",
  search: "M13 13l4.5 4.5M14.5 8.5a6 6 0 11-12 0 6 6 0 0112 0z",
  theme: "M10 2.5a7.5 7.5 0 100 15 7.5 7.5 0 000-15zv15M10 7l4-3M10 11l6.5-5M10 15l7.5-6",
  keys: "M2 5h16v10H2zM6 12h8M5.5 8.5h.01M8.5 8.5h.01M11.5 8.5h.01M14.5 8.5h.01",
};

const icon = (name) =>
  svg(
    `svg.icon.${name}`,
    { viewBox: "0 0 20 20", "aria-hidden": "true" },
    svg("path", { d: ICONS[name] }),
  );

const tool = (name, label, onclick) =>
  h(`button.tool.${name}`, { "aria-label": label, title: label, onclick }, icon(name));

const about = h(".about");
const connection = h("span.badge.red", { role: "status", hidden: true });
const menu = document.getElementById("views");
let last;

fill(
  document.getElementById("head"),
  h("span.brand", icon("logo"), h("span", "hive")),
  about,
  connection,
  !isFile && tool("search", "Search (/)", () => openSearch()),
  tool("theme", "Light or dark (t)", switchTheme),
  tool("keys", "Keys (?)", () => showKeys()),
);

export function updateShell(outline) {
  const view = outline ? currentView(outline).name : route.view;
  const print = JSON.stringify([outline?.session, outline?.status, outline?.goal, view]);
  if (print === last) return;
  last = print;
  document.title = outline ? `${outline.goal.slice(0, 60)} · hive` : "hive";
  fill(about, outline && aboutSession(outline));
  const names = Object.keys(VIEWS).filter((name) => outline || WITHOUT_SESSION.includes(name));
  fill(
    menu,
    names.map((name) => menuItem(name, view)),
  );
  menu.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
}

function aboutSession({ session, goal, playbook, status, parent, forked_at }) {
  const origin = `fork of ${parent}:${forked_at}`;
  const forked =
    parent && (isFile ? origin : h("a", link({ session: parent, event: forked_at }), origin));
  const facts = [playbook, forked].filter(Boolean).map((fact) => [" · ", fact]);
  return [
    h("h1", { title: goal }, goal),
    badge(status),
    h("span.quiet", h("code", session), facts),
  ];
}

function menuItem(name, current) {
  const isCurrent = name === (current === "compare" ? "sessions" : current);
  const words = name[0].toUpperCase() + name.slice(1);
  const key = h("kbd", { "aria-hidden": "true" }, keyOf(name));
  // On a phone the details would cover the view.
  const changes = innerWidth > 760 ? { view: name } : { view: name, event: null };
  return h("a", { ...link(changes), "aria-current": isCurrent && "page" }, words, key);
}

export function showConnection(error) {
  connection.hidden = !error;
  fill(connection, error instanceof Offline ? "reconnecting…" : error?.message);
}

export function switchTheme() {
  const root = document.documentElement;
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? preferred) === "dark" ? "light" : "dark";
  if (!isFile) localStorage.theme = root.dataset.theme;
}

if (!isFile && localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
