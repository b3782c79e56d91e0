import type { VNode } from "preact";
import { constraints, describe, shapeOf, variantName, type Schema } from "../call/schema";
import { duration, shortType } from "../format";
import { write, type Json } from "../json";
import { server } from "../state";
import { useStore } from "../store";
import type { Key, Policy, ToolDetail } from "../types";
import { Code, Facts, Fold, Scroll } from "../ui";
import { Feeds } from "./Feeds";

const DEEPEST = 4;
const MOST_ROWS = 300;

interface Row {
  path: string;
  schema: Schema;
  isRequired: boolean;
  /** The form of a union that it belongs to. */
  variant?: string;
}

/** The members of objects, of lists of them and of unions of them. A recursive type is told once. */
function collect(
  schema: Schema,
  root: Schema,
  prefix: string,
  around: unknown[],
  rows: Row[],
  variant?: string,
): Row[] {
  const shape = shapeOf(schema, root);
  const identity = schema.$ref ?? schema;
  if (around.includes(identity) || prefix.split(".").length > DEEPEST || around.length > 12 || rows.length >= MOST_ROWS)
    return rows;
  const descend = (inner: Schema, path: string, name = variant) =>
    collect(inner, root, path, [...around, identity], rows, name);
  if (shape.kind === "list") descend(shape.item, `${prefix}[]`);
  if (shape.kind === "union")
    shape.variants.slice(0, 10).forEach((form) => descend(form, prefix, variantName(form, root)));
  for (const [name, inner] of shape.kind === "object" ? shape.members : []) {
    const path = prefix ? `${prefix}.${name}` : name;
    rows.push({ path, variant, schema: inner, isRequired: shape.schema.required?.includes(name) ?? false });
    descend(inner, path);
  }
  return rows;
}

export function Parameters({ tool }: { tool: ToolDetail }): VNode {
  const root = tool.input_schema;
  const rows = collect(root, root, "", [], []);
  const row = ({ path, schema, isRequired, variant }: Row) => {
    const shape = shapeOf(schema, root);
    return (
      <tr>
        <th scope="row">
          <code>{path}</code>
        </th>
        <td>
          {describe(shape, root)}
          <div class="quiet">
            {[(isRequired ? "required" : "optional") + (variant ? ` for ${variant}` : ""), ...constraints(shape)].join(
              " · ",
            )}
          </div>
        </td>
        <td class="prose">{shape.schema.description}</td>
      </tr>
    );
  };
  return (
    <>
      {rows.length ? (
        <Scroll label="Parameters">
          <table>
            <thead>
              <tr>
                <th>Name</th>
                <th>Type</th>
                <th>Description</th>
              </tr>
            </thead>
            <tbody>{rows.map(row)}</tbody>
          </table>
        </Scroll>
      ) : (
        <p class="quiet">It has no named parameters.</p>
      )}
      <Fold summary="JSON Schema of the arguments">
        <Code text={write(root as Json, "  ")} />
      </Fold>
      {tool.output_schema && (
        <Fold summary="JSON Schema of the result">
          <Code text={write(tool.output_schema as Json, "  ")} />
        </Fold>
      )}
    </>
  );
}

function rules(policy: Policy): [string, string | false][] {
  const rate = ({ runs, seconds, per_caller, shared }: Policy["rates"][0]) =>
    `${runs} in ${duration(seconds)}${per_caller ? " for each caller" : ""}${shared ? ", with all tools" : ""}`;
  const atOnce = [policy.concurrency, policy.shared_concurrency && `${policy.shared_concurrency} with all tools`];
  const access = [
    ...policy.roles.map((roles) => `the role ${roles.join(" or ")}`),
    policy.has_conditions && "a condition in code",
  ];
  return [
    ["Timeout", duration(policy.timeout_seconds)],
    ["Retries", String(policy.retries || "none")],
    ["Cache", policy.cache_seconds ? duration(policy.cache_seconds) : "off"],
    ["Approval", policy.needs_approval ? "needed for each call" : "not needed"],
    ["Task", policy.task && (policy.remote ? "runs on a worker" : "runs in place, as there is no executor")],
    ["Queue", policy.queue ?? false],
    ["Calls at once", atOnce.filter(Boolean).join("; ") || false],
    ["Rate", policy.rates.map(rate).join("; ") || false],
    ["Callers need", access.filter(Boolean).join(", and ") || false],
    ["Set by the application", policy.pinned.join(", ") || false],
    ["Secret", policy.secrets.join(", ") || false],
    ["Oversized results", policy.keeps_oversized && "kept as a file"],
  ];
}

export function About({ tool }: { tool: ToolDetail }): VNode {
  const { tools } = useStore(server);
  const keys = (keys: Key[]) =>
    keys.length > 0 &&
    keys.map((key) => (
      <div>
        <code>{key.name}</code>{" "}
        <span class="quiet">
          {shortType(key.type_name)}
          {key.optional && ", optional"}
        </span>
      </div>
    ));
  return (
    <>
      <section class="stack">
        <h2>Parameters</h2>
        <Parameters tool={tool} />
      </section>
      <div class="columns">
        <section class="stack">
          <h2>Definition</h2>
          <Facts
            rows={[
              ["Defined in", <code>{tool.source}</code>],
              ["Requires", keys(tool.requires) || "nothing"],
              ["Provides", keys(tool.provides) || "nothing"],
              ["Agents", tool.deferred && "find it by search"],
            ]}
          />
        </section>
        <section class="stack">
          <h2>Policies</h2>
          <Facts rows={rules(tool.policy)} />
        </section>
      </div>
      {tool.requires.length + tool.provides.length > 0 && (
        <section class="stack">
          <h2>What feeds it, and what it feeds</h2>
          <Feeds tools={tools} around={tool} />
        </section>
      )}
    </>
  );
}
