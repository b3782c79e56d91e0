import { readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { button, expect, field, link, modelText, personView, runJson, test } from "./fixture";

test("a bad argument is shown at its field, and fixed", async ({ page, site }) => {
  await site.open();
  await site.go("tools/ship");
  await field(page, "order").fill("18446744073709551615");
  await field(page, "to.postcode").fill("abc");
  await field(page, "parcels[0].grams").fill("heavy");
  await button(page, "Run").click();
  await expect(field(page, "to.city")).toBeFocused();
  await expect(field(page, "to.city")).toHaveAccessibleDescription(/missing/);
  await expect(field(page, "to.postcode")).toHaveAccessibleDescription(/got "abc"/);
  await expect(field(page, "parcels[0].grams")).toHaveAccessibleDescription(/got "heavy"/);
  await expect(field(page, "order")).toHaveAttribute("aria-invalid", "false");
  await site.look("faults");

  await field(page, "to.city").fill("Oslo");
  await expect(field(page, "to.city")).toHaveAttribute("aria-invalid", "false");
  await field(page, "to.postcode").clear();
  await field(page, "parcels[0].grams").fill("1");
  await button(page, "Add to parcels").click();
  await page.keyboard.type("2");
  await button(page, "Add to inside (parcels[1].inside)").click();
  await page.keyboard.type("3");
  await button(page, "Remove parcels[0]").click();
  await field(page, "speed").selectOption("express");
  await field(page, "Kind of payment").selectOption("card");
  await field(page, "payment.payer").fill("Ann");
  await field(page, "Kind of payment").selectOption("invoice");
  await field(page, "payment.days").fill("30");
  await button(page, "Set labels").click();
  await button(page, "Add a key to labels").click();
  await field(page, "Key 1 of labels").fill("top");
  await page.keyboard.press("Tab");
  await page.keyboard.type("Fragile");
  await field(page, "signed").selectOption("true");
  await button(page, "Add a key to labels").click();
  await field(page, "Key 2 of labels").fill("top");
  await button(page, "Run").click();
  await expect(field(page, "Key 2 of labels")).toBeFocused();
  await expect(field(page, "Key 2 of labels")).toHaveAccessibleDescription("This key is there already.");
  await site.look("form");
  await field(page, "Key 2 of labels").fill("2");
  await field(page, "labels.2").fill("Keep dry");
  await expect(field(page, "Key 1 of labels")).toHaveValue("top");
  await page.reload();
  await button(page, "Run").click();
  await expect(personView(page)).toContainText("18446744073709551615");
  expect(JSON.parse((await modelText(page).textContent())!)).toMatchObject({
    to: { city: "Oslo", postcode: null },
    parcels: [{ grams: 2, inside: [{ grams: 3 }] }],
    speed: "express",
    payment: { method: "invoice", days: 30, payer: "Ann" },
    labels: { top: "Fragile", 2: "Keep dry" },
    signed: true,
  });
  await site.look("result");
});

test("raw text is repaired, and passes to the form and back without loss", async ({ page, site }) => {
  await site.open();
  await site.go("tools/add");
  await runJson(page, "{'a': '2', b: 3,}");
  await expect(modelText(page)).toHaveText("5");
  await expect(page.getByRole("region", { name: "Result" }).getByRole("listitem")).toContainText([
    "Python syntax",
    "a: a value inside a string",
  ]);
  await button(page, "Form").click();
  await expect(page.getByText(/as it is not valid JSON: .*position 1/)).toBeVisible();
  await site.look("repairs");

  await site.go("tools/ship");
  const given =
    '{"order":9007199254740993,"to":"Oslo","parcels":[],"payment":{"method":"invoice","days":1},"colour":"red"}';
  await runJson(page, given);
  await expect(personView(page)).toContainText("unknown key");
  await button(page, "Form").click();
  await expect(field(page, "payment.days")).toHaveValue("1");
  await expect(field(page, "colour")).toHaveAccessibleDescription(/unknown key/);
  await button(page, "JSON").click();
  expect((await field(page, "Arguments as JSON").inputValue()).replace(/\s/g, "")).toBe(given);
});

test("Markdown, a table, a picture and a file are shown to the person", async ({ page, site }) => {
  await site.open();
  await site.go("tools/report");
  await field(page, "text").fill("Drinks\n\n## Summary\n\n**Tea** leads.\n\n- one\n- two");
  await button(page, "Run").click();
  await expect(personView(page).locator("strong")).toHaveText("Tea");
  await expect(modelText(page)).toHaveText("The report is shown.");
  await expect(personView(page).getByRole("img")).toHaveJSProperty("naturalWidth", 160);
  await button(page, "cups").click();
  await expect(personView(page).getByRole("cell")).toHaveText(["coffee", "7", "tea", "12"]);
  await button(page, "cups").click();
  await expect(personView(page).getByRole("cell")).toHaveText(["tea", "12", "coffee", "7"]);
  const [saved] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: "report.md" }).click(),
  ]);
  expect(readFileSync(await saved.path(), "utf8")).toContain("**Tea** leads.");
  await site.look("parts");
});

