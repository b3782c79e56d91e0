import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { isObject, member, pretty, tryParse, write, type Json } from "../json";
import { OutcomeView } from "../result/Outcome";
import { useStore } from "../store";
import type { ToolDetail } from "../types";
import { Note, Switch } from "../ui";
import { Asking } from "./Asking";
import { cancelRun, type Bench, type Draft } from "./bench";
import { Field } from "./Field";
import { seed, shapeOf, type Schema } from "./schema";
import { Approval, ProgressBar } from "./Waiting";

interface Props {
  tool: ToolDetail;
  bench: Bench;
  /** Unsaved code, to run in the tool's place. */
  draft?: Draft;
}

/** With the blanks of a schema that is new, or has changed while its code is written. */
function fitted(value: Json, schema: Schema, dropsStrays: boolean): Json {
  const [blank, shape] = [seed(schema, schema), shapeOf(schema, schema)];
  if (!isObject(value) || !isObject(blank)) return value ?? blank ?? {};
  if (!dropsStrays || shape.kind !== "object" || shape.others) return value;
  return Object.fromEntries(shape.members.map(([name]) => [name, member(value, name) ?? blank[name]]));
}

/** An empty box of a required text gives an empty text. Only a read-only tool gets that unasked, since the box may be an oversight. */
function withEmptyTexts(value: Json, schema: Schema): Json {
  const shape = shapeOf(schema, schema);
  if (!isObject(value) || shape.kind !== "object") return value;
  const takesEmpty = ([name, own]: [string, Schema]) => {
    const {
      kind,
      schema: { minLength, format, pattern },
    } = shapeOf(own, schema);
    return (
      kind === "string" &&
      !minLength &&
      !format &&
      !pattern &&
      shape.schema.required?.includes(name) &&
      member(value, name) === undefined
    );
  };
  return { ...value, ...Object.fromEntries(shape.members.filter(takesEmpty).map(([name]) => [name, ""])) };
}

export function Runner({ tool, bench, draft }: Props): VNode {
  const { mode, value, text, generation, hint, call } = useStore(bench);
  const [form, result] = [useRef<HTMLFormElement>(null), useRef<HTMLElement>(null)];
  const schemaText = JSON.stringify(tool.input_schema);
  useLayoutEffect(() => {
    bench.update({
      value: fitted(bench.value.value, tool.input_schema, !!draft),
      generation: bench.value.generation + 1,
    });
  }, [schemaText, bench]);
  useLayoutEffect(
    () => bench.keep(write(fitted(undefined, tool.input_schema, false)), tool.policy.secrets.length > 0),
    [bench, mode, value, text, call?.arguments],
  );
  const seen = useRef(call?.outcome);
  useEffect(() => {
    if (!call?.outcome || call.outcome === seen.current) return;
    const faulty = form.current?.querySelector<HTMLElement>("[aria-invalid=true]");
    if (faulty) faulty.focus();
    else result.current?.scrollIntoView({ block: "nearest" });
  }, [call?.outcome]);
  const run = (event: Event) => {
    event.preventDefault();
    const clash = form.current?.querySelector<HTMLElement>("[data-clashes]");
    if (clash) return clash.focus();
    if (tool.read_only && mode === "Form")
      bench.update({ value: withEmptyTexts(bench.value.value, tool.input_schema) });
    void bench.run(tool.name, draft);
  };
  const { faults = [], repairs = [] } = call?.outcome ?? {};
  const marks = [
    ...faults.map((fault) => ({ ...fault, isFault: true })),
    ...repairs.map((repair) => ({ ...repair, isFault: false })),
  ];
  return (
    <>
      <form
        ref={form}
        class="card stack"
        aria-label="Arguments"
        noValidate
        onSubmit={run}
        onKeyDown={(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && run(event)}
      >
        <div class="row">
          <h2 class="grow">Arguments</h2>
          <Switch
            label="How to give the arguments"
            options={["Form", "JSON"]}
            value={mode}
            onChange={(next) => bench.switchTo(next)}
          />
        </div>
        {hint && (
          <div role="alert">
            <Note tone="warn">{hint}</Note>
          </div>
        )}
        {mode === "JSON" ? (
          <textarea
            class="mono tall"
            aria-label="Arguments as JSON"
            aria-invalid={faults.length > 0}
            spellcheck={false}
            value={text}
            onInput={(event) => bench.update({ text: event.currentTarget.value })}
          />
        ) : (
          value !== undefined && (
            <Field
              key={generation}
              schema={tool.input_schema}
              root={tool.input_schema}
              path=""
              isRequired
              value={value}
              sent={marks.length ? tryParse(call!.arguments) : undefined}
              onChange={(next) => bench.update({ value: next ?? {} })}
              marks={marks}
              secrets={tool.policy.secrets}
            />
          )
        )}
        <div class="row">
          <button class="primary" aria-disabled={call?.isRunning} title="Ctrl+Enter">
            {draft ? "Test" : "Run"}
          </button>
          {call?.isRunning && call.runId && (
            <button type="button" onClick={() => cancelRun(call.runId!)}>
              Cancel
            </button>
          )}
          {call?.isRunning && !call.questions.length && !call.forms.length && <ProgressBar progress={call.progress} />}
          {draft && !call?.isRunning && (
            <span class="quiet">
              Runs the unsaved code{tool.read_only ? "." : ". What it changes is really changed."}
            </span>
          )}
        </div>
      </form>
      {call?.questions.map((question) => (
        <Approval key={question.approval_id} runId={call.runId!} question={question} />
      ))}
      {call?.forms.map((form) => (
        <Asking key={form.question_id} runId={call.runId!} form={form} />
      ))}
      {call?.error && <Note tone="bad">{call.error}</Note>}
      <section ref={result} aria-label="Result" hidden={!call?.outcome}>
        {call?.outcome && (
          <OutcomeView
            outcome={call.outcome}
            seconds={call.seconds}
            changed={
              call.code !== draft?.code
                ? "code has"
                : pretty(call.arguments) !== pretty(bench.arguments)
                  ? "arguments have"
                  : undefined
            }
          />
        )}
      </section>
    </>
  );
}
