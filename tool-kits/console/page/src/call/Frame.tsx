// What stands around a field: its name, its hints, and its faults and repairs.

import type { ComponentChildren, VNode } from "preact";
import { useId } from "preact/hooks";
import { plain, type Json } from "../json";
import { Ticked } from "../ui";
import type { Mark } from "./remarks";
import { constraints, describe, type Schema, type Shape } from "./schema";

export interface FieldProps {
  schema: Schema;
  root: Schema;
  value: Json;
  /** What the latest call had here. Its faults go once the value is another. */
  sent: Json;
  onChange: (value: Json) => void;
  /** Empty for the arguments as a whole. */
  path: string;
  /** Absent for an item of a list, or for what a union's menu has named. */
  label?: string;
  isRequired: boolean;
  marks: Mark[];
  /** The paths of the arguments that must not be shown. */
  secrets: string[];
}

export interface Control {
  id: string;
  "aria-label": string;
  "aria-describedby": string;
  "aria-invalid": boolean;
  "aria-required": boolean;
}

interface Props {
  field: FieldProps;
  shape: Shape;
  marks: Mark[];
  isGroup?: boolean;
  children: (control: Control) => ComponentChildren;
}

export function Frame({ field, shape, marks: given, isGroup, children }: Props): VNode {
  const { path, label, isRequired, root } = field;
  const marks = given.length && plain(field.value) === plain(field.sent) ? given : [];
  const id = useId();
  const isFaulty = marks.some((mark) => mark.isFault);
  const hints = [shape.kind !== "choice" && describe(shape, root), isRequired && "required", ...constraints(shape)];
  const about = path && typeof shape.schema.description === "string" && shape.schema.description;
  return (
    <div class="field" role={isGroup ? "group" : undefined} aria-label={isGroup ? path || "Arguments" : undefined}>
      {label !== undefined && (
        <div class="field-head">
          {isGroup ? (
            <code>{label}</code>
          ) : (
            <label for={id}>
              <code>{label}</code>
            </label>
          )}
          <span class="quiet">{hints.filter(Boolean).join(" · ")}</span>
        </div>
      )}
      {about && (
        <p class="quiet prose" id={`${id}-about`}>
          <Ticked text={about} />
        </p>
      )}
      {children({
        id,
        "aria-label": path || "Arguments",
        "aria-describedby": `${id}-marks ${about ? `${id}-about` : ""}`,
        "aria-invalid": isFaulty,
        "aria-required": isRequired,
      })}
      <div id={`${id}-marks`} class="marks">
        {marks.map((mark) => (
          <p class={mark.isFault ? "fault" : "repair"}>
            {mark.path !== path && (
              <>
                <code>{mark.path}</code>:{" "}
              </>
            )}
            {!mark.isFault && "Repaired: "}
            <Ticked text={mark.message} />
          </p>
        ))}
      </div>
    </div>
  );
}
