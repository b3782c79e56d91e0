// Calls as a tree, whose branches are loaded as they are opened.

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { get, path } from "../api";
import { clip, duration, moment } from "../format";
import { useLoad } from "../store";
import type { CallRecord, RecordPage } from "../types";
import { Badge, EndingBadge, Scroll, useIsInBanner } from "../ui";

interface Shared {
  current: string | null;
  linkTo: (id: string) => string;
}

export function CallTable({ records, ...shared }: Shared & { records: CallRecord[] }): VNode {
  return (
    <Scroll label="Calls">
      <table class="calls">
        <thead>
          <tr>
            <th>Tool</th>
            <th>Result</th>
            <th class="fill">Arguments</th>
            <th>From</th>
            <th class="number">Took</th>
            <th class="number">When</th>
          </tr>
        </thead>
        <tbody>
          {records.map((record) => (
            <Row key={record.id} record={record} depth={0} {...shared} />
          ))}
        </tbody>
      </table>
    </Scroll>
  );
}

function Row({ record, depth, ...shared }: Shared & { record: CallRecord; depth: number }): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <tr class={record.id === shared.current ? "current" : undefined}>
        <th scope="row" style={{ paddingLeft: `${4 + depth * 20}px` }}>
          {record.has_nested ? (
            <button
              class="twisty"
              aria-expanded={isOpen}
              aria-label={`Calls made by ${record.tool}`}
              onClick={() => setOpen(!isOpen)}
            />
          ) : (
            <span class="twisty" aria-hidden="true">
              {record.parent_id && "↳"}
            </span>
          )}
          <a class="mono" href={shared.linkTo(record.id)}>
            {clip(record.tool, 40).trim() || "(no name)"}
          </a>
        </th>
        <td>
          <EndingBadge of={record} /> {record.repaired && <Badge tone="warn">repaired</Badge>}{" "}
          {record.cached && <Badge>cached</Badge>} {record.draft && <Badge>test</Badge>}
        </td>
        <td class="fill mono quiet">{record.preview}</td>
        <td>
          {clip(record.caller, 20)} <span class="quiet">{record.channel}</span>
        </td>
        <td class="number">{record.seconds !== null && duration(record.seconds)}</td>
        <td class="number quiet">
          <time dateTime={record.started_at}>{moment(record.started_at)}</time>
        </td>
      </tr>
      {isOpen && <Branch parent={record} depth={depth + 1} {...shared} />}
    </>
  );
}

function Branch({
  parent,
  depth,
  after,
  ...shared
}: Shared & { parent: CallRecord; depth: number; after?: string }): VNode {
  const [showsMore, setShowsMore] = useState(false);
  const route = path`/history/calls?parent=${parent.id}` + (after ? path`&after=${after}` : "");
  const { data, error } = useLoad(route, () => get<RecordPage>(route), 0, parent.status || after ? 0 : 1000);
  const wide = (content: VNode | string) => (
    <tr>
      <td colSpan={6} class="quiet" style={{ paddingLeft: `${28 + depth * 20}px` }}>
        {content}
      </td>
    </tr>
  );
  const isTold = useIsInBanner(error);
  if (!data) return wide((!isTold && error) || "Loading…");
  // The calls of one tool read best in the order that it made them.
  return (
    <>
      {data.next &&
        (showsMore ? (
          <Branch parent={parent} depth={depth} after={data.next} {...shared} />
        ) : (
          wide(
            <button class="link" onClick={() => setShowsMore(true)}>
              Show earlier calls
            </button>,
          )
        ))}
      {data.records.toReversed().map((record) => (
        <Row key={record.id} record={record} depth={depth} {...shared} />
      ))}
    </>
  );
}
