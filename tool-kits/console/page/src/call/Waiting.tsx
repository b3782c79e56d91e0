// What a running call shows: its progress, and the question whether it may go on.

import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { path, request } from "../api";
import { Arguments } from "../result/Arguments";
import { report } from "../state";
import type { Progress, Question } from "../types";

export function ProgressBar({ progress }: { progress?: Progress }): VNode {
  const count = progress && (progress.total ? `${progress.done} of ${progress.total}` : String(progress.done));
  return (
    <div class="row">
      {progress?.total ? (
        <progress key="known" aria-label="Progress" value={progress.done} max={progress.total} />
      ) : (
        <progress key="unknown" aria-label="Progress" />
      )}
      <span class="quiet">{progress ? [progress.message, count].filter(Boolean).join(" · ") : "Running…"}</span>
    </div>
  );
}

export function Approval({ runId, question }: { runId: string; question: Question }): VNode {
  const [reason, setReason] = useState("");
  const card = useRef<HTMLDivElement>(null);
  useEffect(() => card.current?.scrollIntoView({ block: "nearest" }), []);
  const isSent = useRef(false);
  // The second click of a double click could land on the next approval, which moves into this one's place.
  const decide = (approve: boolean, clicks = 1) => {
    if (isSent.current || clicks > 1) return;
    isSent.current = true;
    request("POST", path`/runs/${runId}/decisions`, { approval_id: question.approval_id, approve, reason }).catch(
      (error) => {
        isSent.current = false;
        report(error);
      },
    );
  };
  return (
    <div class="note warn stack" role="group" aria-label="Approval" ref={card}>
      {question.question ? (
        <b role="alert">{question.question}</b>
      ) : (
        <>
          <b role="alert">
            <code>{question.tool}</code> needs your approval to run with:
          </b>
          <Arguments text={question.arguments} />
        </>
      )}
      <div class="row">
        <button type="button" class="primary" onClick={({ detail }) => decide(true, detail)}>
          Approve
        </button>
        <button type="button" onClick={({ detail }) => decide(false, detail)}>
          Deny
        </button>
        <input
          class="grow"
          aria-label="Reason for denying"
          placeholder="A reason for denying, which the model reads"
          value={reason}
          onInput={(event) => setReason(event.currentTarget.value)}
          onKeyDown={(event) => event.key === "Enter" && !event.isComposing && decide(false)}
        />
      </div>
    </div>
  );
}
