// The keys that a browser keeps for itself, and those that a phone lacks.

import type { Terminal } from "@xterm/xterm";
import { button, byId } from "./dom.ts";

const control = (letter: string) => String.fromCharCode(letter.toUpperCase().charCodeAt(0) & 0x1f);

const keys: [label: string, text: string, purpose: string][] = [
  ["Esc", "\x1b", "Escape"],
  ["Tab", "\t", "Tab"],
  ["^C", control("c"), "Control-C: interrupt"],
  ["^D", control("d"), "Control-D: end of file"],
  ["^W", control("w"), "Control-W: erase a word"],
  ["^Z", control("z"), "Control-Z: suspend"],
  ["^P", control("p"), "Control-P: the console's prompt"],
];

export class Keyboard {
  private readonly latch = button("Ctrl", () => {
    this.setLatch(!this.latched);
    this.type("");
  });
  private latched = false;

  constructor(
    private readonly type: (text: string) => void,
    showConsole: () => void,
  ) {
    this.latch.title = "Hold Control for the next key";
    this.setLatch(false);
    const others = keys.map(([label, text, purpose]) =>
      Object.assign(
        button(label, () => {
          if (text === control("p")) showConsole(); // no other terminal has the prompt
          type(text);
        }),
        { title: purpose, ariaLabel: purpose },
      ),
    );
    byId("keys").prepend(this.latch, ...others);
    // Only in full screen will a browser give up Control-W, T and N.
    byId("full-screen").hidden = !document.fullscreenEnabled;
    byId("full-screen").addEventListener("click", async () => {
      if (document.fullscreenElement) return document.exitFullscreen();
      await byId("terminals").requestFullscreen();
      await navigator.keyboard?.lock();
      type("");
    });
  }

  /** Applies the Ctrl button to typed text. */
  modify(text: string): string {
    if (!this.latched || text.length !== 1) return text;
    this.setLatch(false);
    return control(text);
  }

  /** Reports whether the terminal is to handle a key. If not, the browser may. */
  filter(event: KeyboardEvent, terminal: Terminal): boolean {
    const { altKey, ctrlKey, metaKey, shiftKey } = event;
    // On a Mac, Option changes the character, so the key's place must tell.
    const letter = /^[a-z]$/i.test(event.key)
      ? event.key.toLowerCase()
      : /^Key(.)$/.exec(event.code)?.[1]?.toLowerCase();
    if (altKey && !ctrlKey && !metaKey && letter && !/^[ -@[-`{-~]$/.test(event.key)) {
      event.preventDefault();
      if (event.type === "keydown") this.type(control(letter));
      return false;
    }
    const copying = letter === "c" && terminal.hasSelection();
    if (ctrlKey && copying && event.type === "keyup") terminal.clearSelection(); // so that the next one interrupts
    const leaving = event.key === "F6" || (event.key === "Tab" && shiftKey);
    return !leaving && !(ctrlKey && !altKey && (letter === "v" || copying));
  }

  private setLatch(on: boolean) {
    this.latched = on;
    this.latch.setAttribute("aria-pressed", String(on));
  }
}
