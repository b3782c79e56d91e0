// What the rows of a list or a map hold that its value cannot: blanks, their order, and a key that is typed twice.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Json, JsonObject } from "../json";
import { filled } from "./schema";

/**
 * Keeps the keyboard's place as rows come and go. `generation` changes on a removal, which shifts the rows,
 * so that none keeps the state of the one that was in its place.
 */
export function useRows() {
  const list = useRef<HTMLDivElement>(null);
  const [[generation, focus], set] = useState<[number, { selector: string }?]>([0]);
  useLayoutEffect(() => {
    if (focus) list.current?.querySelector<HTMLElement>(focus.selector)?.focus();
  }, [focus]);
  return {
    list,
    generation,
    added: (row: string) => set([generation, { selector: `:scope > ${row} :is(input, select, textarea, button)` }]),
    removed: () => set([generation + 1, { selector: ":scope > .row:last-child button" }]),
  };
}

/** A list's items with the blank rows between them. A list that is given and empty may start with one. */
export function useBlanks(given: Json[], startsBlank: boolean): [Json[], (items: Json[]) => void] {
  const [items, setItems] = useState(startsBlank && !given.length ? [undefined] : given);
  const own = filled(items);
  const isCurrent = own.length === given.length && own.every((item, index) => item === given[index]);
  return [isCurrent ? items : given, setItems];
}

export interface KeyRow {
  id: number;
  /** In the value. It follows `typed` whenever no two rows clash. */
  key: string;
  typed: string;
}

/** The rows for an object's keys other than `named`. An object would not keep their order, as it sorts whole numbers. */
export function useKeys(object: JsonObject, named: string[], onChange: (object: JsonObject) => void) {
  const [rows, ids] = [useRef<KeyRow[]>([]), useRef(0)];
  const keys = Object.keys(object).filter((key) => !named.includes(key));
  const known = new Set(rows.current.map((row) => row.key));
  rows.current = [
    ...rows.current.filter((row) => Object.hasOwn(object, row.key)),
    ...keys.filter((key) => !known.has(key)).map((key) => ({ id: ids.current++, key, typed: key })),
  ];
  const clashes = (row: KeyRow) =>
    row.typed !== row.key &&
    (named.includes(row.typed) || rows.current.some((other) => other !== row && other.typed === row.typed));
  const put = (next: KeyRow[]) => {
    rows.current = next;
    if (!next.some(clashes)) rows.current = next.map((row) => ({ ...row, key: row.typed }));
    const own = Object.entries(object).filter(([key]) => named.includes(key));
    onChange(Object.fromEntries([...own, ...next.map((row, index) => [rows.current[index].key, object[row.key]])]));
  };
  return {
    rows: rows.current,
    clashes,
    type: (row: KeyRow, typed: string) => put(rows.current.map((other) => (other === row ? { ...row, typed } : other))),
    remove: (row: KeyRow) => put(rows.current.filter((other) => other !== row)),
    unused(): string {
      const isUsed = (key: string) => Object.hasOwn(object, key) || rows.current.some((row) => row.typed === key);
      let number = keys.length + 1;
      while (isUsed(`key${number}`)) number++;
      return `key${number}`;
    },
  };
}
