/** The file of that name in the Go distribution, which tools/build.ts finds. It defines Go. */
declare module "go:wasm_exec";

declare module "*.css";

declare class Go {
  importObject: WebAssembly.Imports;
  run(instance: WebAssembly.Instance): Promise<void>;
}

interface Navigator {
  /** Only Chromium has it. */
  keyboard?: { lock(): Promise<void> };
}
