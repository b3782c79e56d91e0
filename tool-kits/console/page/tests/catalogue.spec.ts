import { button, expect, field, link, modelText, test } from "./fixture";

test("a tool is found, read about and called", async ({ page, site }) => {
  await site.open();
  expect(page.url()).not.toContain(site.token);
  await expect(page.getByText("there is no description of").first()).toBeVisible();
  await expect(page.getByRole("group", { name: "Which tools feed which" }).getByRole("link")).toContainText([
    "query_metrics",
    "remember",
    "recall",
  ]);
  await site.look("overview");

  const listed = page.getByRole("navigation", { name: "Tools" }).locator("li code");
  await field(page, "Filter tools").selectOption("Needs approval");
  await expect(listed).toHaveText(["refund"]);
  await field(page, "Filter tools").selectOption("Tag: post");
  await expect(listed).toHaveText(["ship"]);
  await field(page, "Search tools").fill("two NUMBERS");
  await expect(page.getByText("No tool matches.")).toBeVisible();
  await site.look("no-match");
  await field(page, "Filter tools").selectOption("All tools");
  await expect(listed).toHaveText(["add"]);

  await listed.click();
  await field(page, "a").fill("40");
  await field(page, "b").fill("2");
  await button(page, "Run").click();
  await expect(modelText(page)).toHaveText("42");
});

test("a tool's page has its parameters, place, context, policies and declarations", async ({ page, site }) => {
  await site.open({ config: '[policies.ship]\nrate_per_caller = "6/minute"\ntimeout = "5s"' });
  await site.go("tools/ship/about");
  await expect(page.getByRole("row", { name: /^parcels\[\]\.grams/ })).toContainText("at most 30000");
  await expect(page.getByText(/tests\/support\/src\/showroom\.rs:\d+/)).toBeVisible();
  await expect(page.getByRole("definition")).toContainText(["5 s", "6 in 60 s for each caller"]);
  await expect(page.getByRole("row", { name: /^labels/ })).toContainText("map of keys to strings");
  await site.look("about");

  await link(page, "Declarations").click();
  await expect(page.locator("pre")).toContainText('"inputSchema"');
  await button(page, "gemini").click();
  await expect(page.locator("pre")).toContainText('"parametersJsonSchema"');
  await button(page, "openai-strict").click();
  await expect(page.locator(".findings")).toContainText("labels");
  await site.look("declarations");

  await site.go("tools/report/about");
  await expect(page.getByRole("definition")).toContainText(["runs in place", "print"]);
  await site.go("tools/recall/about");
  await expect(page.getByRole("group", { name: "Which tools feed which" }).locator("text")).toHaveText([
    "recall",
    "note",
    "remember",
  ]);
  await site.look("feeds");
  await site.go("tools/ledger");
  await expect(page.getByRole("alert")).toHaveText("There is no tool ledger.");
  await site.look("no-such-tool");
});

test("each screen of an empty folder says how to go on", async ({ page, site }) => {
  await site.open({ program: "toolwright", config: "" });
  for (const [screen, heading] of Object.entries({
    Tools: "There are no tools yet",
    Chat: "No model is set",
    Write: "Write a tool",
    History: "No calls yet",
  })) {
    await link(page, screen).click();
    await expect(page.getByRole("heading", { name: heading })).toBeVisible();
    await site.look(`empty-${screen.toLowerCase()}`);
  }
  await site.stop();
  await expect(page.locator(".banner")).toContainText("cannot be reached");
  await link(page, "By tool").click();
  await expect(page.locator(".loading")).toHaveCount(0);
  await expect(page.getByText("cannot be reached")).toHaveCount(1);
  await site.look("offline");
});

test("what the application has left off says so", async ({ page, site }) => {
  await site.open({
    config: 'store = false\ntools = ["hi.lava"]',
    files: { "hi.lava": '+++\ndescription = "Hi."\n+++\nHi' },
  });
  for (const [screen, heading] of Object.entries({ Write: "Editing is off", History: "No history is kept here" })) {
    await link(page, screen).click();
    await expect(page.getByRole("heading", { name: heading })).toBeVisible();
    await site.look(`off-${screen.toLowerCase()}`);
  }
});

test("the keyboard alone finds a tool, calls it, approves it and finds the call", async ({ page, site }) => {
  const tabTo = async (name: RegExp, key = "Tab") => {
    const focused = () =>
      page.evaluate(() => document.activeElement!.getAttribute("aria-label") ?? document.activeElement!.textContent!);
    for (let presses = 0; !name.test(await focused()); presses++) {
      expect(presses, `${name} is out of reach`).toBeLessThan(25);
      await page.keyboard.press(key);
    }
  };
  await site.open();
  await page.keyboard.type("/refund");
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await expect(field(page, "order")).toBeVisible();
  await tabTo(/^order$/);
  await page.keyboard.type("7\n");
  await expect(button(page, "Approve")).toBeVisible();
  await tabTo(/^Approve$/);
  await page.keyboard.press("Space");
  await expect(modelText(page)).toHaveText("refunded 7");
  await tabTo(/^See in history$/);
  await page.keyboard.press("Enter");
  await expect(page.getByRole("complementary", { name: "Call" })).toContainText("refunded 7");
  await page.keyboard.press("Escape");
  await expect(page.getByRole("complementary", { name: "Call" })).toBeHidden();

  await site.go("write/.lava");
  await expect(field(page, "Code")).toBeVisible();
  await field(page, "Description").focus();
  await page.keyboard.press("Tab");
  await expect(field(page, "Code")).toBeFocused();
  await page.keyboard.press("Escape");
  await page.keyboard.press("Tab");
  await expect(field(page, "Code")).not.toBeFocused();
});

test("the theme follows the system until one is chosen", async ({ page, site }) => {
  await site.open();
  await page.emulateMedia({ colorScheme: "dark" });
  await expect(page.locator("body")).toHaveCSS("background-color", "rgb(17, 21, 23)");
  await field(page, "Theme").selectOption("light");
  await expect(page.locator("body")).toHaveCSS("background-color", "rgb(246, 247, 247)");
  await page.reload();
  await expect(page.locator("body")).toHaveCSS("background-color", "rgb(246, 247, 247)");
});
