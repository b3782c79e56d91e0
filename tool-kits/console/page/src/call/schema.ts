// Reads a JSON Schema as the kind of field that edits it. The server alone judges a value.

import { clip } from "../format";
import { isNumber, isObject, member, plain, write, type Json } from "../json";

export interface Schema {
  $ref?: string;
  type?: string | string[];
  title?: string;
  description?: string;
  default?: Json;
  const?: Json;
  enum?: Json[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  allOf?: Schema[];
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: Schema | boolean;
  items?: Schema | Schema[];
  prefixItems?: Schema[];
  [keyword: string]: unknown;
}

export type Shape = { schema: Schema } & (
  | { kind: "choice"; choices: Json[] }
  | { kind: "union"; variants: Schema[] }
  | { kind: "object"; members: [string, Schema][]; others?: Schema }
  | { kind: "list"; item: Schema }
  | { kind: "tuple"; items: Schema[] }
  | { kind: "string" | "number" | "boolean" | "any" }
);

/** References may go round in a circle. */
const MOST_STEPS = 64;
const DEEPEST_SEED = 4;

const asSchema = (value: unknown): Schema => (isObject(value as Json) ? (value as Schema) : {});

function merge(under: Schema, over: Schema): Schema {
  const merged = { ...under, ...over };
  if (under.properties && over.properties) merged.properties = { ...under.properties, ...over.properties };
  if (Array.isArray(under.required) && Array.isArray(over.required))
    merged.required = [...under.required, ...over.required];
  return merged;
}

function target(reference: string, root: Schema): Schema {
  const keys = reference
    .split("/")
    .slice(1)
    .map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
  return reference.startsWith("#")
    ? asSchema(keys.reduce<unknown>((at, key) => (at as Schema | undefined)?.[key], root))
    : {};
}

/** Without `$ref` and `allOf`. */
function flatten(given: Schema, root: Schema, budget = { steps: MOST_STEPS }): Schema {
  const { $ref, allOf, ...own } = asSchema(given);
  if (!Array.isArray(own.required)) delete own.required;
  const parts = [...(typeof $ref === "string" ? [target($ref, root)] : []), ...(allOf ?? [])];
  return [...parts.map((part) => (budget.steps-- > 0 ? flatten(part, root, budget) : {})), own].reduce(merge);
}

const choicesOf = (schema: Schema): Json[] | undefined => ("const" in schema ? [schema.const] : schema.enum);

export function shapeOf(given: Schema, root: Schema, depth = 0): Shape {
  const schema = flatten(given, root);
  const { anyOf, oneOf, ...base } = schema;
  const listed = choicesOf(schema);
  if (listed) return { schema, kind: "choice", choices: listed };
  const forms =
    (anyOf ?? oneOf)?.map((form) => flatten(form, root)) ??
    (Array.isArray(schema.type) ? schema.type.map((type) => ({ type })) : undefined);
  if (forms) {
    // A field that is left empty already says what null would.
    const variants: Schema[] = forms.filter((form) => form.type !== "null");
    if (depth > 8 || !variants.length) return { schema, kind: "any" };
    if (variants.length === 1)
      return shapeOf(
        { ...merge(base, variants[0]), description: base.description ?? variants[0].description },
        root,
        depth + 1,
      );
    if (variants.every(choicesOf))
      return { schema, kind: "choice", choices: variants.flatMap((form) => choicesOf(form)!) };
    return {
      schema,
      kind: "union",
      variants: variants.map((form) =>
        merge({ ...base, title: undefined, description: undefined, default: undefined }, form),
      ),
    };
  }
  const type = schema.type ?? (schema.properties ? "object" : schema.items ? "array" : undefined);
  if (type === "object") {
    const others = schema.additionalProperties ?? (!schema.properties || !!schema.patternProperties);
    return {
      schema,
      kind: "object",
      members: Object.entries(schema.properties ?? {}),
      others: others ? asSchema(others) : undefined,
    };
  }
  const items = schema.prefixItems ?? schema.items;
  if (type === "array")
    return Array.isArray(items) ? { schema, kind: "tuple", items } : { schema, kind: "list", item: asSchema(items) };
  if (type === "integer" || type === "number") return { schema, kind: "number" };
  return { schema, kind: type === "string" || type === "boolean" ? type : "any" };
}

/** Whether that kind of field can show the value without losing any of it. */
export function canShow(shape: Shape, value: Json): boolean {
  if (value === undefined) return true;
  switch (shape.kind) {
    case "choice":
      return shape.choices.some((choice) => write(choice) === write(value));
    case "object":
      return isObject(value);
    case "list":
      return Array.isArray(value);
    case "tuple":
      return Array.isArray(value) && value.length <= shape.items.length;
    case "number":
      return isNumber(value) || typeof value === "string";
    case "string":
    case "boolean":
      return typeof value === shape.kind;
    default:
      return true;
  }
}

/** The variant that a value looks most like. */
export function variantOf(variants: Schema[], root: Schema, value: Json): number {
  const likeness = (variant: Schema): number => {
    const shape = shapeOf(variant, root);
    if (!canShow(shape, value) || (shape.kind === "number" && typeof value === "string")) return -Infinity;
    if (shape.kind !== "object" || !isObject(value)) return 0;
    return shape.members.reduce((sum, [name, inner]) => {
      const own = member(value, name);
      return own === undefined ? sum : sum + (canShow(shapeOf(inner, root), own) ? 1 : -100);
    }, 0);
  };
  const scores = variants.map(likeness);
  return scores.indexOf(Math.max(...scores));
}

/** The least that a value of this schema must hold, with its blanks left undefined. */
export function seed(schema: Schema, root: Schema, depth = 0): Json {
  const shape = shapeOf(schema, root);
  const inner = (part: Schema) => (depth < DEEPEST_SEED ? seed(part, root, depth + 1) : undefined);
  switch (shape.kind) {
    case "choice":
      return shape.choices.length === 1 ? shape.choices[0] : undefined;
    case "union":
      return inner(shape.variants[0]);
    case "object":
      return Object.fromEntries(
        shape.members.map(([name, part]) => [name, shape.schema.required?.includes(name) ? inner(part) : undefined]),
      );
    case "list":
      return shape.schema.minItems || !["object", "union"].includes(shapeOf(shape.item, root).kind)
        ? [inner(shape.item)]
        : [];
    case "tuple":
      return shape.items.map(inner);
    default:
      return undefined;
  }
}

export function describe(shape: Shape, root: Schema, depth = 0): string {
  const inner = (schema: Schema) => (depth < 2 ? describe(shapeOf(schema, root), root, depth + 1) : "…");
  switch (shape.kind) {
    case "choice":
      return clip(shape.choices.map(plain).join(" | "), 200);
    case "union":
      return [...new Set(shape.variants.map(inner))].join(" or ");
    case "list":
      return `list of ${inner(shape.item).replace(/^(string|integer|number|boolean|object|date)$/, "$1s")}`;
    case "tuple":
      return `(${shape.items.map(inner).join(", ")})`;
    case "number":
      return String(shape.schema.type);
    case "string":
      return typeof shape.schema.format === "string" ? shape.schema.format : "string";
    default:
      return shape.kind;
  }
}

/** What a union's menu calls a variant: its tag, its title, its members or its type. */
export function variantName(variant: Schema, root: Schema): string {
  const shape = shapeOf(variant, root);
  if (shape.kind !== "object") return shape.schema.title ?? describe(shape, root);
  const tags = shape.members
    .map(([, schema]) => choicesOf(flatten(schema, root)))
    .find((choices) => choices?.length === 1);
  return tags
    ? plain(tags[0])
    : (shape.schema.title ?? clip(`{ ${shape.members.map(([name]) => name).join(", ")} }`, 60));
}

const BOUNDS = Object.entries({
  minimum: "at least #",
  maximum: "at most #",
  exclusiveMinimum: "above #",
  exclusiveMaximum: "below #",
  minLength: "length at least #",
  maxLength: "length at most #",
  minItems: "at least #",
  maxItems: "at most #",
  pattern: "matches #",
  default: "default #",
});

export function constraints({ schema }: Shape): string[] {
  // The bounds of a wide integer type tell a person nothing.
  const isTold = (value: unknown) =>
    value !== undefined && value !== null && !(typeof value === "number" && Math.abs(value) >= 2 ** 31 - 1);
  return BOUNDS.filter(([keyword]) => isTold(schema[keyword])).map(([keyword, phrase]) =>
    phrase.replace("#", () => clip(plain(schema[keyword] as Json) || '""', 80)),
  );
}
