// The messages between the page and its worker. Those of the machine mirror station/page.go and station/panel.go.

export type Mode = "fast" | "timed" | "real";

/** A file that the visitor has dropped, as the machine knows it. */
export interface Dropped {
  id: number;
  name: string;
  size: number;
}

export type Request =
  | { action: "type"; terminal: number; text: string }
  | { action: "shown" | "width" | "watch" | "cache"; number: number }
  | { action: "halt" | "step" | "continue" | "save" | "afresh" }
  | { action: "mode"; mode: Mode }
  | { action: "examine" | "send"; file: Dropped }
  | { action: "boot" | "mount"; file: Dropped; driveType: string; number?: number }
  | { action: "boot" | "mount" | "eject" | "discard" | "download"; medium: number };

export interface Started {
  system: string;
  terminals: string[];
  screens: string[];
}

export interface Notice {
  tone: "working" | "done" | "failed";
  text: string;
}

export interface Offer {
  file: Dropped;
  kind: string;
  suggested: "boot" | "mount" | "send";
  driveTypes: string[];
}

export interface Keeping {
  unsaved: boolean;
  error: string;
}

export type Cycles = Record<"compute" | "read" | "write" | "fetch" | "translation" | "other" | "idle", number>;

export interface Drive {
  unit: string;
  type: string;
  tape: boolean;
  label: string;
  read: number;
  written: number;
  seeks: number;
}

export interface Adaptor {
  name: string;
  bus: string;
  slot: number;
  lines: boolean;
  bytes: number;
  drives: Drive[];
}

export interface Medium {
  id: number;
  name: string;
  type: string;
  unit: string;
}

export interface Panel {
  state: "running" | "idle" | "halted" | "shut down";
  mode: Mode;
  seconds: number;
  instructions: number;
  cycles: Cycles;
  model: Record<"cpi" | "cacheHits" | "bufferHits" | "bus" | "reads" | "writes", number> | null;
  memory: number;
  cacheSize: number;
  bufferSize: number;
  dma: number;
  adaptors: Adaptor[];
  lines: number[];
  media: Medium[];
  registers: { name: string; value: string }[];
  status: string;
  next: { text: string; micro: string[] }[];
}

/** Why a tab keeps nothing. */
export type Unkept = "second tab" | "insecure" | "refused";

/** To the worker: a request, and the file that it names. */
export interface ToWorker {
  request: Request;
  file?: File;
}

export interface FromWorker {
  started?: Started;
  output?: { terminal: number; text: string }[];
  panel?: Panel;
  notice?: Notice;
  offer?: Offer;
  keeping?: Keeping;
  // The rest are the worker's own.
  unkept?: Unkept;
  download?: { name: string; contents: Blob };
  failure?: string;
}

export type Send = (request: Request, file?: File) => void;

/** The name of this site's database and lock. Two sites on one server each have their own. */
export const storeName = `vax11 ${new URL(".", location.href).pathname}`;

/** How long to wait for the store's lock. A page that has gone may still hold it: Chromium gives a busy worker 2 s to end. */
export const lockWait = 3000;
