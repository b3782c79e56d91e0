import type { VNode } from "preact";
import { isObject, pretty, tryParse } from "../json";
import { Code } from "../ui";

/** A call's arguments. Those that are only a program, as for `run_python`, are shown as its lines. */
export function Arguments({ text }: { text: string }): VNode {
  const value = tryParse(text);
  const code = isObject(value) && Object.keys(value).length === 1 && value.code;
  return <Code text={typeof code === "string" ? code : pretty(text)} />;
}
