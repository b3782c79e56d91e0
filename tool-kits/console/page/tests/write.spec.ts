import { existsSync } from "node:fs";
import { button, expect, field, lava, link, modelText, test, type } from "./fixture";

const SHAPES = `from typing import Literal, TypedDict
class Branch(TypedDict):
    twigs: list["Branch"]
def process(one: Literal[1, "1"], pair: tuple[int, int], sizes: list[int], tree: Branch | str | None) -> int:
    """Take shapes."""
    return 1
`;

test("a lambda is written, tested, saved and called", async ({ page, site }) => {
  await site.open();
  await link(page, "Write").click();
  await link(page, "New Python tool").click();
  const schema = page.getByRole("region", { name: "Discovered schema" });
  await expect(schema.getByRole("rowheader")).toHaveText(["text", "times"]);
  await field(page, "Name").fill("share");
  await expect(page.getByRole("navigation", { name: "Files" }).getByRole("listitem")).toHaveText("share.pyunsaved");
  await type(page, "");
  await page.keyboard.press("Backspace");
  await page.keyboard.type('"""Split it."""');
  await expect(field(page, "Code")).toHaveText('"""Split it."""');

  await type(page, SHAPES);
  await expect(field(page, "one").getByRole("option")).toHaveText(["Choose…", "1", '"1"']);
  await expect(schema.getByRole("row", { name: /^pair/ })).toHaveText("pair(integer, integer)required");
  await expect(field(page, "Kind of tree").getByRole("option")).toHaveText(["(left out)", "Branch", "string"]);
  await button(page, "Add to sizes").click();
  await field(page, "sizes[1]").fill("big");
  await button(page, "Test").click();
  await expect(field(page, "sizes[1]")).toHaveAccessibleDescription(/got "big"/);
  await expect(field(page, "sizes[0]")).toHaveAttribute("aria-invalid", "false");

  await type(
    page,
    "def process(total: float, people: int) -> float:\n    print('sharing')\n    return total / people)\n",
  );
  await expect(button(page, "Line 3")).toBeVisible();
  await expect(page.locator(".cm-lintRange-error")).toHaveText("return total / people)");
  await site.look("write-mistake");
  await button(page, "Save").click();
  await button(page, "Line 3").click();
  await page.keyboard.press("Backspace");
  await expect(schema.getByRole("rowheader")).toHaveText(["total", "people"]);
  await field(page, "Title").pressSequentially("Fair share");
  await field(page, "Description").pressSequentially("Split a bill: evenly.");
  await expect(field(page, "Code")).toContainText("# title: Fair share# description: Split a bill: evenly.def process");

  await field(page, "total").fill("9");
  await field(page, "people").fill("0");
  await button(page, "Test").click();
  await expect(modelText(page)).toContainText("ZeroDivisionError");
  await expect(button(page, "Line 5")).toBeVisible();
  await field(page, "people").fill("2");
  await button(page, "Test").click();
  await expect(modelText(page)).toHaveText("4.5");
  await expect(page.getByRole("region", { name: "Result" })).toContainText("sharing");
  expect(existsSync(`${site.folder}/tools/share.py`)).toBe(false);
  await site.look("write-python");

  await button(page, "Save").click();
  await link(page, "Try it").click();
  await expect(page.locator(".purpose")).toHaveText("Fair shareSplit a bill: evenly.");
  await field(page, "total").fill("10");
  await field(page, "people").fill("4");
  await button(page, "Run").click();
  await expect(modelText(page)).toHaveText("2.5");
  expect(site.read("tools/share.py")).toContain("return total / people\n");
});

