// The page does nothing that the person did not ask for, and loses nothing of theirs.

import { existsSync, rmSync } from "node:fs";
import { button, expect, field, lava, link, modelText, say, test, textFile, type } from "./fixture";

test("an attachment that is removed is gone for the model and its tools", async ({ page, site }) => {
  await site.open();
  site.model.turns.push(
    () => [{ call: "document_lookup", with: { query: "salary" } }],
    (heard) => [/salaries|90,000/.test(heard.join()) ? "I saw it." : "I saw nothing."],
  );
  await link(page, "Chat").click();
  await field(page, "Attach").setInputFiles(textFile("salaries.md", "The salary is 90,000."));
  await button(page, "Remove salaries.md").click();
  await expect(page.getByText("salaries.md")).toHaveCount(0);
  await say(page, "Look.");
  await expect(page.getByRole("log")).toContainText("I saw nothing.");
});

test("a duplicated tab has a chat of its own, and New chat can be undone", async ({ page, site }) => {
  await site.open();
  site.model.turns.push(
    () => ["First answer."],
    (heard) => [`I heard ${heard.length} messages.`],
  );
  const log = page.getByRole("log");
  await link(page, "Chat").click();
  await say(page, "One.");
  await expect(log).toContainText("First answer.");

  // A window that a page opens gets a copy of its storage, as a duplicated tab does.
  const [copy] = await Promise.all([page.waitForEvent("popup"), page.evaluate(() => void open(location.href))]);
  const sessionOf = () => sessionStorage.getItem("toolwright-session:/");
  await expect.poll(() => copy.evaluate(sessionOf)).not.toBe(await page.evaluate(sessionOf));
  await expect(copy.getByRole("log")).toContainText("Talk to an agent");
  await copy.close();

  await button(page, "New chat").click();
  await page.getByRole("button", { name: /^Undo/ }).click();
  await expect(log).toContainText("First answer.");
  await say(page, "Two.");
  await expect(log).toContainText("I heard 3 messages.");
});

test("what is typed just after sending stays, and Enter in the reason denies", async ({ page, site }) => {
  await site.open();
  site.model.turns.push(
    () => [{ call: "refund", with: { order: 1 } }],
    (heard) => [heard.at(-1)!],
  );
  await link(page, "Chat").click();
  let release!: () => void;
  const released = new Promise<void>((resolve) => (release = resolve));
  await page.route("**/chat", async (route) => {
    if (route.request().method() === "POST") await released;
    await route.continue();
  });
  await say(page, "Refund it.");
  await page.keyboard.type("And then");
  release();
  await field(page, "Reason for denying").fill("Too old.");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("log")).toContainText("was not approved: Too old.");
  await expect(field(page, "Message")).toHaveValue("And then");
});

test("Run again sends what was recorded, or says why not", async ({ page, site }) => {
  await site.open();
  const again = async (tool: string) => {
    await site.go(`history/calls?tool=${tool}`);
    await link(page, tool).last().click();
    await button(page, "Run again").click();
  };
  await site.call("echo", '{"value": [1.0, 1e2]}');
  await again("echo");
  await button(page, "JSON").click();
  await expect(field(page, "Arguments as JSON")).toHaveValue(/\[\s*1\.0,/);

  await site.call("markup", { value: "x".repeat(600_000) });
  await again("markup");
  await expect(page.getByText("too long to be recorded whole")).toBeVisible();
  await expect(modelText(page)).toBeHidden();

  await site.call("sleep", { seconds: 0 });
  await site.go("tools/sleep");
  await field(page, "seconds").fill("3000");
  await button(page, "Run").click();
  await expect(button(page, "Cancel")).toBeVisible();
  await again("sleep");
  await expect(page.getByText("this other call is still running")).toBeVisible();
  await expect(field(page, "seconds")).toHaveValue("3000");
});

test("a tool is not renamed out of its policy, nor deleted from under it", async ({ page, site }) => {
  await site.open({
    files: { "tools/pay.lava": lava("paid"), "tools/slow.lava": lava("slow"), "tools/bank_send.lava": lava("sent") },
    sections:
      '[policies.pay]\nneeds_approval = true\n[policies.slow]\ntimeout = "5s"\n[policies."bank_*"]\nneeds_approval = true',
  });
  const rename = async (from: string, to: string) => {
    await site.go(`write/${from}.lava`);
    await expect(field(page, "Name")).toHaveValue(from);
    await expect(button(page, "Test")).toBeVisible();
    await field(page, "Name").fill(to);
    await button(page, "Save").click();
  };
  await rename("pay", "settle");
  await expect(page.getByRole("alert")).toContainText("would lose the approval");
  await button(page, "Test").click();
  await expect(page.getByRole("alert").filter({ hasText: "would lose the approval" })).toHaveCount(2);
  await expect(modelText(page)).toBeHidden();
  await button(page, "Delete").click();
  await expect(page.locator(".banner")).toContainText(/toolwright\.toml:\d+.*remove or change it first/);
  await rename("slow", "slower");
  await expect(page.getByRole("alert")).toContainText("remove or change it first");
  await rename("bank_send", "bank_wire");
  await expect(link(page, "Try it")).toBeVisible();
  const exist = ["pay", "settle", "slow", "slower", "bank_send", "bank_wire"].filter((name) =>
    existsSync(`${site.folder}/tools/${name}.lava`),
  );
  expect(exist).toEqual(["pay", "slow", "bank_wire"]);
});

test("the editor follows the disk, and keeps both sides of a conflict", async ({ page, site }) => {
  await site.open({ files: { "tools/greet.lava": lava("first") } });
  await site.go("write/greet.lava");
  await expect(field(page, "Code")).toContainText("first");
  site.write("tools/greet.lava", lava("second"));
  await expect(field(page, "Code")).toContainText("second");
  await button(page, "Test").click();
  await expect(modelText(page)).toContainText("second");

  await type(page, lava("mine"));
  site.write("tools/greet.lava", lava("third"));
  await button(page, "Keep editing").click();
  await button(page, "Revert").click();
  await expect(field(page, "Code")).toContainText("third");

  await type(page, lava("mine"));
  site.write("tools/greet.lava", lava("theirs"));
  await button(page, "Keep both").click();
  await expect(page).toHaveURL(/greet_mine\.lava$/);
  expect(["greet", "greet_mine"].map((name) => site.read(`tools/${name}.lava`))).toEqual([
    lava("theirs"),
    lava("mine"),
  ]);

  await type(page, lava("unsaved"));
  await link(page, "New Lava tool").click();
  rmSync(`${site.folder}/tools/greet_mine.lava`);
  await page.getByRole("link", { name: /greet_mine\.lava.*unsaved.*deleted/ }).click();
  await button(page, "Save mine again").click();
  await expect(link(page, "Try it")).toBeVisible();
  expect(site.read("tools/greet_mine.lava")).toBe(lava("unsaved"));
});

test("a refused save is in view, and the first save keeps the focus", async ({ page, site }) => {
  await site.open();
  await page.setViewportSize({ width: 1000, height: 500 });
  await site.go("write/.lava");
  await type(page, lava(`${"line\n".repeat(80)}{% if %}`));
  await page.keyboard.press("Control+s");
  await expect(page.getByText("Nothing was saved")).toBeInViewport();
  await type(page, lava("sound"));
  await page.keyboard.press("Control+s");
  await expect(page).toHaveURL(/new_tool\.lava$/);
  await page.keyboard.type("on");
  await expect(field(page, "Code")).toContainText("soundon");
});
