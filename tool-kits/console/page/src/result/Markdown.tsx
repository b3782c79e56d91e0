// Markdown becomes elements from a fixed list. It never passes through HTML, and it loads nothing.

import MarkdownIt, { type Token } from "markdown-it";
import { h, type ComponentChild, type ComponentChildren, type VNode } from "preact";
import { useMemo } from "preact/hooks";

const LONGEST = 200_000;
const DEEPEST = 40;
const TAGS = new Set("p ul ol li blockquote table thead tbody tr th td strong em s".split(" "));
const parser = new MarkdownIt({ html: false, maxNesting: 20 });

/** Only a web or mail address is a link. Its title shows where it leads. */
export function SafeLink({ url, children }: { url: string; children: ComponentChildren }): VNode {
  if (!/^(https?:\/\/|mailto:)/i.test(url))
    return (
      <span>
        {children} <span class="quiet">({url})</span>
      </span>
    );
  return (
    <a href={url} title={url} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

function element(token: Token, children: ComponentChild[]): ComponentChild {
  if (token.hidden) return children;
  if (token.tag === "a") return <SafeLink url={String(token.attrGet("href"))}>{children}</SafeLink>;
  // The page has its own outline, which a result must not take over.
  if (/^h\d$/.test(token.tag)) return <p class={`heading ${token.tag}`}>{children}</p>;
  if (token.tag === "table")
    return (
      <div class="scroll" tabIndex={0}>
        <table>{children}</table>
      </div>
    );
  if (token.tag === "ol") return <ol start={Number(token.attrGet("start") ?? 1)}>{children}</ol>;
  const isRight = String(token.attrGet("style")).endsWith("right");
  return TAGS.has(token.tag) ? h(token.tag, isRight ? { class: "number" } : null, children) : children;
}

function leaf(token: Token): ComponentChild {
  switch (token.type) {
    case "inline":
      return build(token.children ?? []);
    case "code_inline":
      return <code>{token.content}</code>;
    case "fence":
    case "code_block":
      return <pre tabIndex={0}>{token.content}</pre>;
    case "softbreak":
      return " ";
    case "hardbreak":
      return <br />;
    case "hr":
      return <hr />;
    case "image": {
      const url = String(token.attrGet("src"));
      return url.startsWith("data:image/") ? (
        <img src={url} alt={token.content} />
      ) : (
        <SafeLink url={url}>[image: {token.content || "not loaded"}]</SafeLink>
      );
    }
    default:
      return token.content;
  }
}

function build(tokens: Token[]): ComponentChild[] {
  const open: [Token | null, ComponentChild[]][] = [[null, []]];
  let skipped = 0;
  for (const token of tokens) {
    if (token.nesting === 0) open.at(-1)![1].push(leaf(token));
    else if (skipped || (token.nesting === 1 && open.length > DEEPEST)) skipped += token.nesting;
    else if (token.nesting === 1) open.push([token, []]);
    else {
      const [opener, children] = open.pop()!;
      open.at(-1)![1].push(element(opener!, children));
    }
  }
  return open[0][1];
}

export function Markdown({ text }: { text: string }): VNode {
  return useMemo(
    () => (
      <div class="markdown">
        {text.length > LONGEST ? <pre tabIndex={0}>{text}</pre> : build(parser.parse(text, {}))}
      </div>
    ),
    [text],
  );
}
