// An outcome twice: as a person sees it, and as the model reads it.

import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { counted, duration, size } from "../format";
import { Recorded } from "../history/Recorded";
import { isObject, pretty, tryParse, type Json } from "../json";
import { href } from "../route";
import { server } from "../state";
import type { Outcome, Remark } from "../types";
import { Badge, Code, EndingBadge, Facts, Fold, Note } from "../ui";
import { PartView, Rendered } from "./Parts";
import { Value } from "./Value";

const LOGS = ["printed", "traceback"];

interface Props {
  outcome: Outcome;
  seconds?: number;
  /** What has changed since. */
  changed?: "code has" | "arguments have";
}

export function OutcomeView({ outcome, seconds, changed }: Props): VNode {
  return (
    <div class="card stack">
      <div class="row" role="status">
        <h2>Result</h2>
        {changed ? <Badge tone="warn">stale</Badge> : <EndingBadge of={outcome} />}
        {outcome.cached && <Badge>cached</Badge>}
        <span class="quiet grow">{seconds !== undefined && duration(seconds)}</span>
        <RecordLink outcome={outcome} />
      </div>
      {changed && <p class="quiet">The {changed} changed since this result. Run it again.</p>}
      <Repairs repairs={outcome.repairs} />
      {outcome.audit_error && <Note tone="warn">{`The call could not be recorded: ${outcome.audit_error}`}</Note>}
      <div class="columns views">
        <section class="stack" aria-label="As a person sees it">
          <h3>As a person sees it</h3>
          <ForPerson outcome={outcome} />
        </section>
        <section class="stack" aria-label="As the model reads it">
          <h3>As the model reads it</h3>
          <ForModel outcome={outcome} />
        </section>
      </div>
      <Recorded id={outcome.record_id} />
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

/** A `Reply` wraps its content, and so does an error. A tool's own value may look like either, with another status. */
function unwrap(text: string, status: Outcome["status"]): { content: Json; error?: string } {
  const value = /^[[{]/.test(text) ? tryParse(text) : undefined;
  if (value === undefined) return { content: text };
  const isEnvelope =
    isObject(value) &&
    value.status === status &&
    Object.keys(value).every((key) =>
      ["status", "content", "metadata", "instructions", ...(status === "error" ? ["kind", "error"] : [])].includes(key),
    );
  return isEnvelope
    ? { content: value.content ?? value.instructions ?? value.metadata, error: value.error as string | undefined }
    : { content: value };
}

export function ErrorNote({ text }: { text: string }): VNode {
  return <Note tone="bad">{String(unwrap(text, "error").error ?? text)}</Note>;
}

function ForPerson({ outcome }: { outcome: Outcome }): VNode {
  const { content } = useMemo(() => unwrap(outcome.text, outcome.status), [outcome]);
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
      {isShown &&
        isObject(content) &&
        Array.isArray(content.notes) &&
        content.notes.map((note) => <Note tone="warn">{String(note)}</Note>)}
      <Rendered outcome={outcome} />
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

/** What the tool noted for the application. No model reads it. */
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
        <Fold summary="Notes for the application">
          <Facts rows={others.map(([key, text]) => [key, <span class="prose">{text}</span>])} />
        </Fold>
      )}
    </>
  );
}
