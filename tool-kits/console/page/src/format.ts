const round = (value: number): string => value.toLocaleString("en", { maximumSignificantDigits: 3 });

export function duration(seconds: number): string {
  if (seconds < 0.001) return `${round(seconds * 1e6)} µs`;
  if (seconds < 1) return `${round(seconds * 1000)} ms`;
  if (seconds < 120) return `${round(seconds)} s`;
  return seconds < 3600 ? `${round(seconds / 60)} min` : `${round(seconds / 3600)} h`;
}

export function size(bytes: number): string {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 2 ** 20 ? `${round(bytes / 1024)} KiB` : `${round(bytes / 2 ** 20)} MiB`;
}

export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const words = (name: string): string => name.replaceAll("_", " ");

export const clip = (text: string, most: number): string => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

/** `alloc::vec::Vec<shop::Order>` as `Vec<Order>`. */
export const shortType = (name: string): string => name.replace(/\w+::/g, "");

/** With its date, unless that is today. */
export function moment(time: string): string {
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(undefined, {
    dateStyle: isToday ? undefined : "short",
    timeStyle: "medium",
    hour12: false,
  });
}
