// What the page shows is so.

import { button, expect, field, lava, link, modelText, personView, runJson, say, test, textFile } from "./fixture";

test("a result that is cut says so, and a chart is made of the result", async ({ page, site }) => {
  await site.open({ sections: "[lookup]\nrun_sql = true" });
  await page.setViewportSize({ width: 1280, height: 800 });
  await site.go("tools/run_sql");
  await runJson(page, {
    sql: "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n LIMIT 250) SELECT 1.0 / (21 + x) AS share FROM n",
  });
  await expect(personView(page)).toContainText("The first 100 rows. There are more.");
  await expect(personView(page).getByRole("cell").first()).toHaveText("0.04545");
  await expect(modelText(page)).toContainText("0.045454545454545456");
  expect((await personView(page).boundingBox())!.width).toBeGreaterThan(600);

  await site.go("tools/query_metrics");
  for (const metrics of ['["revenue", "orders"]', ["revenue", "Revenue"], "revenue"]) {
    await runJson(page, { metrics, dimensions: ["channel"], limit: 2 });
    await expect(page.getByRole("region", { name: "Result" }).getByRole("status")).toContainText("success");
    await expect(page.getByRole("img", { name: "Bar chart of revenue by channel" }).locator(".bar")).toHaveCount(2);
    await expect(personView(page).getByRole("figure")).toContainText("There are more.");
  }
  await site.look("cut");
});

test("a misspelt metric, dimension or filter is marked at its field, and a result goes stale with its form", async ({
  page,
  site,
}) => {
  await site.open();
  await site.go("tools/query_metrics");
  const cases = {
    "metrics[0]": { metrics: ["revenu"] },
    "dimensions[0]": { metrics: ["revenue"], dimensions: ["chanel"] },
    "filters[0].field": { metrics: ["revenue"], filters: [{ field: "chanel", op: "=", value: "web" }] },
  };
  for (const [path, query] of Object.entries(cases)) {
    await runJson(page, query);
    await button(page, "Form").click();
    await expect(field(page, path)).toHaveAccessibleDescription(/there is no/);
  }
  const status = page.getByRole("region", { name: "Result" }).getByRole("status");
  await expect(status).toContainText("invalid arguments");
  await field(page, "filters[0].field").fill("channel");
  await expect(status).toContainText("stale");
  await page.getByRole("textbox", { name: "filters[0].value" }).fill("Web");
  await button(page, "Run").click();
  await expect(personView(page)).toContainText("the nearest values are web");
});

test("an empty text and a number such as .1 are taken", async ({ page, site }) => {
  const half =
    '+++\ndescription = "Halve."\nparameters = [{ name = "x", type = "number" }]\n+++\n{{ x | DividedBy:2 }}';
  await site.open({ files: { "tools/half.lava": half } });
  await site.go("tools/table_lookup");
  await button(page, "Run").click();
  await expect(modelText(page)).toContainText("orders");
  await site.go("tools/half");
  await field(page, "x").pressSequentially(".1");
  await expect(field(page, "x")).toHaveValue(".1");
  await button(page, "Run").click();
  await expect(personView(page)).toContainText("0.05");
  // This one can change things, so an empty box is not taken for an empty text unasked.
  await site.go("tools/remember");
  await button(page, "Run").click();
  await page.getByRole("button", { name: /^Give an empty text as/ }).click();
  await button(page, "Run").click();
  await expect(page.getByRole("region", { name: "Result" }).getByRole("status")).toContainText("success");
});

test("a broken tool file is on the overview and on its page", async ({ page, site }) => {
  await site.open();
  site.write("tools/greet.lava", lava("{{ x | Upcas }}"));
  await expect(page.locator(".findings")).toContainText("greet.lava:4");
  await expect(page.locator(".note.good")).toHaveCount(0);
  await site.look("overview-broken");
  await site.go("tools/greet");
  await expect(page.getByText("Its file cannot be loaded")).toContainText("did you mean Upcase?");
  await link(page, "Edit").click();
  await expect(field(page, "Code")).toContainText("Upcas");
});

