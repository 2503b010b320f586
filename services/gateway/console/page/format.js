// Numbers and times, in the reader's locale.

export const number = (n) => n.toLocaleString();

export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

export const money = (n) => n.toLocaleString(undefined, { maximumFractionDigits: 6 });

export const percent = (share) => `${Math.round(share * 100)}%`;

export function duration(ms) {
  const size = Math.abs(ms);
  if (size < 1000) return `${Math.round(ms)} ms`;
  if (size < 60_000) return `${(ms / 1000).toFixed(size < 10_000 ? 2 : 1)} s`;
  if (size < 3_600_000) return `${(ms / 60_000).toFixed(1)} min`;
  if (size < 172_800_000) return `${(ms / 3_600_000).toFixed(1)} h`;
  return `${(ms / 86_400_000).toFixed(1)} days`;
}

export function moment(ms) {
  const date = new Date(ms);
  if (Number.isNaN(date.valueOf())) return "never";
  return date.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
}

export const clip = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

export const either = (names) => new Intl.ListFormat("en", { type: "disjunction" }).format(names);
