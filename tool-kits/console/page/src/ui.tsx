// Small pieces that every screen uses.

import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { words } from "./format";
import { report, server } from "./state";
import { useStore, type Loading } from "./store";
import type { Ending } from "./types";

type Children = { children?: ComponentChildren };
export type Tone = "good" | "bad" | "warn" | "plain";

export function Badge({ tone = "plain", children }: Children & { tone?: Tone }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function EndingBadge({ of: { status, kind } }: { of: Ending }): VNode {
  const tone =
    status === "error"
      ? kind === "cancelled" || kind === "approval_required"
        ? "warn"
        : "bad"
      : status === "success"
        ? "good"
        : "plain";
  return <Badge tone={tone}>{words(kind ?? status ?? "unfinished")}</Badge>;
}

/** Our own messages put names between backticks. */
export function Ticked({ text }: { text: string }): VNode {
  return <>{text.split(/`([^`\n]{1,200})`/).map((piece, index) => (index % 2 ? <code>{piece}</code> : piece))}</>;
}

/** Whether the banner says this already, as it does for every request while the server is away. */
export function useIsInBanner(message: unknown): boolean {
  const { error } = useStore(server);
  return !!error && error === message;
}

export function Note({ tone = "plain", children }: Children & { tone?: Tone }): VNode | null {
  if (useIsInBanner(children)) return null;
  return (
    <div class={`note ${tone}`} role={tone === "bad" ? "alert" : undefined}>
      {typeof children === "string" ? <Ticked text={children} /> : children}
    </div>
  );
}

export function Empty({ title, children }: Children & { title: string }): VNode {
  return (
    <div class="empty">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Loaded<T>({ from, children }: { from: Loading<T>; children: (data: T) => ComponentChildren }): VNode {
  if (from.error) return <Note tone="bad">{from.error}</Note>;
  return from.data === undefined ? <p class="quiet loading">Loading…</p> : <>{children(from.data)}</>;
}

export function Copy({ text, label = "Copy" }: { text: string; label?: string }): VNode | null {
  const [isCopied, setCopied] = useState(false);
  const copy = async () => {
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  };
  // Browsers have no clipboard for a page that comes in the clear from another machine.
  if (!navigator.clipboard) return null;
  return (
    <button type="button" class="link" onClick={() => copy().catch(report)}>
      {isCopied ? "Copied" : label}
    </button>
  );
}

export function Code({ text }: { text: string }): VNode {
  return (
    <div class="code">
      <pre tabIndex={0}>{text}</pre>
      <Copy text={text} />
    </div>
  );
}

export function Switch<T extends string>(props: {
  label: string;
  options: T[];
  value: T;
  onChange: (value: T) => void;
}): VNode {
  return (
    <div class="switch" role="group" aria-label={props.label}>
      {props.options.map((option) => (
        <button type="button" aria-pressed={option === props.value} onClick={() => props.onChange(option)}>
          {option}
        </button>
      ))}
    </div>
  );
}

export function Tabs({
  label,
  tabs,
}: {
  label: string;
  tabs: [title: string, href: string, isCurrent: boolean][];
}): VNode {
  return (
    <nav class="tabs" aria-label={label}>
      {tabs.map(([title, href, isCurrent]) => (
        <a href={href} aria-current={isCurrent ? "page" : undefined}>
          {title}
        </a>
      ))}
    </nav>
  );
}

/** Rows whose value is absent are left out. */
export function Facts({ rows }: { rows: [string, ComponentChildren][] }): VNode {
  const given = rows.filter(([, value]) => value !== null && value !== undefined && value !== false);
  return (
    <dl class="facts">
      {given.map(([name, value]) => (
        <div>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Scroll({ label, children }: Children & { label: string }): VNode {
  return (
    <div class="scroll" role="group" aria-label={label} tabIndex={0}>
      {children}
    </div>
  );
}

/** Its content is made only once it is opened. */
export function Fold({ summary, children }: Children & { summary: ComponentChildren }): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {isOpen && <div class="stack folded">{children}</div>}
    </details>
  );
}

/** A long list, a step at a time. */
export function useFirst<T>(items: T[], step: number): [T[], VNode | false] {
  const [count, setCount] = useState(step);
  const more = items.length > count && (
    <button type="button" class="more" onClick={() => setCount(count + step)}>
      Show more ({(items.length - count).toLocaleString("en")} left)
    </button>
  );
  return [items.slice(0, count), more];
}

export function FilePicker({ label, onFiles }: { label: string; onFiles: (files: File[]) => void }): VNode {
  const take = (input: HTMLInputElement) => {
    onFiles([...(input.files ?? [])]);
    input.value = "";
  };
  return (
    <label class="button">
      {label}
      <input type="file" class="unseen" multiple onChange={(event) => take(event.currentTarget)} />
    </label>
  );
}

/** Enter sends the form, and Shift+Enter starts a new line. */
export function submitOnEnter(event: KeyboardEvent & { currentTarget: HTMLTextAreaElement }): void {
  if (event.key !== "Enter" || event.shiftKey || event.ctrlKey || event.metaKey || event.isComposing) return;
  event.preventDefault();
  event.currentTarget.form?.requestSubmit();
}
