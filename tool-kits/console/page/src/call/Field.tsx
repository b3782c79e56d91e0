// The form for a schema. It holds the value as it will be sent, so the form and the raw JSON are one.

import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { isObject, member, type Json, type JsonObject } from "../json";
import { Frame, type FieldProps } from "./Frame";
import { memberPath, outside, within } from "./remarks";
import { Scalar } from "./Scalar";
import { canShow, seed, shapeOf, variantName, variantOf, type Schema, type Shape } from "./schema";

const DEEPEST = 24;

type Props<Kind> = { field: FieldProps; shape: Extract<Shape, { kind: Kind }> };

export function Field(field: FieldProps & { unions?: number }): VNode {
  const own = shapeOf(field.schema, field.root);
  const isTooDeep = field.path.split(/[.[]/).length > DEEPEST || (field.unions ?? 0) > 4;
  // Once a misfit is being edited as JSON, the control must not change under the person's hands.
  const isRaw = useRef(false);
  isRaw.current ||= isTooDeep || !canShow(own, field.value);
  const shape: Shape = isRaw.current ? { schema: own.schema, kind: "any" } : own;
  switch (shape.kind) {
    case "union":
      return <Union field={field} shape={shape} depth={field.unions ?? 0} />;
    case "object":
      return <Members field={field} shape={shape} />;
    case "list":
    case "tuple":
      return <Items field={field} shape={shape} />;
    default:
      return (
        <Frame field={field} shape={own} marks={field.marks}>
          {(control) => <Scalar field={field} shape={shape} control={control} />}
        </Frame>
      );
  }
}

/** The field for a member or an item. */
function inner(field: FieldProps, key: string | number, schema: Schema, onChange: (value: Json) => void): FieldProps {
  const path = typeof key === "number" ? `${field.path}[${key}]` : memberPath(field.path, key);
  const part = (whole: Json) =>
    isObject(whole) ? member(whole, String(key)) : Array.isArray(whole) ? whole[Number(key)] : undefined;
  const { root, secrets } = field;
  return {
    root,
    secrets,
    path,
    schema,
    onChange,
    value: part(field.value),
    sent: part(field.sent),
    marks: within(field.marks, path),
    isRequired: true,
  };
}

function Union({ field, shape, depth }: Props<"union"> & { depth: number }): VNode {
  const { variants } = shape;
  const [at, setAt] = useState(
    field.value === undefined && !field.isRequired ? -1 : variantOf(variants, field.root, field.value),
  );
  const choose = (index: number) => {
    setAt(index);
    field.onChange(variants[index] && seed(variants[index], field.root));
  };
  return (
    <Frame field={field} shape={shape} marks={variants[at] ? [] : field.marks} isGroup>
      {() => (
        <>
          <select
            aria-label={`Kind of ${field.path || "arguments"}`}
            value={at}
            onChange={(event) => choose(Number(event.currentTarget.value))}
          >
            {!field.isRequired && <option value={-1}>(left out)</option>}
            {variants.map((variant, index) => (
              <option value={index}>{variantName(variant, field.root)}</option>
            ))}
          </select>
          {variants[at] && (
            <Field key={at} {...field} schema={variants[at]} label={undefined} isRequired unions={depth + 1} />
          )}
        </>
      )}
    </Frame>
  );
}

/**
 * Keeps the keyboard's place as rows come and go. `generation` changes on a removal, which shifts the rows,
 * so that none keeps the state of the one that was in its place.
 */
function useRows() {
  const list = useRef<HTMLDivElement>(null);
  const [[generation, focus], set] = useState<[number, { selector: string }?]>([0]);
  useLayoutEffect(() => {
    if (focus) list.current?.querySelector<HTMLElement>(focus.selector)?.focus();
  }, [focus]);
  return {
    list,
    generation,
    added: (row: string) => set([generation, { selector: `:scope > ${row} :is(input, select, textarea, button)` }]),
    removed: () => set([generation + 1, { selector: ":scope > .row:last-child button" }]),
  };
}

function Members({ field, shape }: Props<"object">): VNode {
  const [object, rows] = [field.value as JsonObject | undefined, useRows()];
  const set = (key: string) => (value: Json) => field.onChange({ ...object, [key]: value });
  const others = Object.keys(object ?? {}).filter((key) => !shape.members.some(([name]) => name === key));
  const isRequired = (name: string) => shape.schema.required?.includes(name) ?? false;
  // A tag has one value, which the union's menu has set.
  const isTag = ([name, schema]: [string, Schema]) => {
    const own = shapeOf(schema, field.root);
    return (
      own.kind === "choice" && own.choices.length === 1 && isRequired(name) && member(object!, name) === own.choices[0]
    );
  };
  const members = object ? shape.members.filter((entry) => !isTag(entry)) : [];
  const rename = (from: string, to: string) => {
    if (!Object.hasOwn(object!, to))
      field.onChange(
        Object.fromEntries(Object.entries(object!).map(([key, value]) => [key === from ? to : key, value])),
      );
  };
  const remove = (gone: string) => {
    field.onChange(Object.fromEntries(Object.entries(object!).filter(([key]) => key !== gone)));
    rows.removed();
  };
  const add = () => {
    let number = others.length + 1;
    while (Object.hasOwn(object!, `key${number}`)) number++;
    set(`key${number}`)(seed(shape.others!, field.root));
    rows.added(".item:nth-last-child(2)");
  };
  const toggle = () => {
    field.onChange(object ? undefined : seed(field.schema, field.root));
    object ? rows.removed() : rows.added("*");
  };
  const paths = [...members.map(([name]) => name), ...others].map((key) => memberPath(field.path, key));
  return (
    <Frame field={field} shape={shape} marks={outside(field.marks, paths)} isGroup>
      {() => (
        <div class={field.path && members.length + others.length ? "fields nested" : "fields"} ref={rows.list}>
          {!field.path && !paths.length && !shape.others && <p class="quiet">It takes no arguments.</p>}
          {members.map(([name, schema]) => (
            <Field key={name} {...inner(field, name, schema, set(name))} label={name} isRequired={isRequired(name)} />
          ))}
          {others.map((key, index) => (
            <div class="item" key={`${rows.generation} ${index}`}>
              <input
                class="short mono"
                aria-label={`Key ${index + 1} of ${field.path || "the arguments"}`}
                defaultValue={key}
                onChange={(event) => {
                  rename(key, event.currentTarget.value);
                  if (Object.hasOwn(object!, event.currentTarget.value)) event.currentTarget.value = key;
                }}
              />
              <Field {...inner(field, key, shape.others ?? {}, set(key))} />
              <Remove path={memberPath(field.path, key)} onClick={() => remove(key)} />
            </div>
          ))}
          {(!object || !field.isRequired || shape.others) && (
            <div class="row">
              {object && shape.others && (
                <button type="button" aria-label={`Add a key to ${field.path || "the arguments"}`} onClick={add}>
                  + Add a key
                </button>
              )}
              {(!object || !field.isRequired) && (
                <button type="button" aria-label={`${object ? "Leave out" : "Set"} ${field.path}`} onClick={toggle}>
                  {object ? "Leave out" : "+ Set"}
                </button>
              )}
            </div>
          )}
        </div>
      )}
    </Frame>
  );
}

function Items({ field, shape }: Props<"list" | "tuple">): VNode {
  const rows = useRows();
  const given = (field.value as Json[] | undefined) ?? [];
  const items = shape.kind === "tuple" ? shape.items.map((_, index) => given[index]) : given;
  const put = (next: Json[]) => {
    const isBlank = shape.kind === "tuple" ? next.every((item) => item === undefined) : !next.length;
    field.onChange(isBlank && !field.isRequired ? undefined : next);
  };
  const paths = items.map((_, index) => `${field.path}[${index}]`);
  return (
    <Frame field={field} shape={shape} marks={outside(field.marks, paths)} isGroup>
      {() => (
        <div class="fields tight" ref={rows.list}>
          {items.map((_, index) => (
            <div class="item" key={`${rows.generation} ${index}`}>
              <Field
                {...inner(field, index, shape.kind === "list" ? shape.item : shape.items[index], (value) =>
                  put(items.with(index, value)),
                )}
              />
              {shape.kind === "list" && (
                <Remove path={paths[index]} onClick={() => (put(items.toSpliced(index, 1)), rows.removed())} />
              )}
            </div>
          ))}
          {shape.kind === "list" && (
            <div class="row">
              <button
                type="button"
                aria-label={`Add to ${field.path}`}
                onClick={() => (put([...items, seed(shape.item, field.root)]), rows.added(".item:nth-last-child(2)"))}
              >
                + Add{field.label && ` to ${field.label}`}
              </button>
            </div>
          )}
        </div>
      )}
    </Frame>
  );
}

function Remove({ path, onClick }: { path: string; onClick: () => void }): VNode {
  return (
    <button type="button" class="remove" aria-label={`Remove ${path}`} onClick={onClick}>
      ×
    </button>
  );
}
