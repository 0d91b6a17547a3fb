// Builds the site in the folder that is its argument.

import { execFile } from "node:child_process";
import { copyFile, mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { brotliCompress, constants, gzip } from "node:zlib";
import { build } from "esbuild";
import { optimize } from "./wasm/optimize.ts";

const site = resolve(process.argv[2] ?? "../dist/web");
const forBrowser = { GOOS: "js", GOARCH: "wasm" };
const withBSD = Boolean(process.env.VAX11_MEDIA);

async function go(args: string[], env = {}): Promise<Buffer> {
  const options = { env: { ...process.env, ...env }, encoding: "buffer", maxBuffer: 1 << 30 } as const;
  return (await promisify(execFile)("go", args, options)).stdout;
}

const goRoot = String(await go(["env", "GOROOT"])).trim();

/** The endings are not .gz and .br, which some servers would have the browser undo and others not. */
async function writePacked(name: string, contents: Buffer) {
  await writeFile(join(site, `${name}.gzip`), await promisify(gzip)(contents, { level: 9 }));
}

/** Inlining makes the program a tenth larger, so it is kept for the packages whose speed matters. */
const inlined = [
  ...["runtime", "internal/...", "sync/...", "math/bits", "encoding/binary", "compress/...", "hash/..."],
  ...["github.com/ulikunitz/...", "github.com/minio/..."],
  ...["cpu/...", "sbi", "mem", "uba", "mba", "devices/...", "machine"].map((name) => `github.com/vax11/vax11/${name}`),
];

async function buildProgram() {
  const path = join(site, "vax11.wasm");
  const flags = ["-trimpath", "-gcflags=all=-l", ...inlined.map((pattern) => `-gcflags=${pattern}=`)];
  await go(["build", ...flags, "-o", path, "./wasm"], forBrowser);
  const program = optimize(await readFile(path), String(await go(["env", "GOVERSION"])).trim());
  const params = { [constants.BROTLI_PARAM_QUALITY]: 9, [constants.BROTLI_PARAM_LGWIN]: 24 };
  await writeFile(`${path}.brotli`, await promisify(brotliCompress)(program, { params }));
  await rm(path);
  await writePacked("brotli.wasm", await readFile(new URL(import.meta.resolve("brotli-dec-wasm/web/bg.wasm"))));
}

async function buildPage() {
  await build({
    entryPoints: ["src/main.ts", "src/worker.ts"],
    alias: { "go:wasm_exec": join(goRoot, "lib/wasm/wasm_exec.js") },
    outdir: site,
    bundle: true,
    format: "esm",
    minify: true,
    target: ["chrome111", "firefox115", "safari16.4"],
  });
  const acknowledgements = `<p>4.3BSD is copyright the Regents of the University of California. This product includes software
        developed by the University of California, Berkeley and its contributors. This product includes software developed
        or owned by Caldera International, Inc.</p>`;
  const page = await readFile("src/index.html", "utf8");
  await writeFile(join(site, "index.html"), page.replace("<!-- acknowledgements -->", withBSD ? acknowledgements : ""));
  await copyFile("src/icon.svg", join(site, "icon.svg"));
}

/** Gathers the licences of all that the site hands out. */
async function writeNotices() {
  const format = "{{with .Module}}{{if not .Main}}{{.Path}}\t{{.Dir}}{{end}}{{end}}";
  const modules = new Set(String(await go(["list", "-deps", "-f", format, "./wasm"], forBrowser)).split("\n"));
  const { dependencies } = JSON.parse(await readFile("package.json", "utf8"));
  const parts = [
    ["Go", goRoot],
    ...[...modules].filter(Boolean).map((line) => line.split("\t")),
    ...Object.keys(dependencies).map((name) => [name, join("node_modules", name)]),
  ];
  const notices = withBSD ? [await readFile("notices-4.3bsd.txt", "utf8")] : [];
  for (const [name = "", folder = ""] of parts) {
    for (const file of (await readdir(folder)).filter((file) => /^LICEN[CS]E/.test(file))) {
      notices.push(`${name}\n${"=".repeat(name.length)}\n\n${await readFile(join(folder, file), "utf8")}`);
    }
  }
  await writeFile(join(site, "notices.txt"), notices.join("\n\n"));
}

await mkdir(site, { recursive: true });
await Promise.all([
  buildProgram(),
  buildPage(),
  writeNotices(),
  go(["run", "./prepare"]).then((seed) => writePacked("system", seed)),
]);
console.log(`${site} has the site, with ${withBSD ? "4.3BSD" : "the demo, since VAX11_MEDIA is not set"}`);
