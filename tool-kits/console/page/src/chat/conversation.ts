// The chat's events, folded into what the page shows.

import { readEvents } from "../api";
import { counted, words } from "../format";
import { keep, recall } from "../kept";
import { inSession, refreshSession, report, server, session } from "../state";
import { messageOf, Store } from "../store";
import type { Artifact, Form, Outcome, Progress, Question, RunEvent } from "../types";
import { askerOf } from "./asker";

export interface Asked {
  question: Question;
  approved?: boolean;
}

export interface CallEntry {
  kind: "call";
  id: string;
  tool: string;
  arguments: string | null;
  approvals: Asked[];
  progress?: Progress;
  outcome?: Outcome;
}

export type Entry =
  | { kind: "prompt"; text: string; artifacts: Artifact[] }
  | { kind: "text" | "thinking"; text: string; isOpen: boolean }
  | CallEntry
  | ({ kind: "approval" } & Asked)
  | { kind: "question"; form: Form; answer?: string | null }
  | { kind: "remark"; text: string }
  | { kind: "end"; text: string; isFailure: boolean; canGoOn: boolean };

interface State {
  sessionId?: string;
  /** Of the tools that the chat began with. */
  revision?: number;
  entries: Entry[];
  isRunning: boolean;
  runId?: string;
  /** Whether a chat was cleared, and can be brought back. */
  hasEarlier?: boolean;
}

export const chat = new Store<State>({ entries: [], isRunning: false });
export const unsent = new Store<{ text: string; artifacts: Artifact[] }>(
  recall("message") ?? { text: "", artifacts: [] },
);
unsent.subscribe(() => keep("message", unsent.value));

const closed = (entries: Entry[]): Entry[] =>
  entries.map((entry) => ("isOpen" in entry && entry.isOpen ? { ...entry, isOpen: false } : entry));

function changeLast(entries: Entry[], isWanted: (entry: Entry) => boolean, change: object): Entry[] {
  const index = entries.findLastIndex(isWanted);
  return index < 0 ? entries : entries.with(index, { ...entries[index], ...change });
}

function fold(entries: Entry[], event: RunEvent): Entry[] {
  const last = entries.at(-1);
  switch (event.type) {
    case "prompt":
      return [...entries, { kind: "prompt", text: event.text, artifacts: event.artifacts }];
    case "text":
    case "thinking":
      if (last?.kind === event.type && last.isOpen) return entries.with(-1, { ...last, text: last.text + event.text });
      return [...entries, { kind: event.type, text: event.text, isOpen: true }];
    case "turn":
      return closed(entries);
    case "retry":
      return [
        ...entries.filter((entry) => !("isOpen" in entry && entry.isOpen)),
        { kind: "remark", text: `Asking the model again: ${event.cause}` },
      ];
    case "call_started":
      return [
        ...entries,
        { kind: "call", id: event.call_id, tool: event.tool, arguments: event.arguments, approvals: [] },
      ];
    case "progress":
      return changeLast(
        entries,
        (entry) => entry.kind === "call" && !entry.outcome && (event.call_id ?? entry.id) === entry.id,
        { progress: event },
      );
    case "call_ended":
      return changeLast(entries, (entry) => entry.kind === "call" && entry.id === event.call_id, {
        outcome: event.outcome,
      });
    case "approval": {
      const run = entries.slice(entries.findLastIndex((entry) => entry.kind === "end") + 1);
      const asker = askerOf(
        event,
        run.filter((entry): entry is CallEntry => entry.kind === "call" && !entry.outcome),
      );
      if (!asker) return [...entries, { kind: "approval", question: event }];
      return changeLast(entries, (entry) => entry === asker, { approvals: [...asker.approvals, { question: event }] });
    }
    case "decided": {
      const decide = <T extends Asked>(asked: T): T =>
        asked.question.approval_id === event.approval_id ? { ...asked, approved: event.approved } : asked;
      return entries.map((entry) => {
        if (entry.kind === "call") return { ...entry, approvals: entry.approvals.map(decide) };
        return entry.kind === "approval" ? decide(entry) : entry;
      });
    }
    case "question":
      return [...entries, { kind: "question", form: event }];
    case "answered":
      return changeLast(entries, (entry) => entry.kind === "question" && entry.form.question_id === event.question_id, {
        answer: event.answer,
      });
    case "stopped": {
      const tokens = event.input_tokens + event.output_tokens;
      const isSilent = event.stop === "done" && !(last?.kind === "text" && last.text.trim());
      const said = [
        isSilent && "The model gave no answer",
        event.stop !== "done" && `Stopped: ${words(event.stop)}`,
        tokens > 0 && counted(tokens, "token"),
      ];
      return [
        ...closed(entries),
        {
          kind: "end",
          text: said.filter(Boolean).join(" · "),
          isFailure: false,
          canGoOn: !["done", "refusal"].includes(event.stop),
        },
      ];
    }
    case "failed":
      return [...closed(entries), { kind: "end", text: event.error, isFailure: true, canGoOn: true }];
    default:
      return entries;
  }
}

/** Shows what the server has of this session's chat, as after the page is loaded again. */
export async function catchUp(): Promise<void> {
  const sessionId = session.value?.id;
  if (chat.value.sessionId === sessionId || chat.value.isRunning) return;
  let entries: Entry[] = [];
  await readEvents(await inSession("GET", "/chat"), (event) => (entries = fold(entries, event)));
  if (!chat.value.isRunning && sessionId === session.value?.id) chat.set({ sessionId, entries, isRunning: false });
}

/** Without a message, the agent goes on from where it stopped. A message that is refused goes back into its box. */
export async function send(message?: typeof unsent.value): Promise<void> {
  if (chat.value.isRunning) return;
  chat.update({ isRunning: true, revision: chat.value.revision ?? server.value.status?.revision });
  if (message) unsent.set({ text: "", artifacts: [] });
  const hear = (event: RunEvent) => {
    chat.update({ entries: fold(chat.value.entries, event), ...(event.type === "started" && { runId: event.run_id }) });
    if (event.type === "call_ended") refreshSession().catch(report);
  };
  try {
    const response = await inSession("POST", "/chat", {
      text: message?.text,
      artifacts: message?.artifacts.map(({ id }) => id),
    });
    if (chat.value.sessionId !== session.value?.id) chat.update({ sessionId: session.value?.id, entries: [] });
    await readEvents(response, hear).catch((error) => hear({ type: "failed", error: messageOf(error) }));
  } catch (error) {
    const { text, artifacts } = unsent.value;
    if (message)
      unsent.set({
        text: [message.text, text].filter(Boolean).join("\n"),
        artifacts: [...message.artifacts, ...artifacts],
      });
    report(error);
  }
  chat.update({ isRunning: false, runId: undefined });
}

export async function clear(): Promise<void> {
  await inSession("DELETE", "/chat");
  chat.set({ sessionId: session.value?.id, entries: [], isRunning: false, hasEarlier: true });
}

export async function restore(): Promise<void> {
  await inSession("POST", "/chat/restore");
  chat.set({ entries: [], isRunning: false });
  await catchUp();
}
