// JSON whose numbers keep every digit, as an id past 2^53 must.

/** A number as it was spelt. `typed` is how a person wrote it, which need not be JSON. */
export class Spelt {
  constructor(
    readonly text: string,
    readonly typed = text,
  ) {}
}

/** A member that is undefined is left out, and such an item is null. */
export type Json = undefined | null | boolean | number | Spelt | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

const DEEPEST = 100;
const MANY_DIGITS = /[\d.]{16}|\de[+-]?\d{3}/i;

export const isObject = (value: Json): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Spelt);

export const isNumber = (value: Json): value is number | Spelt => typeof value === "number" || value instanceof Spelt;

export const toNumber = (value: number | Spelt): number => (value instanceof Spelt ? Number(value.text) : value);

export const member = (object: JsonObject, key: string): Json => (Object.hasOwn(object, key) ? object[key] : undefined);

export function parse(text: string): Json {
  if (!MANY_DIGITS.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_, value: unknown, context?: { source?: string }) => {
    const source = typeof value === "number" ? context?.source : undefined;
    // The server writes a float with the digits that we would, but for a point or an exponent.
    const isExact =
      !source ||
      !MANY_DIGITS.test(source) ||
      source === String(value) ||
      /^-?0\.0{5}|^-?\d\.\d{1,16}e-?\d\d?$/.test(source);
    return isExact ? value : new Spelt(source);
  });
}

/** For arguments, where even `1.0` must stay as it is. */
export const parseExactly = (text: string): Json =>
  JSON.parse(text, (_, value: unknown, context?: { source?: string }) =>
    typeof value === "number" && context?.source && context.source !== String(value)
      ? new Spelt(context.source)
      : value,
  );

/** Undefined if it is not JSON. */
export function tryParse(text: string): Json {
  try {
    return parseExactly(text);
  } catch {
    return undefined;
  }
}

export function write(value: Json, indent = "", depth = 0): string {
  if (depth > DEEPEST) throw new RangeError("The value is nested too deeply.");
  if (value instanceof Spelt) return value.text;
  if (typeof value !== "object" || value === null) return JSON.stringify(value ?? null);
  const inner = (item: Json) => write(item, indent, depth + 1);
  const members = (object: JsonObject) => Object.entries(object).filter(([, item]) => item !== undefined);
  const [open, close] = Array.isArray(value) ? "[]" : "{}";
  const items = Array.isArray(value)
    ? value.map(inner)
    : members(value).map(([key, item]) => `${JSON.stringify(key)}:${indent && " "}${inner(item)}`);
  if (!indent || !items.length) return open + items.join(",") + close;
  const margin = `\n${indent.repeat(depth)}`;
  return open + items.map((item) => margin + indent + item).join(",") + margin + close;
}

/** Indented if it is JSON, and otherwise as it is. */
export function pretty(text: string): string {
  try {
    return write(parseExactly(text), "  ");
  } catch {
    return text;
  }
}

/** A string without its quotes, and anything else as JSON. */
export function plain(value: Json): string {
  try {
    return typeof value === "string" ? value : write(value);
  } catch {
    return "…";
  }
}

/** For reading: the endless digits of a division are rounded. */
export function readable(value: Json): string {
  const text = plain(value);
  if (!isNumber(value) || !/^-?\d{1,12}\.\d{10,}$/.test(text)) return text;
  const number = toNumber(value);
  return String(Number(Math.abs(number) < 1 ? number.toPrecision(4) : number.toFixed(4)));
}
