// `benches/run console`: how long each step takes to show, with 1,000 tools and 100,000 records.

import { button, field, link, test } from "./fixture";

const ROUNDS = 7;

test("steps", async ({ page, site }) => {
  const store = `${site.folder}/crowded.db`;
  await site.open({ config: `store = "${store}"`, env: { CROWDED: store } });
  const shown = (text: string) => page.waitForFunction((text) => document.body.innerText.includes(text), text);
  const steps: [name: string, act: () => Promise<unknown>, result: string][] = [
    ["Loading the page", () => page.reload(), "These are 80 of"],
    ["`check` over all tools, on the overview", () => page.reload(), "lists all"],
    ["Searching the tools", () => field(page, "Search tools").fill("number 987"), "job_0987\nRun"],
    ["Opening a tool", () => page.keyboard.press("Enter"), "Anything."],
    ["The newest calls", () => link(page, "History").click(), '{"value":99999}'],
    ["The next page", () => button(page, "Older →").click(), '{"value":99949}'],
    ["Filtering by result", () => field(page, "Result").selectOption("invalid arguments"), "item 99600"],
    ["Every tool's counts, and the first one's figures", () => link(page, "By tool").click(), "500 calls"],
  ];
  const times = steps.map((): number[] => []);
  for (let round = 0; round < ROUNDS; round++) {
    await site.go("tools");
    await page.reload();
    await shown("lists all");
    for (const [index, [, act, result]] of steps.entries()) {
      const start = performance.now();
      await act();
      await shown(result);
      times[index].push(performance.now() - start);
      if (index === 0) await shown("lists all");
    }
  }
  console.log("| Step | Median |\n|---|--:|");
  steps.forEach(([name], index) =>
    console.log(`| ${name} | ${times[index].sort((a, b) => a - b)[ROUNDS >> 1].toFixed()} ms |`),
  );
});
