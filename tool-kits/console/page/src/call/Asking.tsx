// The form through which a running tool asks the person.

import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { path, request, written } from "../api";
import { write, type Json } from "../json";
import { report } from "../state";
import type { Form } from "../types";
import { Field } from "./Field";
import { seed, type Schema } from "./schema";

export function Asking({ runId, form }: { runId: string; form: Form }): VNode {
  const [schema] = useState<Schema>(() => JSON.parse(form.schema));
  const [value, setValue] = useState<Json>(() => seed(schema, schema) ?? {});
  const card = useRef<HTMLFormElement>(null);
  useEffect(() => card.current?.scrollIntoView({ block: "nearest" }), []);
  const isSent = useRef(false);
  const send = (answer: Json) => {
    if (isSent.current) return;
    isSent.current = true;
    request("POST", path`/runs/${runId}/answers`, written(write({ question_id: form.question_id, answer }))).catch(
      (error) => {
        isSent.current = false;
        report(error);
      },
    );
  };
  const submit = (event: Event) => {
    event.preventDefault();
    send(value);
  };
  return (
    <form class="card stack" aria-label="Question" noValidate onSubmit={submit} ref={card}>
      <p class="prose" role="alert">
        <code>{form.tool}</code> asks: {form.message}
      </p>
      <Field
        schema={schema}
        root={schema}
        path=""
        isRequired
        value={value}
        onChange={(next) => setValue(next ?? {})}
        sent={value}
        marks={[]}
        secrets={[]}
      />
      <div class="row">
        <button class="primary">Answer</button>
        <button type="button" onClick={() => send(null)}>
          Decline
        </button>
      </div>
    </form>
  );
}