test("a metric query is charted", async ({ page, site }) => {
  await site.open();
  await site.go("tools/query_metrics");
  await button(page, "Add to dimensions").click();
  await button(page, "Add to metrics").click();
  await button(page, "Add to metrics").click();
  await field(page, "metrics[1]").fill("revenue");
  await page.keyboard.press("Enter");
  await expect(personView(page).getByRole("term")).toHaveText("revenue");
  await button(page, "JSON").click();
  expect(JSON.parse(await field(page, "Arguments as JSON").inputValue())).toEqual({ metrics: ["revenue"] });
  await runJson(page, { metrics: ["revenue"], dimensions: ["channel"] });
  await expect(page.getByRole("img", { name: /^Bar chart of revenue by/ }).locator(".bar")).toHaveCount(3);
  await site.look("bars");
  await runJson(page, { metrics: ["revenue", "orders"], dimensions: ["metric_time", "channel"], time_grain: "month" });
  await field(page, "Metric to chart").selectOption("orders");
  await expect(page.getByRole("img", { name: /^Line chart of orders by/ }).locator("polyline")).toHaveCount(3);
  await site.look("lines");
});

test("a call shows its progress, goes on behind another screen, and is cancelled", async ({ page, site }) => {
  await site.open();
  await site.go("tools/sleep");
  await field(page, "seconds").fill("3000");
  await button(page, "Run").click();
  await expect(page.getByText(/asleep · [1-9]\d* of 3000/)).toBeVisible();
  await site.look("progress");
  await link(page, "History").click();
  await expect(page.getByRole("row", { name: /sleep/ })).toContainText("unfinished");
  await link(page, "Tools").click();
  await button(page, "Cancel").click();
  await expect(modelText(page)).toContainText('"kind":"cancelled"');
});

test("the session's context and files are in view, and a file is uploaded for a tool", async ({ page, site }) => {
  await site.open();
  const panel = page.getByRole("complementary", { name: "Session" });
  await site.go("tools/recall");
  await expect(page.getByText("It needs context")).toContainText("Run remember first.");
  await site.look("lacks-context");
  await link(page, "remember").click();
  await field(page, "text").fill("milk");
  await button(page, "Run").click();
  await expect(panel).toContainText("note");
  await page.reload();
  await site.go("tools/recall");
  await button(page, "Run").click();
  await expect(modelText(page)).toHaveText("milk");
  await button(panel, "Drop note").click();
  await expect(page.getByText("It needs context")).toBeVisible();

  await site.go("tools/read_artifact");
  await field(panel, "Upload").setInputFiles({ name: "list.txt", mimeType: "text/plain", buffer: Buffer.from("eggs") });
  await page.getByLabel(/^Use a file for/).selectOption("list.txt");
  await button(page, "Run").click();
  await expect(modelText(page)).toContainText("eggs");
  await site.look("session");
  await button(panel, "Delete list.txt").click();
  await expect(panel).not.toContainText("list.txt");

  const huge = join(site.folder, "huge.bin");
  writeFileSync(huge, "");
  truncateSync(huge, 300 * 2 ** 20);
  await field(panel, "Upload").setInputFiles(huge);
  await expect(page.locator(".banner")).toContainText(/huge.bin has 300 MiB, which is over the limit of \d+ MiB/);
  await link(page, "History").click();
  await expect(page.locator(".banner")).toBeHidden();
});

test("a tool's question is a form, which is answered or declined", async ({ page, site }) => {
  await site.open({ program: "desk", config: "", env: { LEDGER: "ledger" } });
  await site.go("tools/pay");
  await page.getByLabel("invoice").fill("7");
  const question = page.getByRole("form", { name: "Question" });
  for (const [button, result] of [
    ["Decline", "not paid"],
    ["Answer", "paid 7 to the baker"],
  ]) {
    await page.getByRole("button", { name: "Run", exact: true }).click();
    await page.getByRole("button", { name: "Approve" }).click();
    await expect(question).toContainText("Whom is invoice 7 for?");
    await question.getByLabel("payee").fill("the baker");
    await question.getByLabel("is_urgent").selectOption("false");
    if (button === "Answer") await site.look("question");
    await question.getByRole("button", { name: button }).click();
    await expect(page.getByRole("region", { name: "Result" })).toContainText(result);
    await expect(question).toHaveCount(0);
  }
});
