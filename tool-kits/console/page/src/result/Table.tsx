import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { clip, counted } from "../format";
import { isNumber, plain, readable, toNumber, type Json } from "../json";
import { Scroll, useFirst } from "../ui";

const MOST_COLUMNS = 100;
const LONGEST_CELL = 2000;
const collator = new Intl.Collator(undefined, { numeric: true });

const isBlank = (cell: Json): boolean => cell === null || cell === undefined;

function compare(a: Json, b: Json): number {
  return (isNumber(a) && isNumber(b) && toNumber(a) - toNumber(b)) || collator.compare(plain(a), plain(b));
}

export function Table({ columns, rows, cut }: { columns: string[]; rows: Json[][]; cut?: boolean }): VNode {
  const [[by, sign], setOrder] = useState([-1, 1]);
  const sorted = useMemo(
    () => (by < 0 ? rows : rows.toSorted((a, b) => +isBlank(a[by]) - +isBlank(b[by]) || sign * compare(a[by], b[by]))),
    [rows, by, sign],
  );
  const [shown, more] = useFirst(sorted, 100);
  const names = columns.slice(0, MOST_COLUMNS);
  const classes = names.map((_, index) => (shown.some((row) => isNumber(row[index])) ? "number" : undefined));
  return (
    <div>
      <Scroll label="Table">
        <table>
          <thead>
            <tr>
              {names.map((name, index) => (
                <th
                  class={classes[index]}
                  aria-sort={index === by ? (sign > 0 ? "ascending" : "descending") : undefined}
                >
                  <button type="button" class="sort" onClick={() => setOrder([index, index === by ? -sign : 1])}>
                    {name || `Column ${index + 1}`}
                  </button>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map((row) => (
              <tr>
                {names.map((_, index) => (
                  <td class={classes[index]} title={isNumber(row[index]) ? plain(row[index]) : undefined}>
                    {isBlank(row[index]) ? <span class="quiet">–</span> : clip(readable(row[index]), LONGEST_CELL)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </Scroll>
      <div class="row quiet small">
        {cut ? (
          <span class="repair">The first {counted(rows.length, "row")}. There are more.</span>
        ) : (
          counted(rows.length, "row")
        )}
        {columns.length > names.length && `, and the first ${names.length} of ${columns.length} columns`}
        {more}
      </div>
    </div>
  );
}
