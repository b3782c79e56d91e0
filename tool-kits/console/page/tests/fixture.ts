// Each test has a folder, a console and a model of its own.

import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { test as base, expect, type Locator, type Page } from "@playwright/test";
import axe from "axe-core";
import { Model } from "./model";

export { expect };

const ROOT = resolve(import.meta.dirname, "../../../..");
const PROGRAMS = process.env.PROGRAMS ?? join(ROOT, "target/debug");
const VIEWS = [
  { name: "dark", colorScheme: "dark", width: 1360 },
  { name: "narrow", colorScheme: "light", width: 375 },
  { name: "light", colorScheme: "light", width: 1360 },
] as const;

interface Setup {
  program?: string;
  /** In place of the shop's. */
  config?: string;
  /** More tables for the usual configuration. */
  sections?: string;
  files?: Record<string, string>;
  options?: string[];
  env?: Record<string, string>;
}

export class Site {
  readonly folder = mkdtempSync(join(tmpdir(), "console-"));
  readonly model = new Model();
  origin = "";
  token = "";
  private child?: ChildProcess;

  constructor(private readonly page: Page) {}

  async open({
    program = "showroom",
    config,
    sections = "",
    files = {},
    options = [],
    env,
  }: Setup = {}): Promise<void> {
    cpSync(join(ROOT, "examples/shop"), this.folder, { recursive: true });
    const usual = `tools = ["tools/*"]\ntables = ["data/*.csv"]\nmetrics = ["models/*.yml"]\ndocuments = ["handbook/*"]
      model = "openai-chat:script"\n[agent]\nbase_url = "${await this.model.start()}"`;
    const all = {
      "toolwright.toml": config ?? `${usual}\n${sections}`,
      "handbook/returns.md": "# Returns\n\nGoods go back within 30 days.",
      ...files,
    };
    Object.entries(all).forEach(([name, text]) => this.write(name, text));
    // With no key, it can reach no model but the one that is named to it.
    const inherited = Object.entries(process.env).filter(([name]) => !/_API_KEY$|^TOOLWRIGHT_MODEL$/.test(name));
    this.child = spawn(join(PROGRAMS, program), ["-C", this.folder, "console", "--json", "--http", "0", ...options], {
      env: { ...Object.fromEntries(inherited), ...env },
    });
    let said = "";
    this.child.stderr!.on("data", (text) => (said += text));
    const ended = once(this.child, "close").then(() => [JSON.stringify({ url: null })]);
    const { url, token } = JSON.parse(
      (await Promise.race([once(createInterface(this.child.stdout!), "line"), ended]))[0],
    );
    expect(url, said).toBeTruthy();
    [this.origin, this.token] = [new URL(url).origin, token];
    await this.page.goto(url);
    await expect(this.page.getByRole("searchbox", { name: "Search tools" })).toBeVisible();
  }

  async go(place: string): Promise<void> {
    await this.page.goto(`${this.origin}/#/${place}`);
  }

  write(name: string, text: string): void {
    mkdirSync(dirname(join(this.folder, name)), { recursive: true });
    writeFileSync(join(this.folder, name), text);
  }

  read(name: string): string {
    return readFileSync(join(this.folder, name), "utf8");
  }

  /** A call from outside the page. */
  async call(tool: string, args: object | string): Promise<void> {
    const headers = { authorization: `Bearer ${this.token}`, "content-type": "application/json" };
    const post = (route: string, body: object) =>
      fetch(`${this.origin}/api/v1${route}`, { method: "POST", headers, body: JSON.stringify(body) });
    const { id } = await (await post("/sessions", {})).json();
    expect(await (await post(`/sessions/${id}/calls`, { tool, arguments: args })).text()).toContain('"outcome"');
  }

  /** Holds the screen to axe-core in dark, narrow and light. SCREENSHOTS names a folder for pictures of it. */
  async look(screen: string): Promise<void> {
    const { page } = this;
    await expect(page.locator(".loading")).toHaveCount(0);
    if (!(await page.evaluate("'axe' in window"))) await page.evaluate(axe.source);
    for (const { name, colorScheme, width } of VIEWS) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 860 });
      const { violations } = await page.evaluate<axe.AxeResults>(
        "axe.run({ resultTypes: ['violations'], preload: false })",
      );
      const faults = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
      expect
        .soft(
          faults.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`),
          `${screen}, ${name}`,
        )
        .toEqual([]);
      const tooWide = await page
        .locator("html, main, .page, .with-session, .detail, .transcript, .top")
        .evaluateAll((panes) =>
          panes.filter((pane) => pane.scrollWidth > pane.clientWidth + 1).map((pane) => pane.className || pane.tagName),
        );
      expect.soft(tooWide, `${screen}, ${name}: panes that scroll sideways`).toEqual([]);
      if (process.env.SCREENSHOTS)
        await page.screenshot({ path: join(process.env.SCREENSHOTS, `${screen}-${name}.png`), caret: "initial" });
    }
  }

  async stop(): Promise<void> {
    if (this.child?.exitCode === null && this.child.kill()) await once(this.child, "exit");
  }
}

export const test = base.extend<{ site: Site }>({
  site: async ({ page }, use) => {
    const [site, faults] = [new Site(page), [] as string[]];
    page.on("pageerror", (error) => faults.push(String(error.stack)));
    page.on("console", (message) => {
      // Chromium itself tries an inline style when typing replaces coloured code.
      const isOurs = message.location().url.endsWith(".js") || !message.text().startsWith("Applying inline style");
      if (isOurs && /Content Security Policy|Trusted/.test(message.text())) faults.push(message.text());
    });
    page.on("request", (request) => {
      const url = new URL(request.url());
      if (url.pathname.includes("planted") || (url.protocol.startsWith("http") && url.hostname !== "127.0.0.1"))
        faults.push(`It loaded ${url}`);
    });
    page.on("dialog", (dialog) => dialog.accept());
    await use(site);
    await site.stop();
    site.model.stop();
    rmSync(site.folder, { recursive: true });
    expect(faults).toEqual([]);
  },
});

export const button = (within: Page | Locator, name: string): Locator =>
  within.getByRole("button", { name, exact: true });
export const link = (within: Page | Locator, name: string): Locator => within.getByRole("link", { name, exact: true });
export const field = (within: Page | Locator, name: string): Locator => within.getByLabel(name, { exact: true });
export const personView = (page: Page): Locator => page.getByRole("region", { name: "As a person sees it" });
export const modelText = (page: Page): Locator =>
  page.getByRole("region", { name: "As the model reads it" }).locator("pre").first();

export async function runJson(page: Page, args: object | string): Promise<void> {
  await button(page, "JSON").click();
  await field(page, "Arguments as JSON").fill(typeof args === "string" ? args : JSON.stringify(args));
  await button(page, "Run").click();
}

export async function say(page: Page, text: string): Promise<void> {
  await field(page, "Message").fill(text);
  await expect(button(page, "Send")).toBeEnabled();
  await page.keyboard.press("Enter");
}

/** Replaces the editor's code. */
export async function type(page: Page, code: string): Promise<void> {
  await field(page, "Code").focus();
  await page.keyboard.press("Control+a");
  await page.keyboard.insertText(code);
}

export const lava = (template: string): string => `+++\ndescription = "Greet."\n+++\n${template}\n`;

export const textFile = (name: string, text: string) => ({ name, mimeType: "text/plain", buffer: Buffer.from(text) });
