// The front panel's lamps and switches, the registers, and the next instructions.

import { byId, make, setData, setText, whenChanged } from "./dom.ts";
import type { Mode, Panel, Send } from "./protocol.ts";

export class Processor {
  private values: HTMLElement[] = [];
  private halted = false;
  private pc: string | undefined;
  private readonly modes = [...document.querySelectorAll<HTMLInputElement>("input[name=mode]")];

  private readonly showMode = whenChanged((mode: Mode) => {
    for (const input of this.modes) input.checked = input.value === mode;
  });

  private readonly list = whenChanged((next: Panel["next"]) => {
    const items = next.map(({ text, micro }) =>
      make("li", "", make("code", "", text), make("pre", "", micro.join("\n"))),
    );
    byId("next").replaceChildren(...items);
    byId("next").scrollTop = 0;
  });

  /** showConsole is called when a button gives the console a command. */
  constructor(send: Send, showConsole: (focus: boolean) => void) {
    for (const input of this.modes) {
      input.addEventListener("change", () => send({ action: "mode", mode: input.value as Mode }));
    }
    const sizes = byId<HTMLSelectElement>("cache-size");
    sizes.addEventListener("change", () => send({ action: "cache", number: Number(sizes.value) }));
    byId("run").addEventListener("click", () => {
      send({ action: this.halted ? "continue" : "halt" });
      showConsole(this.halted);
    });
    byId("step").addEventListener("click", () => send({ action: "step" }));
  }

  draw({ state, mode, registers, status, next }: Panel) {
    this.halted = state === "halted";
    setData(document.body, "state", state);
    setText(byId("run"), this.halted ? "Continue" : "Halt");
    byId<HTMLButtonElement>("step").disabled = !this.halted;
    this.showMode(mode);
    this.list(next);
    if (this.values.length === 0) {
      this.values = registers.map(({ name }) => {
        const value = make("dd", "");
        byId("registers").append(make("div", "", make("dt", "", name), value));
        return value;
      });
    }
    for (const [i, { value }] of registers.entries()) {
      const cell = this.values[i] as HTMLElement;
      setData(cell, "changed", String(this.halted && (cell.textContent !== value || this.unmoved(registers, cell))));
      setText(cell, value);
    }
    this.pc = registers.at(-1)?.value;
    setText(byId("status"), status);
  }

  /** A register keeps its mark until the processor moves again. */
  private unmoved(registers: Panel["registers"], cell: HTMLElement): boolean {
    return registers.at(-1)?.value === this.pc && cell.dataset.changed === "true";
  }
}