test("a tool's own value is shown whole, though it looks like an error", async ({ page, site }) => {
  const code = 'def process() -> dict:\n    """Charge."""\n    return {"status": "error", "error": "card declined"}\n';
  await site.open({ files: { "tools/charge.py": code } });
  await site.go("tools/charge");
  await button(page, "Run").click();
  await expect(personView(page)).toContainText("card declined");
});

test("an upload that cannot be read or is replaced says so, in every tab", async ({ page, site }) => {
  await site.open();
  await site.go("tools/table_lookup");
  const other = await page.context().newPage();
  await other.goto(page.url());
  const panel = page.getByRole("complementary", { name: "Session" });
  for (const file of [
    textFile("a.csv", "x\n1"),
    textFile("a.csv", "x\n2"),
    textFile("b.xlsx", "no workbook"),
    textFile("c.pdf", "no PDF"),
  ]) {
    const count = await panel.getByRole("listitem").count();
    await field(panel, "Upload").setInputFiles(file);
    await expect(panel.getByRole("listitem")).toHaveCount(count + 1);
  }
  const expected = [/c\.pdf.*cannot read it/, /b\.xlsx.*cannot read it/, /a\.csv.*newest/, /a\.csv.*replaced/];
  await expect(panel.getByRole("listitem")).toHaveText(expected);
  await expect(other.getByRole("complementary", { name: "Session" }).getByRole("listitem")).toHaveText(expected);
  await site.look("uploads");
});

test("a missing key is told before the first message, and an empty reply is told too", async ({ page, site }) => {
  await site.open({ config: 'model = "anthropic"' });
  await link(page, "Chat").click();
  await expect(page.getByText("Chat is off")).toContainText("there is no API key");
  await site.stop();
  await site.open();
  site.model.turns.push(...Array.from({ length: 5 }, () => () => []));
  await link(page, "Chat").click();
  await say(page, "Hello.");
  await expect(page.getByRole("log")).toContainText(/empty|no answer/);
});

test("prompts, resources and an API's operations are listed and tried", async ({ page, site }) => {
  const description = {
    openapi: "3.1.0",
    info: { title: "Pets", version: "1" },
    paths: {
      "/pets": {
        get: { operationId: "list", summary: "List the pets.", responses: { 200: { description: "They." } } },
      },
    },
  };
  await site.open({
    files: { "pets.json": JSON.stringify(description) },
    sections: '[openapi.pets]\nspec = "pets.json"\nbase_url = "http://127.0.0.1:9"',
  });
  await expect(page.getByRole("heading", { name: /tools, 1 prompt, 1 resource$/ })).toBeVisible();
  await site.go("tools/pets_list");
  await expect(page.locator(".purpose")).toContainText("It sends GET /pets to the API.");
  await field(page, "Filter tools").selectOption("Prompts");
  await page.getByRole("link", { name: /^welcome/ }).click();
  await runJson(page, { value: "Welcome, all." });
  await expect(modelText(page)).toContainText("Welcome, all.");
  await site.go("tools/opening_hours");
  await expect(page.locator(".purpose")).toContainText("shop://hours");
  await button(page, "Run").click();
  await expect(modelText(page)).toHaveText("Nine to five");
  await site.look("resource");
});

test("run_python shows its code, its calls and who approved them", async ({ page, site }) => {
  await site.open({ sections: '[lambda]\nrun_python = true\ngrants = { run_python = ["add", "refund"] }' });
  await site.go("tools/run_python");
  await field(page, "code").pressSequentially("order = tool.add(a=40, b=1)\ntool.refund(order=order)");
  await button(page, "Run").click();
  await button(page, "Approve").dblclick();
  const calls = page.getByRole("region", { name: "The calls that it made" });
  await expect(calls.getByRole("link")).toHaveText(["add", "refund"]);
  await expect(page.locator(".banner")).toBeHidden();
  await site.look("run-python");
  await link(calls, "refund").click();
  const detail = page.getByRole("complementary", { name: "Call" });
  await expect(detail).toContainText("approved by local");
  await link(detail, "another tool's call").click();
  await expect(detail.locator("pre").first()).toHaveText("order = tool.add(a=40, b=1)\ntool.refund(order=order)", {
    useInnerText: true,
  });
});
