import type { VNode } from "preact";
import { route } from "../route";
import { useStore } from "../store";
import { Overview } from "./Overview";
import { ToolList } from "./ToolList";
import { ToolPage } from "./ToolPage";

export function Catalogue(): VNode {
  const [, name, tab] = useStore(route).parts;
  return (
    <div class={`split ${name ? "chosen" : ""}`}>
      <ToolList current={name} />
      {name ? <ToolPage key={name} name={name} tab={tab} /> : <Overview />}
    </div>
  );
}
