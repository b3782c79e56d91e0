import type { VNode } from "preact";
import { write } from "../json";
import { href } from "../route";
import { Store, useStore } from "../store";
import type { Finding, ToolDetail } from "../types";
import { Badge, Code, Note, Switch, Ticked, useFirst } from "../ui";

const TONES = { note: "plain", warning: "warn", error: "bad" } as const;
const chosen = new Store("mcp");

export function Declarations({ tool }: { tool: ToolDetail }): VNode {
  const dialect = useStore(chosen);
  const declared = tool.dialects.find((entry) => entry.dialect === dialect) ?? tool.dialects[0];
  const findings = tool.findings.filter((finding) => (finding.dialect ?? dialect) === dialect);
  return (
    <>
      <div class="row">
        <Switch
          label="Dialect"
          options={tool.dialects.map((entry) => entry.dialect)}
          value={dialect}
          onChange={(value) => chosen.set(value)}
        />
        <span class="quiet">about {declared.estimated_tokens} tokens in each request</span>
      </div>
      {findings.length ? (
        <FindingList findings={findings} />
      ) : (
        <Note tone="good">`check` finds nothing in this dialect.</Note>
      )}
      <Code text={write(declared.declarations[0], "  ")} />
    </>
  );
}

export function FindingList({ findings, namesTools }: { findings: Finding[]; namesTools?: boolean }): VNode {
  const [shown, more] = useFirst(findings, 20);
  return (
    <div>
      <ul class="items findings">
        {shown.map(({ severity, tool, dialect, message }) => (
          <li>
            <Badge tone={TONES[severity]}>{severity}</Badge>
            <span>
              {namesTools && tool && (
                <>
                  <a href={href(["tools", tool, "declarations"])} onClick={() => dialect && chosen.set(dialect)}>
                    {tool}
                  </a>
                  :{" "}
                </>
              )}
              <Ticked text={message} /> {namesTools && dialect && <span class="quiet">({dialect})</span>}
            </span>
          </li>
        ))}
      </ul>
      {more}
    </div>
  );
}
