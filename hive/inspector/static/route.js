// The page's state is all in its URL: #/SESSION/VIEW?at=41&event=40 or &finding=F2.

const NUMBERS = ["at", "event"];

export let route = read();
let changed = () => {};
let writing;

export function follow(listener) {
  changed = listener;
  addEventListener("popstate", () => {
    clearTimeout(writing);
    route = read();
    changed();
  });
}

/** Change the URL. With `replace`, no history entry is added. */
export function go(changes, { replace = false } = {}) {
  route = after(changes);
  clearTimeout(writing);
  // Browsers limit how often the URL may be rewritten, and a slider moves faster than that.
  if (replace) writing = setTimeout(() => history.replaceState(null, "", address(route)), 100);
  else history.pushState(null, "", address(route));
  changed();
}

/** The attributes of an `a` that makes these changes. */
export function link(changes) {
  const onclick = (click) => {
    if (click.metaKey || click.ctrlKey || click.shiftKey) return;
    click.preventDefault();
    go(changes);
  };
  return { href: address(after(changes)), onclick };
}

/** The attributes of a link that is one of a list, and is marked while it is selected. */
export function item(changes) {
  const name = selection(changes);
  return { ...link(changes), "data-item": name, "aria-current": name === selection() && "true" };
}

export const selection = ({ event, finding } = route) => String(event ?? finding ?? "");

function after(changes) {
  const isElsewhere = changes.session && changes.session !== route.session;
  const kept = isElsewhere ? { view: route.view } : route;
  const selects = "event" in changes || "finding" in changes;
  return { ...kept, ...(selects && { event: null, finding: null }), ...changes };
}

function read() {
  const [path, query] = location.hash.slice(2).split("?");
  const [session, view] = path.split("/");
  const found = { ...Object.fromEntries(new URLSearchParams(query)), session, view };
  for (const key of NUMBERS) found[key] = /^[1-9]\d{0,14}$/.test(found[key]) ? +found[key] : null;
  found.finding = /^F\d+$/i.test(found.finding) ? found.finding.toUpperCase() : null;
  return found;
}

function address({ session, view, ...rest }) {
  const query = new URLSearchParams(Object.entries(rest).filter(([, value]) => value));
  return `#/${session ?? ""}/${view ?? ""}${query.size ? `?${query}` : ""}`;
}
