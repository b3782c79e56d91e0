// An outcome twice: as a person sees it, and as the model reads it.

import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { counted, duration, size } from "../format";
import { isObject, pretty, tryParse, type Json } from "../json";
import { href } from "../route";
import { server } from "../state";
import type { Outcome, Remark } from "../types";
import { Badge, Code, EndingBadge, Facts, Fold, Note } from "../ui";
import { metricsIn, PartView, Rendered } from "./Parts";
import { Value } from "./Value";

const LOGS = ["printed", "traceback"];

interface Props {
  tool: string;
  /** The arguments. */
  sent: string | null;
  outcome: Outcome;
  seconds?: number;
  /** Whether the code has changed since. */
  isStale?: boolean;
}

export function OutcomeView({ tool, sent, outcome, seconds, isStale }: Props): VNode {
  return (
    <div class="card stack">
      <div class="row" role="status">
        <h2>Result</h2>
        {isStale ? <Badge tone="warn">stale</Badge> : <EndingBadge of={outcome} />}
        {outcome.cached && <Badge>cached</Badge>}
        <span class="quiet grow">{seconds !== undefined && duration(seconds)}</span>
        <RecordLink outcome={outcome} />
      </div>
      {isStale && <p class="quiet">The code has changed since this result. Test it again.</p>}
      <Repairs repairs={outcome.repairs} />
      {outcome.audit_error && <Note tone="warn">{`The call could not be recorded: ${outcome.audit_error}`}</Note>}
      <div class="columns views">
        <section class="stack" aria-label="As a person sees it">
          <h3>As a person sees it</h3>
          <ForPerson outcome={outcome} metrics={metricsIn(tool, sent)} />
        </section>
        <section class="stack" aria-label="As the model reads it">
          <h3>As the model reads it</h3>
          <ForModel outcome={outcome} />
        </section>
      </div>
      <Notes notes={outcome.notes} />
    </div>
  );
}

export function RecordLink({ outcome: { record_id } }: { outcome: Outcome }): VNode | null {
  return record_id && server.value.status?.has_history ? (
    <a href={href(["history", "calls"], { call: record_id })}>See in history</a>
  ) : null;
}

export function Repairs({ repairs }: { repairs: Remark[] }): VNode | null {
  if (!repairs.length) return null;
  return (
    <Note tone="warn">
      <b>Repaired before it ran</b>
      <ul>
        {repairs.slice(0, 10).map(({ path, message }) => (
          <li>
            {path && (
              <>
                <code>{path}</code>:{" "}
              </>
            )}
            {message}
          </li>
        ))}
        {repairs.length > 10 && <li>and {repairs.length - 10} more</li>}
      </ul>
    </Note>
  );
}

/** A `Reply` wraps its content, and so does an error. */
function unwrap(text: string): { content: Json; error?: string } {
  const value = /^[[{]/.test(text) ? tryParse(text) : undefined;
  if (value === undefined) return { content: text };
  const isEnvelope =
    isObject(value) &&
    ["success", "no_data", "error"].includes(value.status as string) &&
    Object.keys(value).every((key) => ["status", "content", "metadata", "instructions", "kind", "error"].includes(key));
  return isEnvelope
    ? { content: value.content ?? value.instructions, error: value.error as string | undefined }
    : { content: value };
}

export function ErrorNote({ text }: { text: string }): VNode {
  return <Note tone="bad">{String(unwrap(text).error ?? text)}</Note>;
}

function ForPerson({ outcome, metrics }: { outcome: Outcome; metrics: number }): VNode {
  const { content } = useMemo(() => unwrap(outcome.text), [outcome]);
  // A table, or text that is for the person alone, is the tool's own way to show its result.
  const isShown = outcome.parts.some(
    (part) => part.for_person && (part.type === "table" || (part.type === "markdown" && !part.for_model)),
  );
  const isEmpty = content === undefined || content === "" || outcome.status === "no_data";
  return (
    <>
      {outcome.status === "error" ? (
        <ErrorNote text={outcome.text} />
      ) : isShown ? null : isEmpty ? (
        <p class="quiet">{outcome.status === "no_data" ? "It found nothing." : "It is done, and has no result."}</p>
      ) : (
        <Value value={content} />
      )}
      <Rendered outcome={outcome} metrics={metrics} />
    </>
  );
}

export function ForModel({ outcome }: { outcome: Pick<Outcome, "text"> & Partial<Outcome> }): VNode {
  const { text, parts = [] } = outcome;
  const indented = useMemo(() => (/^[[{]/.test(text) ? pretty(text) : text), [text]);
  const bytes = useMemo(() => new Blob([text]).size, [text]);
  const extras = parts.filter((part) => part.for_model);
  return (
    <>
      <Code text={text} />
      <p class="quiet small">
        {size(bytes)}, or about {counted(Math.ceil(bytes / 4), "token")}
      </p>
      {indented !== text && text.length > 80 && (
        <Fold summary="Indented">
          <Code text={indented} />
        </Fold>
      )}
      {extras.length > 0 && (
        <Fold
          summary={`With ${extras
            .slice(0, 10)
            .map((part) => part.type)
            .join(", ")}`}
        >
          {extras.map((part) => (
            <PartView part={part} />
          ))}
        </Fold>
      )}
    </>
  );
}

/** What the tool noted for the host. No model reads it. */
export function Notes({ notes }: { notes: Record<string, string> }): VNode {
  const others = Object.entries(notes).filter(([key]) => !LOGS.includes(key));
  return (
    <>
      {LOGS.filter((key) => notes[key]).map((key) => (
        <div class="stack tight">
          <h3>{key === "printed" ? "Printed" : "Traceback"}</h3>
          <Code text={notes[key]} />
        </div>
      ))}
      {others.length > 0 && (
        <Fold summary="Notes for the host">
          <Facts rows={others.map(([key, text]) => [key, <span class="prose">{text}</span>])} />
        </Fold>
      )}
    </>
  );
}
