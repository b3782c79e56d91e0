import { button, expect, field, link, say, test } from "./fixture";

const COUNT_WORDS = `def process(file: str) -> int:
    """Count the words in an uploaded file."""
    with open(artifacts.download(file)) as text:
        return len(text.read().split())
`;

test("an upload is passed to a lambda by its id, and found by document_lookup", async ({ page, site }) => {
  await site.open({ files: { "tools/count_words.py": COUNT_WORDS } });
  site.model.turns.push(
    (heard) => [{ call: "count_words", with: { file: /art_\w+/.exec(heard.join())![0] } }],
    () => [{ call: "document_lookup", with: { query: "kettle warranty" } }],
    (heard) => {
      const [words, passages] = [heard.at(-3), JSON.parse(heard.at(-1)!)];
      return [`It has ${words} words. `, `It says: ${passages[0].text}`];
    },
  );
  await link(page, "Chat").click();
  await site.look("chat-empty");
  await field(page, "Attach").setInputFiles({
    name: "warranty.md",
    mimeType: "text/markdown",
    buffer: Buffer.from("A kettle has a warranty of seven years."),
  });
  await expect(button(page, "Remove warranty.md")).toBeVisible();
  await say(page, "How long is this, and what about kettles?");
  await expect(page.getByRole("log")).toContainText("It has 8 words. It says: A kettle has a warranty of seven years.");
  await page.locator("summary", { hasText: "count_words" }).click();
  await expect(page.locator("details[open] pre")).toHaveText([/"file": "art_/, "8"]);
  await site.look("chat-upload");
});

test("text streams, an approval is answered, and that call is found in history", async ({ page, site }) => {
  await site.open();
  let goOn = () => {};
  site.model.turns.push(
    () => [
      "I will **refund** it",
      new Promise<void>((done) => (goOn = done)),
      " now.",
      { call: "refund", with: { order: "41" } },
    ],
    (heard) => [`The tool says: ${heard.at(-1)}`],
    () => [42, 43, 44].map((order) => ({ call: "refund", with: `{'order': '${order}'}` })),
    (heard) => [`Then no: ${JSON.parse(heard.at(-1)!).error}`],
  );
  const log = page.getByRole("log");
  await link(page, "Chat").click();
  await say(page, "Refund order 41.");
  await expect(log.locator(".markdown")).toHaveText("I will refund it");
  goOn();
  await expect(page.getByRole("group", { name: "Approval" })).toContainText('"order": 41');
  await expect(log.locator("summary")).toContainText("awaits approval");
  await site.look("chat-approval");
  await button(page, "Approve").click();
  await expect(log).toContainText("The tool says: refunded 41");

  await say(page, "And 42 to 44.");
  const cards = page.getByRole("group", { name: "Approval" });
  await expect(cards).toHaveText([/"order": 42/, /"order": 43/, /"order": 44/]);
  await button(cards.nth(1), "Approve").click();
  await expect(log.locator("summary .badge:last-child")).toHaveText([
    "success",
    "awaits approval",
    "success",
    "awaits approval",
  ]);
  await field(cards.last(), "Reason for denying").fill("It is too old.");
  await button(cards.first(), "Deny").click();
  await expect(cards).toHaveCount(1);
  await button(cards, "Deny").click();
  await expect(log.getByText(/^You (approved|denied)/)).toHaveText([
    'You approved refund with {"order":41}.',
    'You denied refund with {"order":42}.',
    'You approved refund with {"order":43}.',
    'You denied refund with {"order":44}.',
  ]);
  await expect(log).toContainText("Then no: refund was not approved: It is too old.");
  await expect(log).not.toContainText("Working…");
  const before = await log.innerText();
  await field(page, "Message").fill("Half a thou");
  await page.reload();
  await expect.poll(() => log.innerText()).toBe(before);
  await expect(field(page, "Message")).toHaveValue("Half a thou");

  await link(page, "History").click();
  await field(page, "Tool").fill("RE");
  await expect(link(page, "restock")).toBeVisible();
  await field(page, "Tool").fill("Refu");
  await field(page, "Result").selectOption("success");
  await expect(page.getByRole("row")).toHaveText([
    /Tool/,
    /"order":43/,
    /refund.*success.*repaired.*\{"order":41\}.*local chat/,
  ]);
  await link(page, "refund").last().click();
  await expect(page.getByRole("complementary", { name: "Call" })).toContainText("refunded 41");
});

test("rendered output appears in place", async ({ page, site }) => {
  await site.open();
  site.model.turns.push(
    () => [
      {
        call: "query_metrics",
        with: { metrics: "revenue", dimensions: ["metric_time", "channel"], time_grain: "month" },
      },
    ],
    () => ["The chart shows **revenue** for each month and channel."],
  );
  await link(page, "Chat").click();
  await say(page, "How has revenue moved, by channel?");
  await expect(page.getByRole("log").getByRole("img", { name: /^Line chart of revenue/ })).toBeVisible();
  await expect(page.getByRole("log")).toContainText("The chart shows");
  await site.look("chat");
});

test("an answer can be stopped, fail, go on and be cleared", async ({ page, site }) => {
  await site.open();
  site.model.turns.push(
    () => [{ call: "sleep", with: { seconds: 3000 } }],
    () => [{ status: 400 }],
    (heard) => [`I heard ${heard.length} messages.`],
    (heard) => [`I heard ${heard.length} messages.`],
  );
  const log = page.getByRole("log");
  await link(page, "Chat").click();
  await say(page, "Rest.");
  await expect(log).toContainText(/asleep · \d+ of 3000/);
  await button(page, "Stop").click();
  await expect(log).toContainText("Stopped: cancelled");
  await button(page, "Go on").click();
  await expect(log.getByRole("alert")).toContainText("The model is unwell.");
  await site.look("chat-failed");
  await button(page, "Try again").click();
  await expect(log).toContainText("I heard 3 messages.");
  await button(page, "New chat").click();
  await expect(log).toContainText("Talk to an agent");
  await say(page, "Hello.");
  await expect(log).toContainText("I heard 1 messages.");
});
