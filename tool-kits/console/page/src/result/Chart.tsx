// A metric query's answer: tiles for totals, lines over time, and bars for anything else.

import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { isNumber, plain, toNumber, type Json } from "../json";

const MOST_BARS = 20;
const MOST_LINES = 6;
const [HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [220, 48, 40, 10, 24];
const DATE = /^\d{4}-\d\d-\d\d/;

const full = (value: number): string =>
  value.toLocaleString("en", Math.abs(value) < 1 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 2 });
const brief = (value: number): string =>
  value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
const label = (cells: Json[]): string => cells.map((cell) => (cell === null ? "(none)" : plain(cell))).join(", ");

/** The last `metrics` columns are values, and those before them are what they are grouped by. */
export function Chart({
  columns,
  rows,
  metrics,
  cut,
}: {
  columns: string[];
  rows: Json[][];
  metrics: number;
  cut: boolean;
}): VNode | null {
  const groups = columns.length - metrics;
  const [chosen, choose] = useState(0);
  if (!rows.length || groups < 0) return null;
  if (!groups) {
    return (
      <dl class="tiles">
        {columns.map((name, index) => {
          const value = rows[0][index];
          return (
            <div>
              <dt>{name}</dt>
              <dd>{isNumber(value) ? full(toNumber(value)) : value === null ? "–" : plain(value)}</dd>
            </div>
          );
        })}
      </dl>
    );
  }
  const column = groups + Math.min(chosen, metrics - 1);
  const data = rows.flatMap((row) => {
    const value = row[column];
    return isNumber(value) && Number.isFinite(toNumber(value))
      ? [{ keys: row.slice(0, groups), value: toNumber(value) }]
      : [];
  });
  const time = columns
    .slice(0, groups)
    .findIndex(
      (_, index) =>
        data.length > 1 &&
        data.every(({ keys }) => DATE.test(plain(keys[index])) && !Number.isNaN(instant(keys[index]))),
    );
  const title = `${columns[column]} by ${columns.slice(0, groups).join(" and ")}`;
  return (
    <figure class="chart">
      <figcaption class="row">
        <b class="grow">{title}</b>
        {metrics > 1 && (
          <select
            aria-label="Metric to chart"
            value={chosen}
            onChange={(event) => choose(Number(event.currentTarget.value))}
          >
            {columns.slice(groups).map((name, index) => (
              <option value={index}>{name}</option>
            ))}
          </select>
        )}
      </figcaption>
      {time < 0 ? <Bars data={data} title={title} /> : <Lines data={data} time={time} title={title} />}
      {cut && (
        <p class="repair small">It shows only the first {rows.length.toLocaleString("en")} rows. There are more.</p>
      )}
    </figure>
  );
}

type Datum = { keys: Json[]; value: number };

const instant = (cell: Json): number => Date.parse(plain(cell).replace(" ", "T"));

/** The lowest and the highest, and zero, so that lengths can be compared. */
const extent = (data: Datum[]): [number, number] =>
  data.reduce<[number, number]>(([low, high], { value }) => [Math.min(low, value), Math.max(high, value)], [0, 0]);

function Bars({ data, title }: { data: Datum[]; title: string }): VNode {
  const shown = data.slice(0, MOST_BARS);
  const [low, high] = extent(shown);
  const percent = (value: number) => `${(100 * value) / (high - low || 1)}%`;
  return (
    <>
      <div class="bars" role="img" aria-label={`Bar chart of ${title}`}>
        {shown.map(({ keys, value }) => (
          <>
            <span title={label(keys)}>{label(keys)}</span>
            <div>
              <div
                class="bar"
                style={{ marginLeft: percent(Math.min(value, 0) - low), width: percent(Math.abs(value)) }}
              />
            </div>
            <span class="number">{full(value)}</span>
          </>
        ))}
      </div>
      {data.length > shown.length && (
        <p class="quiet small">
          The first {MOST_BARS} of {data.length}.
        </p>
      )}
    </>
  );
}

/** Round values that span the data. */
function ticks([low, high]: [number, number]): number[] {
  const rough = (high - low || 1) / 4;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * ([1, 2, 5].find((factor) => factor * unit >= rough) ?? 10);
  const first = Math.floor(low / step);
  const count = Math.min(Math.max(Math.ceil(high / step) - first, 1), 10) + 1;
  return Array.from({ length: count }, (_, index) => (first + index) * step);
}

function Lines({ data, time, title }: { data: Datum[]; time: number; title: string }): VNode {
  const [picture, [width, setWidth]] = [useRef<SVGSVGElement>(null), useState(400)];
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([{ contentRect }]) => setWidth(contentRect.width));
    observer.observe(picture.current!);
    return () => observer.disconnect();
  }, []);
  const sorted = data.map((datum) => ({ ...datum, at: instant(datum.keys[time]) })).sort((a, b) => a.at - b.at);
  const all = [...Map.groupBy(sorted, ({ keys }) => label(keys.toSpliced(time, 1)))];
  const weight = (points: Datum[]) => points.reduce((sum, { value }) => sum + Math.abs(value), 0);
  const series = all
    .sort((a, b) => weight(b[1]) - weight(a[1]))
    .slice(0, MOST_LINES)
    .sort(([a], [b]) => a.localeCompare(b));
  const levels = ticks(extent(sorted));
  const [start, span] = [sorted[0].at, sorted.at(-1)!.at - sorted[0].at];
  const x = (at: number) => LEFT + (span ? (at - start) / span : 0.5) * (width - LEFT - RIGHT);
  const y = (value: number) =>
    HEIGHT - BOTTOM - ((value - levels[0]) / (levels.at(-1)! - levels[0])) * (HEIGHT - TOP - BOTTOM);
  const marked = sorted.reduce<typeof sorted>(
    (kept, point) => (!kept.length || x(point.at) - x(kept.at(-1)!.at) > 90 ? [...kept, point] : kept),
    [],
  );
  return (
    <>
      <svg ref={picture} width="100%" height={HEIGHT} role="img" aria-label={`Line chart of ${title}`}>
        {levels.map((level) => (
          <>
            <path class="grid" d={`M${LEFT} ${y(level)}H${width - RIGHT}`} />
            <text x={LEFT - 8} y={y(level) + 4} text-anchor="end">
              {brief(level)}
            </text>
          </>
        ))}
        {marked.map(({ at, keys }) => (
          <text x={x(at)} y={HEIGHT - 6} text-anchor="middle">
            {plain(keys[time]).slice(0, 10)}
          </text>
        ))}
        {series.map(([, points], index) => (
          <g class={`series s${index}`}>
            <polyline points={points.map(({ at, value }) => `${x(at)},${y(value)}`).join(" ")} />
            {points.length <= 100 &&
              points.map(({ at, keys, value }) => (
                <circle cx={x(at)} cy={y(value)} r={3}>
                  <title>{`${label(keys)}: ${full(value)}`}</title>
                </circle>
              ))}
          </g>
        ))}
      </svg>
      {data[0].keys.length > 1 && (
        <div class="row small">
          {series.map(([name], index) => (
            <span>
              <span class={`swatch s${index}`} />
              {name}
            </span>
          ))}
          {all.length > series.length && (
            <span class="quiet">
              The largest {MOST_LINES} of {all.length}.
            </span>
          )}
        </div>
      )}
    </>
  );
}
