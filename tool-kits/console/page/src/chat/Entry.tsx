import type { VNode } from "preact";
import { Asking } from "../call/Asking";
import { Approval, ProgressBar } from "../call/Waiting";
import { clip } from "../format";
import { Recorded } from "../history/Recorded";
import { Arguments } from "../result/Arguments";
import { Markdown } from "../result/Markdown";
import { ForModel, Notes, RecordLink, Repairs } from "../result/Outcome";
import { ArtifactView, Rendered } from "../result/Parts";
import { Badge, EndingBadge, Fold, Note } from "../ui";
import { send, type Asked, type CallEntry, type Entry } from "./conversation";

interface Props {
  entry: Entry;
  /** Set if the entry is of the run that goes on now. */
  runId?: string;
  isLast: boolean;
}

export function EntryView({ entry, runId, isLast }: Props): VNode | null {
  switch (entry.kind) {
    case "prompt":
      return (
        <div class="said stack tight">
          <span class="unseen">You said:</span>
          {entry.text && <p class="prose">{entry.text}</p>}
          {entry.artifacts.map((artifact) => (
            <ArtifactView artifact={artifact} />
          ))}
        </div>
      );
    case "text":
      return <Markdown text={entry.text} />;
    case "thinking":
      return (
        <Fold summary="Reasoning">
          <p class="prose quiet">{entry.text}</p>
        </Fold>
      );
    case "call":
      return <CallView call={entry} runId={runId} />;
    case "approval":
      return <AskedView asked={entry} runId={runId} />;
    case "question":
      if (entry.answer === undefined && runId) return <Asking runId={runId} form={entry.form} />;
      return (
        <p class="quiet small">
          <code>{entry.form.tool}</code> asked: {clip(entry.form.message, 300)}{" "}
          {entry.answer ? (
            <>
              You answered <code>{clip(entry.answer, 300)}</code>.
            </>
          ) : (
            "It got no answer."
          )}
        </p>
      );
    case "remark":
      return <p class="quiet small">{entry.text}</p>;
    case "end": {
      const goOn = entry.canGoOn && isLast && (
        <button onClick={() => send()}>{entry.isFailure ? "Try again" : "Go on"}</button>
      );
      if (entry.isFailure)
        return (
          <div class="stack tight">
            <Note tone="bad">{entry.text}</Note>
            <div>{goOn}</div>
          </div>
        );
      return entry.text ? (
        <p class="row quiet small">
          {entry.text} {goOn}
        </p>
      ) : null;
    }
  }
}

function AskedView({ asked: { question, approved }, runId }: { asked: Asked; runId?: string }): VNode {
  if (approved === undefined && runId) return <Approval runId={runId} question={question} />;
  return (
    <p class="quiet small">
      {approved === undefined ? "No decision on" : approved ? "You approved" : "You denied"}{" "}
      <code>{question.tool}</code> with <code title={question.arguments}>{clip(question.arguments, 300)}</code>.
    </p>
  );
}

function CallView({ call, runId }: { call: CallEntry; runId?: string }): VNode {
  const { tool, outcome, progress, approvals } = call;
  const openRun = outcome ? undefined : runId;
  const isWaiting = !!openRun && approvals.some(({ approved }) => approved === undefined);
  const summary = (
    <>
      <code>{clip(tool, 64)}</code>
      <span class="quiet preview">{clip(call.arguments ?? "", 200)}</span>
      {!!outcome?.repairs.length && <Badge tone="warn">repaired</Badge>}
      {outcome ? (
        <EndingBadge of={outcome} />
      ) : isWaiting ? (
        <Badge tone="warn">awaits approval</Badge>
      ) : (
        <Badge>{openRun ? "running" : "unfinished"}</Badge>
      )}
    </>
  );
  return (
    <>
      <div class="call">
        <Fold summary={summary}>
          <h3>Arguments</h3>
          {call.arguments === null ? (
            <p class="quiet">They may hold a secret. History has them, masked.</p>
          ) : (
            <Arguments text={call.arguments} />
          )}
          {outcome && (
            <>
              <Repairs repairs={outcome.repairs} />
              <h3>As the model reads it</h3>
              <ForModel outcome={outcome} />
              <Recorded id={outcome.record_id} />
              <Notes notes={outcome.notes} />
              <div>
                <RecordLink outcome={outcome} />
              </div>
            </>
          )}
        </Fold>
      </div>
      {approvals.map((asked) => (
        <AskedView key={asked.question.approval_id} asked={asked} runId={openRun} />
      ))}
      {openRun && progress && !isWaiting && <ProgressBar progress={progress} />}
      {outcome && <Rendered outcome={outcome} isBrief />}
    </>
  );
}
