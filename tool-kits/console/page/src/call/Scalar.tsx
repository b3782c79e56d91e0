// The controls for single values. One that is left empty is left out of the call.

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { moment } from "../format";
import { plain, Spelt, tryParse, write, type Json } from "../json";
import { session } from "../state";
import { useStore } from "../store";
import { submitOnEnter } from "../ui";
import type { Control, FieldProps } from "./Frame";
import { choiceName, type Shape } from "./schema";

const NUMBER = /^\s*\+?(-?)(?=\.?\d)(0|[1-9]\d*)?(?:\.(\d*))?([eE][+-]?\d+)?\s*$/;
const ABOUT_FILES = /artifact|file|upload|attachment/i;
const EXAMPLES: Record<string, string> = { date: "2026-01-31", "date-time": "2026-01-31T09:30:00Z" };

type Props = { field: FieldProps; shape: Shape; control: Control };

/** Such as `.1` or `+5.`, as JSON spells it. */
function toSpelt(typed: string): Spelt | undefined {
  const parts = NUMBER.exec(typed);
  if (!parts) return undefined;
  const [, sign, whole = "0", fraction, exponent = ""] = parts;
  return new Spelt(`${sign}${whole}${fraction ? `.${fraction}` : ""}${exponent}`, typed);
}

export function Scalar(props: Props): VNode {
  const { field, shape } = props;
  if (shape.kind === "choice") return <Menu {...props} choices={shape.choices} />;
  if (shape.kind === "boolean") return <Menu {...props} choices={[true, false]} />;
  if (shape.kind === "any") return <Anything {...props} />;
  const text = field.value === undefined ? "" : field.value instanceof Spelt ? field.value.typed : plain(field.value);
  // What is no number goes as text, so that the server says what is wrong with it.
  const take = (typed: string) => field.onChange((shape.kind === "number" && toSpelt(typed)) || typed || undefined);
  const example = shape.schema.default ?? EXAMPLES[String(shape.schema.format)];
  const common = {
    ...props.control,
    value: text,
    placeholder: field.value === "" ? "(an empty text)" : example === undefined ? undefined : plain(example),
    onInput: (event: Event) => take((event.currentTarget as HTMLInputElement).value),
  };
  if (field.secrets.includes(field.path.split(/[.[]/)[0]))
    return <input {...common} type="password" autoComplete="off" />;
  if (shape.kind === "number") return <input {...common} type="text" class="short" autoComplete="off" />;
  if (field.path === "code") return <textarea {...common} class="mono tall" spellcheck={false} />;
  const isMissing = field.value === undefined && field.isRequired && field.marks.some((mark) => mark.isFault);
  return (
    <div class="row">
      <textarea {...common} class="grow" rows={1} spellcheck={false} onKeyDown={submitOnEnter} />
      {ABOUT_FILES.test(`${field.path} ${shape.schema.description}`) && <FileMenu field={field} />}
      {isMissing && (
        <button type="button" aria-label={`Give an empty text as ${field.path}`} onClick={() => field.onChange("")}>
          Empty text
        </button>
      )}
    </div>
  );
}

function Menu({ field, shape, control, choices }: Props & { choices: Json[] }): VNode {
  const at = field.value === undefined ? -1 : choices.findIndex((choice) => write(choice) === write(field.value));
  const fallback = shape.schema.default ?? undefined;
  return (
    <select {...control} value={at} onChange={(event) => field.onChange(choices[Number(event.currentTarget.value)])}>
      <option value={-1}>
        {field.isRequired
          ? "Choose…"
          : fallback === undefined
            ? "(left out)"
            : `(default: ${choiceName(fallback, choices)})`}
      </option>
      {choices.map((choice, index) => (
        <option value={index}>{choiceName(choice, choices)}</option>
      ))}
    </select>
  );
}

function FileMenu({ field }: { field: FieldProps }): VNode | null {
  const files = useStore(session)?.artifacts ?? [];
  if (!files.length) return null;
  const chosen = files.find((file) => file.id === field.value)?.id ?? "";
  return (
    <select
      class="short"
      aria-label={`Use a file for ${field.path}`}
      value={chosen}
      onChange={(event) => field.onChange(event.currentTarget.value || undefined)}
    >
      <option value="">Use a file…</option>
      {files.map((file) => (
        <option value={file.id}>
          {files.some((other) => other !== file && other.name === file.name)
            ? `${file.name} (${moment(file.created_at)})`
            : file.name}
        </option>
      ))}
    </select>
  );
}

/** JSON, or else plain text. */
function Anything({ field: { value, onChange }, control }: Props): VNode {
  const isBare = typeof value === "string" && value !== "" && tryParse(value) === undefined;
  const [text, setText] = useState(value === undefined ? "" : isBare ? value : write(value));
  const take = (typed: string) => {
    const parsed = tryParse(typed);
    setText(typed);
    onChange(parsed === undefined ? typed || undefined : parsed);
  };
  return (
    <textarea
      {...control}
      class="mono"
      rows={1}
      spellcheck={false}
      placeholder="JSON or text"
      value={text}
      onInput={(event) => take(event.currentTarget.value)}
      onKeyDown={submitOnEnter}
    />
  );
}
