// One tool's arguments and its latest call.

import { path, readEvents, request } from "../api";
import { isObject, parse, pretty, tryParse, write, type Json } from "../json";
import { forget, guard, keep, recall } from "../kept";
import { inSession, refreshSession, report } from "../state";
import { messageOf, Store } from "../store";
import type { Form, Outcome, Progress, Question } from "../types";

/** A form with more fields than this would be slow, and of no use. */
const LONGEST_FORM = 20_000;

/** Unsaved code. `was` is the file that it came from, if that has another name. */
export interface Draft {
  file: string;
  code: string;
  was?: string;
}

export interface Call {
  arguments: string;
  /** The unsaved code that it ran. */
  code?: string;
  isRunning: boolean;
  runId?: string;
  progress?: Progress;
  questions: Question[];
  forms: Form[];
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

/** Why the form cannot show this text, if it cannot. */
function misfit(text: string): string | undefined {
  try {
    if (!isObject(parse(text.trim() || "{}"))) return "The form shows only a JSON object, and this is another value.";
  } catch (error) {
    return `The form cannot show this, as it is not valid JSON: ${messageOf(error)}.`;
  }
  const isModest = text.length < LONGEST_FORM && text.split(/[[{]/).length < 100;
  return isModest ? undefined : "This is too large for the form.";
}

export class Bench extends Store<State> {
  /** `name` is what its arguments are kept under. */
  constructor(public name: string) {
    super({ mode: "Form", text: "{}", generation: 0 });
    const kept = recall<Pick<State, "mode" | "text">>(name);
    if (kept?.mode === "Form") this.fill(kept.text);
    else if (kept) this.update(kept);
  }

  /** Makes the arguments outlast a reload. Those that may hold a secret are never stored. */
  keep(blank: string, takesSecrets: boolean): void {
    const [text, { mode, call }] = [this.arguments, this.value];
    if (text === blank || (takesSecrets && text === call?.arguments)) forget(this.name);
    else if (takesSecrets) guard(this.name);
    else keep(this.name, { mode, text });
  }

  get arguments(): string {
    return this.value.mode === "Form" ? write(this.value.value ?? {}) : this.value.text;
  }

  /** In the form if it can be, and otherwise as raw text. */
  fill(text: string, hint?: string): void {
    const fits = !misfit(text);
    this.update({
      mode: fits ? "Form" : "JSON",
      value: fits ? tryParse(text.trim() || "{}") : undefined,
      text: fits ? pretty(text) : text,
      generation: this.value.generation + 1,
      hint,
    });
  }

  switchTo(mode: State["mode"]): void {
    if (mode === this.value.mode) return;
    if (mode === "JSON") return this.update({ mode, text: pretty(this.arguments), hint: undefined });
    const reason = misfit(this.value.text);
    this.fill(this.value.text, reason && `${reason} You can still run it, as a model might send it.`);
  }

  async run(tool: string, draft?: Draft): Promise<void> {
    if (this.value.call?.isRunning) return;
    this.update({
      hint: undefined,
      call: { arguments: this.arguments, code: draft?.code, isRunning: true, questions: [], forms: [] },
    });
    const change = (part: Partial<Call>) => this.update({ call: { ...this.value.call!, ...part } });
    try {
      await readEvents(await inSession("POST", "/calls", { tool, arguments: this.arguments, draft }), (event) => {
        const { questions, forms } = this.value.call!;
        if (event.type === "started") change({ runId: event.run_id });
        if (event.type === "progress") change({ progress: event });
        if (event.type === "approval") change({ questions: [...questions, event] });
        if (event.type === "decided")
          change({ questions: questions.filter((open) => open.approval_id !== event.approval_id) });
        if (event.type === "question") change({ forms: [...forms, event] });
        if (event.type === "answered")
          change({ forms: forms.filter((open) => open.question_id !== event.question_id) });
        if (event.type === "outcome") change({ outcome: event.outcome, seconds: event.seconds });
      });
      refreshSession().catch(report);
    } catch (error) {
      change({ error: messageOf(error) });
    }
    change({ isRunning: false, questions: [], forms: [] });
  }
}

const benches = new Map<string, Bench>();

export function benchOf(key: string): Bench {
  if (!benches.has(key)) benches.set(key, new Bench(`tool:${key}`));
  return benches.get(key)!;
}
