import type { VNode } from "preact";
import { size } from "../format";
import { report } from "../state";
import { useLoad } from "../store";
import type { Artifact, Outcome, Part } from "../types";
import { Fold } from "../ui";
import { Chart } from "./Chart";
import { dataUrl, download, downloadArtifact, fromBase64, pictureOf } from "./files";
import { Markdown, SafeLink } from "./Markdown";
import { Table } from "./Table";

const LARGEST_PREVIEW = 8 << 20;

interface Charting {
  /** Puts the table behind a chart away. */
  isBrief?: boolean;
}

export function PartView({ part, isBrief }: { part: Part } & Charting): VNode {
  switch (part.type) {
    case "markdown":
      return <Markdown text={part.text} />;
    case "table":
      return (
        <>
          {part.metrics > 0 && <Chart {...part} />}
          {part.metrics > 0 && isBrief && part.rows.length > 0 ? (
            <Fold summary="Table">
              <Table {...part} />
            </Fold>
          ) : (
            <Table {...part} />
          )}
        </>
      );
    case "image":
      return <img src={dataUrl(part.media_type, part.data)} alt="The tool's picture" />;
    case "audio":
      return <audio controls src={dataUrl(part.media_type, part.data)} aria-label="The tool's sound" />;
    case "file":
      return (
        <FileChip
          name={part.name}
          bytes={(part.data.replace(/=+$/, "").length * 3) >> 2}
          onClick={() => download(part.name, fromBase64(part.data))}
        />
      );
    case "link":
      return (
        <p>
          <SafeLink url={part.url}>{part.title || part.url}</SafeLink>
        </p>
      );
  }
}

function FileChip({ name, bytes, onClick }: { name: string; bytes: number; onClick: () => void }): VNode {
  return (
    <button type="button" class="chip" title="Download" onClick={onClick}>
      {name} <span class="quiet">{size(bytes)}</span>
    </button>
  );
}

export function ArtifactView({ artifact }: { artifact: Artifact }): VNode {
  const isPicture = artifact.media_type.startsWith("image/") && artifact.size <= LARGEST_PREVIEW;
  const picture = useLoad(artifact.id, async () => isPicture && pictureOf(artifact)).data;
  return (
    <>
      {picture && <img src={picture} alt={artifact.name} />}
      <FileChip name={artifact.name} bytes={artifact.size} onClick={() => downloadArtifact(artifact).catch(report)} />
    </>
  );
}

/** What a tool has made for the person, beside its result. */
export function Rendered({ outcome, ...charting }: { outcome: Outcome } & Charting): VNode {
  return (
    <>
      {outcome.parts
        .filter((part) => part.for_person)
        .map((part) => (
          <PartView part={part} {...charting} />
        ))}
      {outcome.artifacts.slice(0, 50).map((artifact) => (
        <ArtifactView artifact={artifact} />
      ))}
    </>
  );
}
