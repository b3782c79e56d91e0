import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { Page } from "@playwright/test";
import { button, expect, field, link, modelText, personView, runJson, say, test } from "./fixture";

const MARKUP = `<img src="/planted" onerror="document.title='planted'"><script>document.title='planted'</script>`;
const FILE_NAME = `<img src=planted onerror="document.title='planted'">.html`;

/** The fixture also fails a test in which anything named `planted` is loaded, or the page's policy has to step in. */
async function staysText(page: Page, text: string): Promise<void> {
  await expect(page.locator("main")).toContainText(text);
  await expect(
    page.locator("main :is(script, iframe, [onerror], img:not([src^='data:']), a:not([href^='#/'], [href^='https:']))"),
  ).toHaveCount(0);
  expect(await page.title()).not.toBe("planted");
}

test("markup in a description, an argument, a result or a file's name stays text", async ({ page, site }) => {
  await site.open();
  await site.go("tools/markup");
  await staysText(page, `${MARKUP} [image: picture] (/planted) [link](javascript:`);
  await runJson(page, { value: { [MARKUP]: MARKUP, list: [{ [MARKUP]: MARKUP }] } });
  await expect(personView(page).getByRole("cell")).toHaveText(MARKUP);
  await runJson(page, { value: 1, [MARKUP]: 2 });
  await expect(personView(page)).toContainText("unknown key");
  await button(page, "Form").click();
  await field(page, "Upload").setInputFiles({ name: FILE_NAME, mimeType: "text/html", buffer: Buffer.from(MARKUP) });
  await staysText(page, FILE_NAME);
  await site.look("markup");

  await site.go("tools/report");
  await field(page, "text").fill(`${MARKUP}\n\n![x](${site.origin.replace("http", "https")}/planted)`);
  await button(page, "Run").click();
  await expect(modelText(page)).toBeVisible();
  await staysText(page, "[image: x]");

  site.model.turns.push(
    () => [{ call: MARKUP, with: MARKUP }],
    () => [`${MARKUP} ![leak](/planted?secret)`],
  );
  await link(page, "Chat").click();
  await say(page, MARKUP);
  await page.locator("summary").click();
  await staysText(page, `${MARKUP} [image: leak]`);

  await link(page, "History").click();
  await page.getByRole("link", { name: /^<img/ }).click();
  await staysText(page, "There is no tool named");
  await site.go("history/tools?tool=markup");
  await staysText(page, "unknown key");
});

test("the page's policy refuses markup, should any ever be tried", async ({ browser, site }) => {
  await site.open();
  const other = await browser.newPage();
  await other.goto(site.origin);
  await expect(other.evaluate(() => (document.body.innerHTML = "<b>x</b>"))).rejects.toThrow("TrustedHTML");
  await other.close();
});

test("a result that is huge or deep leaves the page usable", async ({ page, site }) => {
  await site.open();
  await site.go("tools/report");
  await runJson(page, {
    text: `deep\n\n${">".repeat(20_000)}\n\n${"*a **b ".repeat(5000)}${"** *".repeat(5000)}\n\n${"[".repeat(20_000)}`,
  });
  await expect(modelText(page)).toHaveText("The report is shown.");
  await site.go("tools/echo");
  await runJson(page, { value: "[".repeat(50_000) + "]".repeat(50_000) });
  await expect(modelText(page)).toContainText("[[[[");
  await runJson(page, { value: Array.from({ length: 10_000 }, (_, n) => ({ n })) });
  await expect(personView(page)).toContainText("10,000 rows");
  await expect(personView(page).getByRole("row")).toHaveCount(101);
});

test("without the token there is only the page, which asks for it", async ({ page, site }) => {
  await site.open();
  await page.evaluate(() => localStorage.clear());
  await page.reload();
  expect(await page.evaluate(async () => (await fetch("api/v1/tools")).status)).toBe(401);
  await field(page, "Link or token").fill("guess");
  await button(page, "Open").click();
  await expect(page.getByRole("alert")).toContainText("That token is not this console's.");
  await site.look("token");
  await field(page, "Link or token").fill(`${site.origin}/#token=${site.token}`);
  await button(page, "Open").click();
  await expect(field(page, "Search tools")).toBeVisible();

  await page.evaluate(() => (location.hash = "#token=stale"));
  await expect(page.getByText("kept in this tab")).toBeVisible();
  const other = await page.context().newPage();
  await other.goto(`${site.origin}/#token=${site.token}`);
  await expect(field(page, "Search tools")).toBeVisible();
});

test("another origin's page is refused, even with the token, and cannot frame the console", async ({
  browser,
  site,
}) => {
  await site.open();
  const server = createServer((_, response) =>
    response.setHeader("content-type", "text/html").end(`<iframe src="${site.origin}/"></iframe>`),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  const [other, origin] = [await browser.newPage(), `http://127.0.0.1:${(server.address() as AddressInfo).port}`];
  await other.goto(origin);
  const [url, headers] = [`${site.origin}/api/v1/sessions`, { authorization: `Bearer ${site.token}` }];
  await expect(
    other.evaluate(([url, headers]) => fetch(url, { method: "POST", headers }), [url, headers] as const),
  ).rejects.toThrow("Failed to fetch");
  expect(other.frames()[1].url()).toContain("chrome-error");
  expect((await fetch(url, { method: "POST", headers: { ...headers, origin } })).status).toBe(403);
  expect((await fetch(url, { method: "POST", headers: { ...headers, origin: site.origin } })).status).toBe(200);
  await other.close();
  server.close();
});