test("a Lava tool is written, tested, saved, called, renamed and deleted", async ({ page, site }) => {
  await site.open();
  await site.go("write/.lava");
  await field(page, "Name").fill("add");
  await expect(page.getByText("there is a tool add already")).toBeVisible();
  await field(page, "Name").fill("count_orders");
  const code = (filter: string) => `+++
description = "Count."
[[parameters]]
name = "channel"
description = "Where they were placed."
allowed = ["web", "market"]
+++
{% sql %}SELECT * FROM orders WHERE channel = {{ channel }}{% endsql %}
{{ results | ${filter} }} orders
`;
  await type(page, code("Sise"));
  await expect(page.getByText("did you mean Size?")).toContainText("Line 9");
  await type(page, code("Size"));
  const lines = 'Count in C:\\\n\nor in "web"';
  await field(page, "Description").fill(lines);
  await expect(field(page, "Code")).toContainText('description = """');
  await expect(field(page, "Description")).toHaveValue(lines);
  await field(page, "Description").fill('Count a "channel\'s" orders.');
  await field(page, "channel").selectOption("web");
  await field(page, "Code").press("Control+Enter");
  await expect(modelText(page)).toContainText("3 orders");
  await site.look("write-lava");

  const result = page.getByRole("region", { name: "Result" }).getByRole("status");
  await field(page, "Code").press("Control+End");
  await page.keyboard.type("!");
  await expect(result).toContainText("stale");
  await link(page, "See in history").click();
  await expect(page.getByRole("row", { name: /count_orders/ })).toContainText("test");
  await link(page, "Write").click();
  await field(page, "Code").press("Control+z");
  await expect(result).toContainText("success");

  await page.keyboard.press("Control+s");
  await link(page, "Try it").click();
  await expect(page.locator(".purpose")).toHaveText('Count a "channel\'s" orders.');
  await field(page, "channel").selectOption("market");
  await button(page, "Run").click();
  await expect(modelText(page)).toContainText("2 orders");

  await site.go("history/calls");
  await link(page.getByRole("row", { name: /test/ }), "count_orders").click();
  await button(page, "Try the saved tool").click();
  await expect(page.getByText("That was a test of unsaved code")).toBeVisible();
  await expect(modelText(page)).toBeHidden();

  await link(page, "Edit").click();
  await field(page, "Name").fill("tally");
  await button(page, "Save").click();
  const files = page.getByRole("navigation", { name: "Files" }).getByRole("listitem");
  await expect(files).toHaveText(["tally.lava"]);
  await expect(page).toHaveURL(/write\/tally\.lava$/);

  // The person leaves before the deletion has ended, and is not brought back.
  let release!: () => void;
  const released = new Promise<void>((resolve) => (release = resolve));
  await page.route("**/status", (route) => released.then(() => route.continue()));
  await button(page, "Delete").click();
  await expect(files).toHaveCount(0);
  await site.go("tools/tally");
  release();
  await expect(page.getByRole("alert")).toContainText("There is no tool");
  await expect(page.getByRole("link", { name: "tally" })).toHaveCount(0);
  await page.waitForResponse("**/status");
  await expect(page).toHaveURL(/tools\/tally$/);
});

test("a save overwrites a change from elsewhere only when told to, and a reload loses no code", async ({
  page,
  site,
}) => {
  await site.open({ files: { "tools/greet.lava": lava("first"), "tools/broken.lava": lava("{% if %}") } });
  await site.go("write/greet.lava");
  await expect(page.getByRole("link", { name: /broken\.lava/ })).toContainText("not live");
  await type(page, lava("mine"));
  site.write("tools/greet.lava", lava("theirs"));
  await page.reload();
  await expect(field(page, "Code")).toContainText("mine");
  await expect(page.getByRole("alert")).toContainText("changed elsewhere");
  await button(page, "Save").click();
  await expect(page.locator("del, ins")).toHaveText(["− theirs", "+ mine"]);
  expect(site.read("tools/greet.lava")).toBe(lava("theirs"));
  await site.look("write-conflict");

  site.write("tools/greet.lava", lava("theirs again"));
  await expect(page.getByRole("alert")).toContainText("theirs again");
  await button(page, "Replace it with mine").click();
  await expect(link(page, "Try it")).toBeVisible();
  expect(site.read("tools/greet.lava")).toBe(lava("mine"));

  await field(page, "Name").fill("broken");
  await button(page, "Save").click();
  await expect(page.getByText("there is a file broken.lava already. Choose another name.")).toBeVisible();
  await expect(button(page, "Replace it with mine")).toBeHidden();

  site.write("tools/later.lava", lava("later"));
  await link(page, "Tools").click();
  await expect(page.getByRole("navigation", { name: "Tools" })).toContainText("later");
});
