// Reads a JSON Schema as the kind of field that edits it. The server alone judges a value.

import { clip } from "../format";
import { isNumber, isObject, member, plain, write, type Json, type JsonObject } from "../json";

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
/** A list of a fixed length up to this is edited as a tuple. */
const LONGEST_TUPLE = 8;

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
  if (!reference.startsWith("#")) return {};
  const found = asSchema(keys.reduce<unknown>((at, key) => (at as Schema | undefined)?.[key], root));
  // A definition goes by its type's name.
  return keys.length === 2 && ["$defs", "definitions"].includes(keys[0]) ? { title: keys[1], ...found } : found;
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
  if (type === "array") {
    if (Array.isArray(items)) return { schema, kind: "tuple", items };
    const length = schema.minItems === schema.maxItems ? Number(schema.minItems) : 0;
    return length > 0 && length <= LONGEST_TUPLE
      ? { schema, kind: "tuple", items: Array.from({ length }, () => asSchema(items)) }
      : { schema, kind: "list", item: asSchema(items) };
  }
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

export const filled = (items: Json[]): Json[] => items.filter((item) => item !== undefined);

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
      return shape.schema.minItems ? filled([inner(shape.item)]) : [];
    case "tuple": {
      const items = shape.items.map(inner);
      return filled(items).length ? items : undefined;
    }
    default:
      return undefined;
  }
}

/** A new value of the variant, with those of the earlier members that it has too. */
export function reseed(variant: Schema, root: Schema, earlier: JsonObject): Json {
  const [shape, blank] = [shapeOf(variant, root), seed(variant, root)];
  if (shape.kind !== "object" || !isObject(blank)) return blank;
  const shared = shape.members.flatMap(([name, schema]) => {
    const value = member(earlier, name);
    return value !== undefined && canShow(shapeOf(schema, root), value) ? [[name, value]] : [];
  });
  return { ...blank, ...Object.fromEntries(shared) };
}

/** Among other types a string keeps its quotes, which tell `"1"` from `1`. */
export const choiceName = (choice: Json, choices: Json[]): string =>
  choices.every((other) => typeof other === "string" || other === null) && !choices.includes("null")
    ? plain(choice)
    : write(choice);

export function describe(shape: Shape, root: Schema, depth = 0): string {
  const inner = (schema: Schema) => (depth < 2 ? describe(shapeOf(schema, root), root, depth + 1) : "…");
  const many = (schema: Schema) => inner(schema).replace(/^(string|integer|number|boolean|object|date)$/, "$1s");
  switch (shape.kind) {
    case "choice":
      return clip(shape.choices.map((choice) => choiceName(choice, shape.choices)).join(" | "), 200);
    case "union":
      return [...new Set(shape.variants.map(inner))].join(" or ");
    case "list":
      return `list of ${many(shape.item)}`;
    case "object":
      return shape.others && !shape.members.length
        ? `map of keys to ${many(shape.others).replace(/^any$/, "anything")}`
        : "object";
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

/** What a union's menu calls a variant: its title and its tag, or else its members or its type. */
export function variantName(variant: Schema, root: Schema): string {
  const shape = shapeOf(variant, root);
  if (shape.kind !== "object") return shape.schema.title ?? describe(shape, root);
  const tags = shape.members
    .map(([, schema]) => choicesOf(flatten(schema, root)))
    .find((choices) => choices?.length === 1);
  const [{ title }, tag] = [shape.schema, tags && plain(tags[0])];
  if (title && tag && title.toLowerCase() !== tag.toLowerCase()) return `${title} (${tag})`;
  const names = shape.members.map(([name]) => name);
  return title ?? tag ?? (names.length ? clip(`{ ${names.join(", ")} }`, 60) : describe(shape, root));
}

const BOUNDS = Object.entries({
  minimum: "at least #",
  maximum: "at most #",
  exclusiveMinimum: "above #",
  exclusiveMaximum: "below #",
  minLength: "length at least #",
  maxLength: "length at most #",
  length: "length #",
  itemCount: "exactly #",
  minItems: "at least #",
  maxItems: "at most #",
  pattern: "matches #",
  default: "default #",
});

export function constraints(shape: Shape): string[] {
  const schema = { ...shape.schema };
  if (schema.minItems === schema.maxItems) {
    // A tuple's type shows its length.
    if (shape.kind !== "tuple") schema.itemCount = schema.minItems;
    schema.minItems = schema.maxItems = undefined;
  }
  if (schema.minLength === schema.maxLength) {
    schema.length = schema.minLength;
    schema.minLength = schema.maxLength = undefined;
  }
  // The bounds of a wide integer type tell a person nothing.
  const isTold = (value: unknown) =>
    value !== undefined && value !== null && !(typeof value === "number" && Math.abs(value) >= 2 ** 31 - 1);
  const spell = (value: Json) => (shape.kind === "choice" ? choiceName(value, shape.choices) : plain(value));
  return BOUNDS.filter(([keyword]) => isTold(schema[keyword])).map(([keyword, phrase]) =>
    phrase.replace("#", () => clip(spell(schema[keyword] as Json) || '""', 80)),
  );
}
