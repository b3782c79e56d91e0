// One tool's arguments and its latest call.

import { path, readEvents, request } from "../api";
import { isObject, pretty, tryParse, write, type Json } from "../json";
import { inSession, refreshSession, report } from "../state";
import { messageOf, Store } from "../store";
import type { Outcome, Progress, Question } from "../types";

/** A form with more fields than this would be slow, and of no use. */
const LONGEST_FORM = 20_000;

export interface Call {
  arguments: string;
  isRunning: boolean;
  runId?: string;
  progress?: Progress;
  questions: Question[];
  outcome?: Outcome;
  seconds?: number;
  error?: string;
}

interface State {
  mode: "Form" | "JSON";
  value?: Json;
  text: string;
  /** Changes when the value is replaced from outside the form. */
  generation: number;
  hint?: string;
  call?: Call;
}

export const cancelRun = (runId: string): Promise<unknown> =>
  request("POST", path`/runs/${runId}/cancel`).catch(() => {});

export class Bench extends Store<State> {
  constructor() {
    super({ mode: "Form", text: "{}", generation: 0 });
  }

  get arguments(): string {
    return this.value.mode === "Form" ? write(this.value.value ?? {}) : this.value.text;
  }

  /** In the form if it can be, and otherwise as raw text. It says which. */
  fill(text: string, hint?: string): boolean {
    const value = tryParse(text.trim() || "{}");
    const fits = isObject(value) && text.length < LONGEST_FORM && text.split(/[[{]/).length < 100;
    this.update({
      mode: fits ? "Form" : "JSON",
      value,
      text: fits ? pretty(text) : text,
      generation: this.value.generation + 1,
      hint,
    });
    return fits;
  }

  switchTo(mode: State["mode"]): void {
    if (mode === this.value.mode) return;
    if (mode === "JSON") this.update({ mode, text: pretty(this.arguments), hint: undefined });
    else if (!this.fill(this.value.text))
      this.update({
        hint: "The form shows only a valid JSON object of modest size. You can still run this text, as a model might send it.",
      });
  }

  async run(tool: string, draft?: { file: string; code: string }): Promise<void> {
    if (this.value.call?.isRunning) return;
    this.update({ hint: undefined, call: { arguments: this.arguments, isRunning: true, questions: [] } });
    const change = (part: Partial<Call>) => this.update({ call: { ...this.value.call!, ...part } });
    try {
      await readEvents(await inSession("POST", "/calls", { tool, arguments: this.arguments, draft }), (event) => {
        const { questions } = this.value.call!;
        if (event.type === "started") change({ runId: event.run_id });
        if (event.type === "progress") change({ progress: event });
        if (event.type === "approval") change({ questions: [...questions, event] });
        if (event.type === "decided")
          change({ questions: questions.filter((open) => open.approval_id !== event.approval_id) });
        if (event.type === "outcome") change({ outcome: event.outcome, seconds: event.seconds });
      });
      refreshSession().catch(report);
    } catch (error) {
      change({ error: messageOf(error) });
    }
    change({ isRunning: false, questions: [] });
  }
}

const benches = new Map<string, Bench>();

export function benchOf(key: string): Bench {
  if (!benches.has(key)) benches.set(key, new Bench());
  return benches.get(key)!;
}
