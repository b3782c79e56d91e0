// Any JSON, laid out for reading.

import type { VNode } from "preact";
import { isObject, member, plain, readable, type Json } from "../json";
import { Facts, useFirst } from "../ui";
import { Table } from "./Table";

const DEEPEST = 5;
/** Past this, nested lists could multiply into more elements than a page can hold. */
const MOST_CELLS = 100;

export function Value({ value, depth = 0 }: { value: Json; depth?: number }): VNode {
  const entries = Array.isArray(value) ? [...value.entries()] : isObject(value) ? Object.entries(value) : [];
  const [shown, more] = useFirst<[string | number, Json]>(entries, depth ? 20 : MOST_CELLS);
  const isFlat = (item: Json) => !Array.isArray(item) && !isObject(item);
  if (!entries.length || depth >= DEEPEST) return <span class="prose">{readable(value)}</span>;
  if (isObject(value) && Array.isArray(value.columns) && Array.isArray(value.rows) && value.rows.every(Array.isArray)) {
    const { columns, rows, cut, ...rest } = value;
    return (
      <div class="stack">
        <Table columns={columns.map(plain)} rows={rows as Json[][]} cut={!!cut} />
        {Object.keys(rest).length > 0 && <Value value={rest} depth={depth + 1} />}
      </div>
    );
  }
  if (
    Array.isArray(value) &&
    value.every(isObject) &&
    value.every((row) => Object.values(row).every((cell) => isFlat(cell) && plain(cell).length < 120))
  ) {
    const columns = [...new Set(value.flatMap(Object.keys))];
    if (columns.length && columns.length <= MOST_CELLS)
      return <Table columns={columns} rows={value.map((row) => columns.map((name) => member(row, name)))} />;
  }
  if (Array.isArray(value) && depth && value.every((item) => isFlat(item) && plain(item).length < 40))
    return <span>{value.map(plain).join(", ")}</span>;
  const inner = (item: Json) => <Value value={item} depth={depth + 1} />;
  return (
    <div>
      {Array.isArray(value) ? (
        <ul class="items">
          {shown.map(([, item]) => (
            <li>{inner(item)}</li>
          ))}
        </ul>
      ) : (
        <Facts rows={shown.map(([key, item]) => [String(key), inner(item)])} />
      )}
      {more}
    </div>
  );
}
