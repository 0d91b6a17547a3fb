// Prints how soon a site with 4.3BSD gives its prompt, what it costs while idle, and its frame rate while busy.

import { launch, serve } from "./browser.ts";
import { Visitor } from "./visitor.ts";

const site = await serve(process.argv[2] ?? "../dist/web");
const browser = await launch();
const session = await browser.newBrowserCDPSession();

/** Returns the seconds that all of the browser's processes have used. */
async function processorTime(): Promise<number> {
  const { processInfo } = await session.send("SystemInfo.getProcessInfo");
  return processInfo.reduce((sum, { cpuTime }) => sum + cpuTime, 0);
}

const context = await browser.newContext({ viewport: { width: 1366, height: 800 } });
await (await context.newPage()).waitForTimeout(3000); // for the browser to finish starting
let before = await processorTime();
const visitor = await Visitor.arrive(context, site);
const { page } = visitor;
async function reportPrompt(visit: string) {
  await page.waitForFunction(() => document.querySelector(".xterm-rows")?.textContent?.includes("login:"));
  const seconds = (await page.evaluate(() => performance.now())) / 1000;
  console.log(
    `${visit}: ${seconds.toFixed(2)} s, using ${((await processorTime()) - before).toFixed(2)} s of processor`,
  );
}
await reportPrompt("prompt on a first visit");
await visitor.reads("#saved", /Saved/);
before = await processorTime();
await page.reload();
await reportPrompt("prompt after a reload");

await visitor.logsIn();
for (const speed of ["Timed", "1978 speed", "Flat out"]) {
  await page.getByRole("radio", { name: speed }).check();
  await page.waitForTimeout(10_000);
  const seconds = 20;
  before = await processorTime();
  await page.waitForTimeout(seconds * 1000);
  console.log(`idle, ${speed}: ${((100 * ((await processorTime()) - before)) / seconds).toFixed(1)}% of a core`);
}

await page.locator(".xterm:visible").click();
await visitor.types(`echo 'main(){}' >/tmp/a.c; sh -c 'while :; do cc -v -o /tmp/a /tmp/a.c; ls -l /bin; done'`, /rwx/);
const thread = await context.newCDPSession(page);
await thread.send("Performance.enable");
async function threadTime(): Promise<number> {
  const { metrics } = await thread.send("Performance.getMetrics");
  return metrics.find(({ name }) => name === "ThreadTime")?.value ?? 0;
}
before = await threadTime();
const frames = await page.evaluate(async () => {
  let frames = 0;
  for (const end = performance.now() + 10_000; performance.now() < end; frames++)
    await new Promise(requestAnimationFrame);
  return frames;
});
console.log(`compiling and printing: ${frames / 10} frames a second`);
console.log(
  `the page's thread meanwhile: ${((1000 * ((await threadTime()) - before)) / frames).toFixed(1)} ms a frame`,
);
await browser.close();
