// The console and the DZ11's terminals, with their tabs.

import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import { button, byId, make } from "./dom.ts";
import { Keyboard } from "./keyboard.ts";
import type { Send, Started } from "./protocol.ts";

/** How many terminals have tabs before the visitor asks for more. */
const firstTabs = 3;

const theme = {
  background: "#1c1b19",
  foreground: "#e9e4d6",
  cursor: "#f0b24a",
  selectionBackground: "#3f6f99",
};

interface Screen {
  terminal: Terminal;
  fit: FitAddon;
  tab: HTMLButtonElement;
  pane: HTMLElement;
}

export class Terminals {
  private screens: Screen[] = [];
  private current = 0;
  private readonly tabs = byId("tabs");
  private readonly more = byId<HTMLButtonElement>("more-terminals");
  private readonly glass = byId("glass");
  private readonly keyboard = new Keyboard(
    (text) => this.type(text),
    () => this.select(0),
  );

  constructor(private readonly send: Send) {
    this.more.addEventListener("click", () => this.select(this.screens.findIndex(({ tab }) => tab.hidden)));
    this.tabs.addEventListener("keydown", (event) => this.moveAlongTabs(event));
    new ResizeObserver(() => this.fit()).observe(this.glass);
    this.takeKeysBack();
  }

  start({ terminals, screens }: Started) {
    for (const { terminal } of this.screens) terminal.dispose();
    this.screens = terminals.map((name, n) => this.create(n, name, screens[n] ?? ""));
    this.tabs.replaceChildren(...this.screens.map(({ tab }) => tab));
    this.glass.replaceChildren(...this.screens.map(({ pane }) => pane));
    this.select(0);
  }

  write(n: number, text: string) {
    const screen = this.screens[n];
    // The machine waits for this, so a flood of output cannot bury the page.
    screen?.terminal.write(text, () => this.send({ action: "shown", number: text.length }));
    if (n !== this.current) screen?.tab.classList.add("unread");
  }

  focus() {
    this.screens[this.current]?.terminal.focus();
  }

  select(n: number, focus = true) {
    this.current = n;
    for (const [i, { terminal, tab, pane }] of this.screens.entries()) {
      pane.hidden = i !== n;
      tab.setAttribute("aria-selected", String(i === n));
      tab.tabIndex = i === n ? 0 : -1;
      if (i !== n) continue;
      tab.hidden = false;
      tab.classList.remove("unread");
      if (!terminal.element) terminal.open(pane);
    }
    this.more.hidden = this.screens.every(({ tab }) => !tab.hidden);
    this.fit();
    if (focus) this.focus();
  }

  private create(n: number, name: string, past: string): Screen {
    const { fontFamily } = getComputedStyle(this.glass);
    const terminal = new Terminal({ fontFamily, theme, scrollback: 2000, lineHeight: 1.1 });
    const fit = new FitAddon();
    terminal.loadAddon(fit);
    terminal.parser.registerOscHandler(8, () => true); // the guest may not make links
    terminal.attachCustomKeyEventHandler((event) => this.keyboard.filter(event, terminal));
    // Old output may ask the terminal questions, which were answered at the time.
    terminal.write(past, () =>
      terminal.onData((text) => this.send({ action: "type", terminal: n, text: this.keyboard.modify(text) })),
    );
    const tab = button(name, () => this.select(n));
    const pane = make("div", "pane");
    Object.assign(tab, { id: `tab-${n}`, role: "tab", hidden: n >= firstTabs });
    Object.assign(pane, { id: `pane-${n}`, role: "tabpanel" });
    tab.setAttribute("aria-controls", pane.id);
    pane.setAttribute("aria-labelledby", tab.id);
    return { terminal, fit, tab, pane };
  }

  /** After a setting is chosen with the mouse, typing is meant for the guest, and would change the setting again. */
  private takeKeysBack() {
    let byMouse = false;
    addEventListener("pointerdown", (event) => {
      byMouse = event.pointerType === "mouse";
    });
    addEventListener("keydown", () => {
      byMouse = false;
    });
    document.querySelector("main")?.addEventListener("change", () => byMouse && this.focus());
  }

  private type(text: string) {
    this.send({ action: "type", terminal: this.current, text });
    this.focus();
  }

  /** Chooses the type that fits the guest's 80 columns, unless that would be too small to read. */
  private fit() {
    const screen = this.screens[this.current];
    if (!screen) return;
    const widthOfType = 0.61;
    const size = Math.floor((screen.pane.clientWidth - 16) / 80 / widthOfType);
    screen.terminal.options.fontSize = Math.max(12, Math.min(document.fullscreenElement ? 22 : 16, size));
    screen.fit.fit();
    // Only the strip scrolls to show the tab. The page stays where it is.
    this.tabs.scrollLeft += screen.tab.getBoundingClientRect().right - this.tabs.getBoundingClientRect().right;
    if (this.current === 0) this.send({ action: "width", number: screen.terminal.cols });
  }

  private moveAlongTabs(event: KeyboardEvent) {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step) return;
    const shown = this.screens.filter(({ tab }) => !tab.hidden).length;
    this.select((this.current + step + shown) % shown, false);
    this.screens[this.current]?.tab.focus();
  }
}
