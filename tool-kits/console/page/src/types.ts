// What the API sends. api/v1/openapi.json explains each member.

import type { Schema } from "./call/schema";
import type { Json } from "./json";

export interface Status {
  version: string;
  caller: string;
  revision: number;
  has_chat: boolean;
  why_no_chat: string | null;
  problems: string[];
  has_history: boolean;
  editing: { folder: string; endings: string[] } | null;
  most_upload_bytes: number;
}

export interface Key {
  name: string;
  type_name: string;
  optional: boolean;
}

export interface Policy {
  timeout_seconds: number;
  retries: number;
  cache_seconds: number | null;
  concurrency: number | null;
  shared_concurrency: number | null;
  rates: { runs: number; seconds: number; per_caller: boolean; shared: boolean }[];
  needs_approval: boolean;
  keeps_oversized: boolean;
  task: boolean;
  remote: boolean;
  queue: string | null;
  roles: string[][];
  has_conditions: boolean;
  pinned: string[];
  secrets: string[];
}

export interface Tool {
  name: string;
  kind: "tool" | "prompt" | "resource";
  uri: string | null;
  title: string | null;
  purpose: string;
  tags: string[];
  read_only: boolean;
  idempotent: boolean;
  destructive: boolean;
  deferred: boolean;
  source: string;
  requires: Key[];
  provides: Key[];
  policy: Policy;
}

export interface Finding {
  severity: "note" | "warning" | "error";
  tool: string | null;
  dialect: string | null;
  message: string;
}

export interface ToolDetail extends Tool {
  input_schema: Schema;
  output_schema: Schema | null;
  file: string | null;
  dialects: { dialect: string; declarations: Json[]; estimated_tokens: number }[];
  findings: Finding[];
}

export interface Artifact {
  id: string;
  name: string;
  media_type: string;
  size: number;
  created_at: string;
  problem: string | null;
}

export interface Session {
  id: string;
  context: Key[];
  waiting_tools: string[];
  artifacts: Artifact[];
}

export interface Remark {
  path: string;
  message: string;
}

export type Part = { for_model: boolean; for_person: boolean } & (
  | { type: "markdown"; text: string }
  | { type: "table"; columns: string[]; rows: Json[][]; cut: boolean; metrics: number }
  | { type: "image" | "audio"; media_type: string; data: string }
  | { type: "file"; name: string; media_type: string; data: string }
  | { type: "link"; title: string; url: string }
);

export interface Ending {
  status: "success" | "no_data" | "error" | null;
  kind: string | null;
}

export interface Outcome extends Ending {
  text: string;
  faults: Remark[];
  repairs: Remark[];
  parts: Part[];
  artifacts: Artifact[];
  notes: Record<string, string>;
  cached: boolean;
  record_id: string | null;
  audit_error: string | null;
}

export interface Progress {
  tool: string;
  call_id: string | null;
  done: number;
  total: number | null;
  message: string | null;
}

export interface Question {
  approval_id: string;
  tool: string;
  arguments: string;
  question: string | null;
}

/** What a tool asks the person. */
export interface Form {
  question_id: string;
  tool: string;
  message: string;
  schema: string;
}

export type RunEvent =
  | { type: "started"; run_id: string }
  | ({ type: "progress" } & Progress)
  | ({ type: "approval" } & Question)
  | { type: "decided"; approval_id: string; approved: boolean }
  | ({ type: "question" } & Form)
  | { type: "answered"; question_id: string; answer: string | null }
  | { type: "outcome"; outcome: Outcome; seconds: number }
  | { type: "prompt"; text: string; artifacts: Artifact[] }
  | { type: "text" | "thinking"; text: string }
  | { type: "retry"; cause: string }
  | { type: "turn" }
  | { type: "call_started"; call_id: string; tool: string; arguments: string | null }
  | { type: "call_ended"; call_id: string; outcome: Outcome }
  | { type: "stopped"; stop: string; input_tokens: number; output_tokens: number }
  | { type: "failed"; error: string };

export interface Mistake {
  message: string;
  line: number | null;
}

export interface Checked {
  tool: ToolDetail | null;
  mistake: Mistake | null;
  warnings: string[];
}

export interface CallRecord extends Ending {
  id: string;
  parent_id: string | null;
  has_nested: boolean;
  draft: boolean;
  tool: string;
  caller: string;
  tenant: string | null;
  waiting_for_approval: boolean;
  channel: string;
  preview: string;
  repaired: boolean;
  cached: boolean;
  started_at: string;
  seconds: number | null;
}

export interface RecordPage {
  records: CallRecord[];
  next: string | null;
}

export interface RecordDetail extends CallRecord {
  session_id: string;
  agent: string | null;
  arguments: string | null;
  text: string | null;
  cause: string | null;
  faults: Remark[];
  repairs: Remark[];
  notes: Record<string, string>;
  attempts: number;
  decision: { approved: boolean; by: string | null; at: string | null; reason: string | null } | null;
}

export interface Pattern extends Remark {
  calls: number;
  example: string;
}

export interface Usage {
  calls: number;
  errors: number;
  sampled: number;
  latency: { median_seconds: number; p95_seconds: number; max_seconds: number } | null;
  repairs: Pattern[];
  faults: Pattern[];
  failures: Pattern[];
}
