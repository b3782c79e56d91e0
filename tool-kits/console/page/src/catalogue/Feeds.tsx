// A picture of the context values, with the tools that provide and require each.

import dagre from "@dagrejs/dagre";
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { clip } from "../format";
import { href } from "../route";
import type { Tool } from "../types";
import { Scroll } from "../ui";

const MOST_LINKS = 80;
const HEIGHT = 28;

interface Link {
  tool: string;
  key: string;
  provides: boolean;
}

type Point = { x: number; y: number };

function linksOf(tools: Tool[], around?: Tool): Link[] {
  const all = tools.flatMap((tool) => [
    ...tool.provides.map((key) => ({ tool: tool.name, key: key.name, provides: true })),
    ...tool.requires.map((key) => ({ tool: tool.name, key: key.name, provides: false })),
  ]);
  if (!around) {
    // What tools hand to each other says more than what the application gives them all.
    const provided = new Set(all.filter((link) => link.provides).map((link) => link.key));
    return all.sort(
      (a, b) => +provided.has(b.key) - +provided.has(a.key) || a.key.localeCompare(b.key) || +b.provides - +a.provides,
    );
  }
  const own = all.filter((link) => link.tool === around.name);
  const meets = (link: Link) => own.some(({ key, provides }) => key === link.key && provides !== link.provides);
  return [...own, ...all.filter((link) => link.tool !== around.name && meets(link))];
}

function layOut(links: Link[]) {
  const graph = new dagre.graphlib.Graph().setGraph({
    rankdir: "LR",
    nodesep: 12,
    ranksep: 56,
    marginx: 8,
    marginy: 8,
  });
  const box = (name: string) => ({ name, width: clip(name, 32).length * 7.6 + 28, height: HEIGHT });
  for (const { tool, key, provides } of links) {
    const ends = [`tool ${tool}`, `key ${key}`];
    graph.setNode(ends[0], box(tool)).setNode(ends[1], box(key));
    graph.setEdge(ends[+!provides], ends[+provides], {});
  }
  dagre.layout(graph);
  return graph;
}

function curve(from: Point, to: Point): string {
  const bend = Math.max(Math.abs(to.x - from.x) / 2, 24);
  return `M${from.x} ${from.y}C${from.x + bend} ${from.y} ${to.x - bend} ${to.y} ${to.x} ${to.y}`;
}

export function Feeds({ tools, around }: { tools: Tool[]; around?: Tool }): VNode {
  const links = useMemo(() => linksOf(tools, around), [tools, around]);
  const graph = useMemo(() => layOut(links.slice(0, MOST_LINKS)), [links]);
  if (!links.length)
    return (
      <p class="quiet">
        {around ? "It needs no context value, and provides none." : "No tool provides or requires a context value."}
      </p>
    );
  const side = (id: string, sign: number): Point => ({
    x: graph.node(id).x + (sign * graph.node(id).width) / 2,
    y: graph.node(id).y,
  });
  return (
    <figure>
      <Scroll label="Which tools feed which">
        <svg class="feeds" width={graph.graph().width} height={graph.graph().height}>
          <marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto">
            <path d="M0 0L8 4L0 8z" />
          </marker>
          {graph.edges().map(({ v, w }) => (
            <path class="edge" d={curve(side(v, 1), side(w, -1))} marker-end="url(#arrow)" />
          ))}
          {graph.nodes().map((id) => {
            const { name, x, y, width } = graph.node(id);
            const isTool = id.startsWith("tool");
            const shape = (
              <>
                <rect x={x - width / 2} y={y - HEIGHT / 2} width={width} height={HEIGHT} rx={isTool ? 6 : HEIGHT / 2} />
                <text x={x} y={y}>
                  {clip(name, 32)}
                </text>
              </>
            );
            return isTool ? (
              <a href={href(["tools", name, "about"])} class={name === around?.name ? "own" : ""}>
                {shape}
              </a>
            ) : (
              <g class="key">{shape}</g>
            );
          })}
        </svg>
      </Scroll>
      <figcaption class="quiet">
        Boxes are tools, and pills are context values. A value that no tool provides comes from the application.
        {links.length > MOST_LINKS &&
          ` These are ${MOST_LINKS} of ${links.length} links. Each tool's page has its own.`}
      </figcaption>
    </figure>
  );
}
