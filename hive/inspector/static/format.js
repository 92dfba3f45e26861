// Formats numbers and times for display.

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const times = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const days = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });

export const number = (value) => value.toLocaleString("en");

export const short = (value) => compact.format(value);

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const percent = (share) => `${Math.round(share * 100)}%`;

export const dollars = (cost) =>
  cost == null ? "unknown" : `$${cost.toFixed(cost > 0 && cost < 0.1 ? 4 : 2)}`;

export const tokens = (usage) => usage.input_tokens + usage.output_tokens;

export const clock = (time) => times.format(new Date(time));

export const day = (time) => days.format(new Date(time));

export const duration = (seconds) =>
  seconds < 120 ? `${Math.round(seconds)} s` : `${Math.round(seconds / 60)} min`;

/** Format a judge's answer or a point's decision, which can be any JSON value. */
export function said(value) {
  if (value == null) return "none";
  if (typeof value === "object") return Object.values(value).map(said).join(", ") || "none";
  return { true: "yes", false: "no" }[value] ?? String(value);
}
