// The form for a schema. It holds the value as it will be sent, so the form and the raw JSON are one.

import type { VNode } from "preact";
import { useId, useRef, useState } from "preact/hooks";
import { isObject, member, type Json, type JsonObject } from "../json";
import { Frame, type FieldProps } from "./Frame";
import { memberPath, moved, outside, within } from "./remarks";
import { useBlanks, useKeys, useRows } from "./rows";
import { Scalar } from "./Scalar";
import { canShow, filled, reseed, seed, shapeOf, variantName, variantOf, type Schema, type Shape } from "./schema";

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
  const earlier = useRef<JsonObject>({});
  const choose = (index: number) => {
    if (isObject(field.value)) earlier.current = { ...earlier.current, ...field.value };
    setAt(index);
    field.onChange(variants[index] && reseed(variants[index], field.root, earlier.current));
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

function Members({ field, shape }: Props<"object">): VNode {
  const [object, rows] = [field.value as JsonObject | undefined, useRows()];
  const set = (key: string) => (value: Json) => field.onChange({ ...object, [key]: value });
  const keys = useKeys(
    object ?? {},
    shape.members.map(([name]) => name),
    field.onChange,
  );
  const others = keys.rows.map(({ key }) => key);
  const isRequired = (name: string) => shape.schema.required?.includes(name) ?? false;
  // A tag has one value, which the union's menu has set.
  const isTag = ([name, schema]: [string, Schema]) => {
    const own = shapeOf(schema, field.root);
    return (
      own.kind === "choice" && own.choices.length === 1 && isRequired(name) && member(object!, name) === own.choices[0]
    );
  };
  const members = object ? shape.members.filter((entry) => !isTag(entry)) : [];
  const add = () => {
    set(keys.unused())(seed(shape.others!, field.root));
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
          {keys.rows.map((row, index) => (
            <div class="item" key={row.id}>
              <Key
                label={`Key ${index + 1} of ${field.path || "the arguments"}`}
                text={row.typed}
                clashes={keys.clashes(row)}
                onInput={(typed) => keys.type(row, typed)}
              />
              <Field {...inner(field, row.key, shape.others ?? {}, set(row.key))} />
              <Remove path={memberPath(field.path, row.key)} onClick={() => (keys.remove(row), rows.removed())} />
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

/** The form is not sent while one has `data-clashes`. */
function Key(props: { label: string; text: string; clashes: boolean; onInput: (text: string) => void }): VNode {
  const id = useId();
  return (
    <div class="key">
      <input
        class="short mono"
        aria-label={props.label}
        aria-invalid={props.clashes}
        aria-describedby={id}
        data-clashes={props.clashes ? "" : undefined}
        value={props.text}
        onInput={(event) => props.onInput(event.currentTarget.value)}
      />
      <p id={id} class="fault" aria-live="polite">
        {props.clashes && "This key is there already."}
      </p>
    </div>
  );
}

function Items({ field, shape }: Props<"list" | "tuple">): VNode {
  const rows = useRows();
  const isList = shape.kind === "list";
  const given = (field.value as Json[] | undefined) ?? [];
  const isSimple = isList && seed(shape.item, field.root) === undefined;
  const [listed, setListed] = useBlanks(given, isSimple && field.isRequired);
  const items = isList ? listed : shape.items.map((_, index) => given[index]);
  const put = (next: Json[]) => {
    setListed(next);
    const isLeftOut = !filled(next).length && !(isList && field.isRequired);
    field.onChange(isLeftOut ? undefined : isList ? filled(next) : next);
  };
  // A list's blank rows are not sent, so the server counts the others without them.
  let count = 0;
  const places = items.map((item) => (isList && item === undefined ? -1 : count++));
  const pathOf = (index: number) => `${field.path}[${index}]`;
  const paths = places.map(pathOf);
  const row = (index: number): FieldProps => ({
    ...inner(field, places[index], isList ? shape.item : shape.items[index], (value) => put(items.with(index, value))),
    path: pathOf(index),
    marks: moved(field.marks, paths[index], pathOf(index)),
  });
  return (
    <Frame field={field} shape={shape} marks={outside(field.marks, paths)} isGroup>
      {() => (
        <div class="fields tight" ref={rows.list}>
          {items.map((_, index) => (
            <div class="item" key={`${rows.generation} ${index}`}>
              <Field {...row(index)} />
              {shape.kind === "list" && (
                <Remove path={pathOf(index)} onClick={() => (put(items.toSpliced(index, 1)), rows.removed())} />
              )}
            </div>
          ))}
          {shape.kind === "list" && (
            <div class="row">
              <button
                type="button"
                aria-label={`Add to ${field.label && field.label !== field.path ? `${field.label} (${field.path})` : field.path}`}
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
