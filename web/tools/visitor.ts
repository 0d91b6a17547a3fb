// A visitor, who uses the page only as a person could.

import assert from "node:assert/strict";
import { basename } from "node:path";
import type { BrowserContext, Page } from "playwright-core";

/** What syslogd puts on root's terminals, whenever it gets to it. */
const chatter = /\w{3} +\d+ [\d:]{8} \S+ (login|syslogd):.*\n*/g;

export class Visitor {
  /** Errors in the page, and requests to anywhere but the site. */
  readonly faults: string[] = [];

  private constructor(readonly page: Page) {}

  static async arrive(context: BrowserContext, site: string): Promise<Visitor> {
    const visitor = new Visitor(await context.newPage());
    const { page, faults } = visitor;
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on("request", (request) => request.url().includes(site) || faults.push(request.url()));
    page.on("dialog", (dialog) => dialog.accept());
    await page.goto(site);
    return visitor;
  }

  /** Waits for the text of an element to match, and returns it. */
  async reads(selector: string, pattern: RegExp): Promise<string> {
    const element = this.page.locator(selector);
    for (const deadline = Date.now() + 60_000; ; await this.page.waitForTimeout(50)) {
      const shown = (await element.allInnerTexts()).join("\n").replaceAll("\u00a0", " ");
      const text = shown.replace(chatter, "").replace(/ +$/gm, "").trimEnd();
      if (pattern.test(text)) return text;
      assert(Date.now() < deadline, `${selector} never matched ${pattern}:\n${text}\n${this.faults.join("\n")}`);
    }
  }

  /** Waits for the terminal that is in front, whose lines have no trailing spaces. */
  sees(pattern: RegExp): Promise<string> {
    return this.reads(".pane:not([hidden]) .xterm-rows", pattern);
  }

  async types(line: string, answer: RegExp): Promise<string> {
    await this.page.keyboard.insertText(line);
    await this.page.keyboard.press("Enter");
    return this.sees(answer);
  }

  async logsIn() {
    await this.sees(/login:$/);
    await this.types("root", /#$/);
  }

  presses(name: string | RegExp): Promise<void> {
    return this.page.getByRole("button", { name, exact: true }).filter({ visible: true }).click();
  }

  async opensTab(name: string) {
    await this.page.getByRole("tab", { name }).click();
  }

  /** Drags a file onto the page, and chooses what to do with it. */
  async drops(path: string, choice: "Boot" | "Mount" | "Send", memory = "Automatic") {
    const session = await this.page.context().newCDPSession(this.page);
    const data = { items: [], files: [path], dragOperationsMask: 1 };
    for (const type of ["dragEnter", "dragOver", "drop"] as const) {
      await session.send("Input.dispatchDragEvent", { type, x: 300, y: 300, data });
    }
    await this.page.getByRole("dialog", { name: basename(path) }).waitFor();
    await this.page.locator("#memory-wanted").selectOption({ label: memory });
    await this.presses(new RegExp(`^${choice} it`));
  }

  isTold(pattern: RegExp): Promise<string> {
    return this.reads("#notice-text", pattern);
  }
}
