// What the page tells the visitor: notices, and whether work is being kept.

import { byId, setData, setText } from "./dom.ts";
import type { Keeping, Notice, Unkept } from "./protocol.ts";

const reasons: Record<Unkept, string> = {
  "second tab":
    "Your machine is open in another tab, so this is a spare one and its work is not kept. To use yours here, close that tab and reload this one.",
  insecure: "Work is not kept, because this page is served without HTTPS. Download your disk before you leave.",
  refused: "Work is not kept, because the browser allows this site no storage. Download your disk before you leave.",
};

export class Messages {
  /** Leaving now would lose the last few seconds' work, or more. */
  unsaved = false;
  /** This page has no use of the store. */
  unkept = false;
  private stopped = false;

  constructor() {
    byId("dismiss").addEventListener("click", () => this.clear());
  }

  notice({ tone, text }: Notice) {
    byId("notice").dataset.tone = tone;
    byId("notice-text").textContent = text;
  }

  clear() {
    delete byId("notice").dataset.tone;
    byId("notice-text").textContent = "";
  }

  keeping({ unsaved, error }: Keeping) {
    // What is saved in memory is lost all the same.
    this.unsaved = unsaved || (this.unkept && this.unsaved);
    if (this.unkept) return;
    setText(byId("saved"), error ? "Not saved" : unsaved ? "Saving…" : "Saved");
    this.warn(error && `Your latest work is not saved: ${error}. Download your disk, or delete one from the shelf.`);
  }

  keepsNothing(why: Unkept) {
    this.unkept = true;
    setText(byId("saved"), "Not saved");
    this.warn(reasons[why]);
  }

  /** The first failure is the cause of any others. */
  fail(why: string) {
    if (!this.stopped) this.warn(`The machine cannot run: ${why}. Reload the page, or start afresh.`);
    this.stopped = true;
    this.unsaved = false;
    setData(document.body, "state", "failed");
  }

  private warn(text: string) {
    setText(byId("warning"), text);
  }
}
