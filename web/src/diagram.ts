// The drawing of the machine. The parts that every 780 has are in index.html.

import { byId, make, setData, setText, whenChanged } from "./dom.ts";
import { bytes, count, level, percent } from "./format.ts";
import type { Adaptor, Drive, Panel } from "./protocol.ts";

// The rates at which a bar is full.
const fullBytes = 64 << 20;
const fullCharacters = 1e5;

/** Shows a part's activity: a figure, a line under it, and a bar from 0 to 1. */
function show(part: HTMLElement, figure: string, detail: string, bar: number, live = bar > 0) {
  for (const [selector, text] of [
    [":scope > .figure", figure],
    [":scope > .detail", detail],
  ] as const) {
    const element = part.querySelector<HTMLElement>(selector);
    if (element) setText(element, text);
  }
  part.style.setProperty("--level", bar.toFixed(2));
  setData(part, "live", String(live));
}

const perSecond = (rate: number) => (rate > 0 ? `${bytes(rate)}/s` : "quiet");

function activity({ label, read, written, seeks, tape }: Drive): string {
  if (read + written > 0) return `${read > written ? "reading" : "writing"} ${perSecond(read + written)}`;
  if (seeks > 0) return tape ? "winding" : "seeking";
  return label || "empty";
}

export class Diagram {
  private draws = 0;
  private adaptors: HTMLElement[] = [];
  private drives = new Map<string, HTMLElement>();
  private lamps: HTMLElement[] = [];
  private readonly lines = make("div", "part device");

  private readonly arrange = whenChanged((adaptors: Adaptor[]) => {
    this.drives.clear();
    this.adaptors = [];
    byId("adaptors").replaceChildren(...adaptors.map((adaptor) => this.branch(adaptor)));
  });

  draw(panel: Panel) {
    this.draws++;
    this.drawProcessor(panel);
    const still = { read: 0, written: 0, seeks: 0, label: "" };
    this.arrange(panel.adaptors.map((a) => ({ ...a, bytes: 0, drives: a.drives.map((d) => ({ ...d, ...still })) })));
    for (const [i, adaptor] of panel.adaptors.entries()) {
      const part = this.adaptors[i];
      if (part) show(part, "", perSecond(adaptor.bytes), level(adaptor.bytes, fullBytes));
      for (const drive of adaptor.drives) {
        const part = this.drives.get(drive.unit);
        const rate = drive.read + drive.written;
        const live = rate + drive.seeks > 0;
        if (part) show(part, "", activity(drive), level(rate, fullBytes), live);
        if (live) part?.style.setProperty("--steps", String(this.draws % 8));
      }
    }
    this.drawLines(panel.lines.slice(1));
  }

  private drawProcessor({ model, instructions, cycles, state, memory, dma, bufferSize, cacheSize }: Panel) {
    const working = state === "running";
    const mips = instructions / 1e6;
    const speed = working ? `${mips.toFixed(mips < 1 ? 2 : mips < 100 ? 1 : 0)} MIPS` : state;
    show(byId("processor"), speed, model?.cpi ? `CPI ${model.cpi.toFixed(1)}` : "", 1 - cycles.idle, working);
    const hits = (id: string, rate: number | undefined) => {
      if (rate === undefined) show(byId(id), "–", "Timed only", 0);
      else show(byId(id), percent(rate, 1), "hits", rate, working);
    };
    hits("buffer", model?.bufferHits);
    hits("cache", model?.cacheHits);
    setText(byId("buffer-size"), `${bufferSize} entries`);
    setText(byId("memory-size"), bytes(memory));
    const sizes = byId<HTMLSelectElement>("cache-size");
    if (document.activeElement !== sizes) sizes.value = String(cacheSize);
    if (model && working) {
      const traffic = model.reads + model.writes;
      show(byId("memory"), `${count(traffic)}/s`, "transfers", level(traffic, 1e8));
    } else {
      show(byId("memory"), perSecond(dma), dma > 0 ? "DMA" : "", level(dma, fullBytes));
    }
    if (model) show(byId("sbi"), `${percent(model.bus)} busy`, "", model.bus, working || dma > 0);
    else show(byId("sbi"), perSecond(dma), "", level(dma, fullBytes));
  }

  private drawLines(rates: number[]) {
    if (this.lamps.length !== rates.length) {
      this.lamps = rates.map((_, n) => make("span", "line", String(n)));
      const lamps = make("div", "lines", ...this.lamps);
      this.lines.replaceChildren(make("h3", "", "DZ11 ", make("small", "", "lines")), lamps, make("p", "detail"));
    }
    for (const [n, lamp] of this.lamps.entries()) setData(lamp, "live", String(Boolean(rates[n])));
    const total = rates.reduce((sum, rate) => sum + rate, 0);
    show(this.lines, "", total > 0 ? `${count(total)} chars/s` : "quiet", level(total, fullCharacters));
  }

  private branch(adaptor: Adaptor): HTMLElement {
    const part = (className: string, name: string, model: string) =>
      make("div", `part ${className}`, make("h3", "", `${name} `, make("small", "", model)), make("p", "detail"));
    const head = part("adaptor", adaptor.bus, adaptor.name);
    this.adaptors.push(head);
    const drives = adaptor.drives.map(({ unit, type, tape }) => {
      const drive = part(`device ${tape ? "tape" : "disk"}`, unit, type);
      drive.append(make("i", "spindle"));
      this.drives.set(unit, drive);
      return drive;
    });
    return make("div", "branch", head, ...(adaptor.lines ? [this.lines] : []), ...drives);
  }
}
