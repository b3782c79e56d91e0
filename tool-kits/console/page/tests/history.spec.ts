import { button, expect, field, link, modelText, test } from "./fixture";

test("history is live, shows nested calls as a tree, and runs a call again", async ({ page, site }) => {
  await site.open();
  await link(page, "History").click();
  await expect(page.getByText("No calls yet")).toBeVisible();
  await site.call("sign_in", { user: "clerk", password: "open sesame" });
  await site.call("ship", { order: 1, to: { city: "Oslo" }, parcels: { grams: 5 } });
  await site.call("ad", {});
  await site.call("restock", {});
  const tools = page.getByRole("rowheader").getByRole("link");
  await expect(tools).toHaveText(["restock", "ad", "ship", "sign_in"]);
  await button(page, "Calls made by restock").click();
  await expect(tools).toHaveText(["restock", "weigh", "add", "ad", "ship", "sign_in"]);
  await site.look("history");
  await link(page, "add").click();
  await expect(link(page, "another tool's call")).toBeVisible();
  await site.look("history-call");
  await button(page, "Run again").click();
  await expect(modelText(page)).toHaveText("500");

  await site.go("history/calls?tool=ship");
  await link(page, "ship").click();
  await button(page, "Run again").click();
  await expect(page.getByText("it has not been run again yet")).toBeVisible();
  await expect(field(page, "parcels[0].grams")).toHaveValue("5");

  await site.go("history/calls?tool=sign_in");
  await link(page, "sign_in").click();
  await expect(page.getByRole("complementary", { name: "Call" })).toContainText('"password": "****"');
  await button(page, "Run again").click();
  await expect(field(page, "password")).toHaveValue("");
  await field(page, "password").fill("four");
  expect(await page.evaluate(() => JSON.stringify(sessionStorage))).not.toContain("four");
  await button(page, "Run").click();
  await expect(modelText(page)).toContainText("clerk has a password of 4 letters");

  await site.go("history/calls?ending=timeout&hours=1");
  await expect(page.getByText("No call matches")).toBeVisible();
  await site.look("history-no-match");
});

test("1,000 tools and 100,000 records are searched, paged and summed up", async ({ page, site }) => {
  const store = `${site.folder}/crowded.db`;
  await site.open({ config: `store = "${store}"`, env: { CROWDED: store } });
  // What keeps the page quick is that it never holds much of either.
  const isLight = async () => expect(await page.locator("*").count()).toBeLessThan(2000);
  await expect(page.getByRole("heading", { name: /^1,0\d\d tools/ })).toBeVisible();
  await expect(page.getByText(/These are 80 of 2\d\d\d links/)).toBeVisible();
  await isLight();
  await field(page, "Search tools").fill("number 987");
  await page.keyboard.press("Enter");
  await link(page, "Usage").click();
  await expect(page.getByRole("definition").first()).toHaveText("80");

  await link(page, "History").click();
  await expect(page.getByRole("row").nth(1)).toContainText('{"value":99999}');
  await button(page, "Older →").click();
  await expect(page.getByRole("row").nth(1)).toContainText('{"value":99949}');
  await isLight();
  await field(page, "Result").selectOption("invalid arguments");
  await expect(page.getByRole("row").nth(1)).toContainText("item 99990");

  await link(page, "By tool").click();
  await expect(page.getByRole("row").nth(1)).toHaveText("add 20,00010,000 (50%)");
  await expect(page.getByRole("region", { name: "Faults" }).getByRole("listitem")).toHaveText([
    /^a: expected an integer.*500 calls$/,
  ]);
  await expect(page.getByRole("region", { name: "Repairs" }).getByRole("listitem")).toHaveText([
    "a: a value inside a string500 calls",
  ]);
  await isLight();
  await site.look("history-tools");
});
