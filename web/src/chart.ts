// The running chart of where the cycles go.

import { byId, make, setData, setText } from "./dom.ts";
import { percent } from "./format.ts";
import type { Cycles, Panel } from "./protocol.ts";

/** From the bottom of the chart up. Each has a colour of that name in the style sheet. */
const bands: [keyof Cycles, string][] = [
  ["compute", "Computing"],
  ["read", "Read stall"],
  ["write", "Write stall"],
  ["fetch", "Fetch stall"],
  ["translation", "TB miss"],
  ["other", "Other"],
  ["idle", "Idle"],
];

/** How many seconds the chart covers. */
const span = 30;

export class Chart {
  private samples: Pick<Panel, "seconds" | "cycles">[] = [];
  private blank = false;
  private readonly canvas = byId<HTMLCanvasElement>("chart");
  private readonly figures = bands.map(([band, name]) => {
    const figure = make("b", "");
    const swatch = make("i", "swatch");
    swatch.style.background = `var(--${band})`;
    byId("legend").append(make("li", band, swatch, name, figure));
    return figure;
  });

  constructor() {
    new ResizeObserver(() => this.paint()).observe(this.canvas);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.paint());
  }

  add({ seconds, cycles, model, state }: Panel) {
    setData(byId("cycles"), "modelled", String(model !== null));
    if (state === "halted") return;
    for (const [i, [band]] of bands.entries()) setText(this.figures[i] as HTMLElement, percent(cycles[band]));
    let age = 0;
    this.samples = [{ seconds, cycles }, ...this.samples].filter((sample) => {
      age += sample.seconds;
      return age - sample.seconds < span;
    });
    const blank = this.samples.every((sample) => sample.cycles.idle > 0.97);
    if (!(blank && this.blank)) this.paint();
    this.blank = blank;
  }

  private paint() {
    const { canvas } = this;
    const width = Math.round(canvas.clientWidth * devicePixelRatio);
    const height = Math.round(canvas.clientHeight * devicePixelRatio);
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const context = canvas.getContext("2d");
    if (!context) return;
    context.clearRect(0, 0, width, height);
    const style = getComputedStyle(canvas);
    const tops = this.samples.map(() => height);
    for (const [band] of bands.slice(0, -1)) {
      context.fillStyle = style.getPropertyValue(`--${band}`);
      let right = width;
      for (const [i, { seconds, cycles }] of this.samples.entries()) {
        const left = right - (seconds / span) * width;
        const top = (tops[i] ?? height) - cycles[band] * height;
        context.fillRect(Math.round(left), top, Math.round(right) - Math.round(left), cycles[band] * height);
        [right, tops[i]] = [left, top];
      }
    }
  }
}
