// What the audit trail knows of a call beyond its outcome.

import type { VNode } from "preact";
import { get, path } from "../api";
import { href } from "../route";
import { server } from "../state";
import { useLoad } from "../store";
import type { RecordDetail, RecordPage } from "../types";
import { Code } from "../ui";
import { CallTable } from "./CallTable";

export function describeDecision({ approved, by, at, reason }: NonNullable<RecordDetail["decision"]>): string {
  const parts = [approved ? "approved" : "denied", by && `by ${by}`, at && `on ${new Date(at).toLocaleString()}`];
  return parts.filter(Boolean).join(" ") + (reason ? `: ${reason}` : "");
}

export function Recorded({ id }: { id: string | null }): VNode | null {
  const isKept = id && server.value.status?.has_history;
  const record = useLoad(id ?? "", async () => (isKept ? get<RecordDetail>(path`/history/calls/${id}`) : null)).data;
  if (!record) return null;
  return (
    <>
      {record.decision && <p class="quiet">It was {describeDecision(record.decision)}</p>}
      <CauseAndCalls record={record} />
    </>
  );
}

export function CauseAndCalls({ record }: { record: RecordDetail }): VNode {
  return (
    <>
      {record.cause !== null && (
        <>
          <h3>The cause, which the model did not read</h3>
          <Code text={record.cause} />
        </>
      )}
      {record.has_nested && <NestedCalls record={record} />}
    </>
  );
}

function NestedCalls({ record }: { record: RecordDetail }): VNode {
  const page = useLoad(
    record.id,
    () => get<RecordPage>(path`/history/calls?parent=${record.id}`),
    0,
    record.status ? 0 : 1000,
  ).data;
  return (
    <section class="stack tight" aria-label="The calls that it made">
      <h3>The calls that it made</h3>
      {page?.next && (
        <p class="quiet">These are the last {page.records.length}. Its row in the history unfolds to all.</p>
      )}
      {page && (
        <CallTable
          records={page.records.toReversed()}
          current={null}
          linkTo={(call) => href(["history", "calls"], { call })}
        />
      )}
    </section>
  );
}
