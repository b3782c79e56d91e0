// Faults and repairs find their fields by path.

import type { Remark } from "../types";

export interface Mark extends Remark {
  isFault: boolean;
}

/** As the server spells it. */
export function memberPath(parent: string, key: string): string {
  if (!key || /[.[`\p{Cc}]/u.test(key)) return `${parent}[${JSON.stringify(key)}]`;
  return parent ? `${parent}.${key}` : key;
}

const isWithin = (mark: Mark, path: string): boolean =>
  mark.path.startsWith(path) && ["", ".", "["].includes(mark.path.charAt(path.length));

export const within = (marks: Mark[], path: string): Mark[] => marks.filter((mark) => isWithin(mark, path));

/** Those of one field, for when it is shown under another path. */
export const moved = (marks: Mark[], from: string, to: string): Mark[] =>
  within(marks, from).map((mark) => ({ ...mark, path: to + mark.path.slice(from.length) }));

/** Those that none of these inner fields shows, and that so stay with the field around them. */
export const outside = (marks: Mark[], paths: string[]): Mark[] =>
  marks.filter((mark) => !paths.some((path) => isWithin(mark, path)));
