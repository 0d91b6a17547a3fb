// Drives the built site in Chromium. SITE is its folder, and VAX11 the program.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, describe, test } from "node:test";
import { gzipSync } from "node:zlib";
import { launch, serve } from "../tools/browser.ts";
import { Visitor } from "../tools/visitor.ts";

const folder = resolve(process.env.SITE ?? "../dist/web");
const program = resolve(process.env.VAX11 ?? "../vax11");
const media = process.env.VAX11_MEDIA ?? "";
const temp = mkdtempSync(join(tmpdir(), "vax11-web-"));
const [site, browser] = await Promise.all([serve(folder), launch()]);
after(() => browser.close().then(() => rmSync(temp, { recursive: true })));

function file(name: string, contents: string | Buffer): string {
  writeFileSync(join(temp, name), contents);
  return join(temp, name);
}

function vax11(...args: string[]) {
  const env = { ...process.env, XDG_DATA_HOME: temp, XDG_CACHE_HOME: temp, VAX11_OFFLINE: "1" };
  return spawnSync(program, args, { cwd: temp, env, encoding: "utf8", input: "", timeout: 60_000 });
}

/** Runs a test as someone who has not been to the site before. */
function visit(name: string, steps: (visitor: Visitor) => Promise<void>) {
  test(name, async () => {
    const context = await browser.newContext({ permissions: ["clipboard-read", "clipboard-write"] });
    try {
      const visitor = await Visitor.arrive(context, site);
      await steps(visitor);
      assert.deepEqual(visitor.faults, []);
    } finally {
      await context.close();
    }
  });
}

test("the program is under 3 MB as it is sent", () => {
  const files = readdirSync(folder).filter((name) => name !== "system.gzip" && name !== "notices.txt");
  const size = (name: string) =>
    /\.(gzip|brotli)$/.test(name)
      ? statSync(join(folder, name)).size
      : gzipSync(readFileSync(join(folder, name))).length;
  const total = files.reduce((sum, name) => sum + size(name), 0);
  assert(total < 3e6, `it is ${total} bytes`);
});

visit("halt, step, and the console's own prompt", async (visitor) => {
  const { page } = visitor;
  await visitor.sees(/(login:|demo>)$/);
  await visitor.presses("Halt");
  await visitor.sees(/HALTED AT [\s\S]*>>>$/);
  await visitor.reads("#next li:first-child", /^[0-9A-F]{8} .*\n+\w+/);
  const pc = await visitor.reads("#registers div:last-child dd", /^[0-9A-F]{8}$/);
  await visitor.reads("#next li:first-child", new RegExp(`^${pc}`));
  await visitor.presses("Step");
  const stepped = await visitor.reads("#registers div:last-child dd", new RegExp(`^(?!${pc})`));
  await visitor.sees(new RegExp(`HALTED AT ${stepped}[\\s\\S]*>>>$`));

  await page.keyboard.press("F6");
  await page.keyboard.type("EXAM\t");
  await visitor.types(" PC", new RegExp(`EXAMINE +PC\\n.* ${stepped}.*\\n>>>$`));
  await page.reload();
  await visitor.reads("#registers div:last-child dd", new RegExp(stepped));
  await visitor.types("CONTINUE", /CONTINUE$/);
  await visitor.reads("#run", /Halt/);
  await page.keyboard.press("Control+p");
  await visitor.sees(/>>>$/);

  await page.setViewportSize({ width: 360, height: 740 });
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
});

visit("the keys stay with the guest, and a phone has room for everything", async (visitor) => {
  const { page } = visitor;
  await visitor.sees(/(login:|demo>)$/);
  await page.getByRole("radio", { name: "Timed" }).click();
  await page.keyboard.type("abc");
  await visitor.sees(/abc$/);

  await page.setViewportSize({ width: 360, height: 740 });
  for (let i = 0; i < 4; i++) await visitor.presses("Another terminal");
  const box = async (selector: string) => (await page.locator(selector).boundingBox()) ?? assert.fail(selector);
  const [tab, tabs] = [await box("[aria-selected=true]"), await box("#tabs")];
  assert(tab.x >= tabs.x && tab.x + tab.width <= tabs.x + tabs.width + 1, "the chosen tab is out of sight");
  assert.equal((await box("#open")).y, (await box("#afresh")).y);
  assert((await box("#sbi h3")).height <= (await box("#sbi")).height);

  await visitor.presses(/^Control-P/);
  await visitor.sees(/>>>$/);
});

test("a full store is reported, and the work is saved once there is room", async () => {
  const context = await browser.newContext();
  const session = await context.newCDPSession(await context.newPage());
  const origin = new URL(site).origin;
  await session.send("Storage.overrideQuotaForOrigin", { origin, quotaSize: 1000 });
  const visitor = await Visitor.arrive(context, site);
  await visitor.sees(/(login:|demo>)$/);
  await visitor.presses("Halt");
  await visitor.reads("#warning", /not saved: .* is full/);
  await session.send("Storage.overrideQuotaForOrigin", { origin });
  await visitor.reads("#saved", /^Saved/);
  await visitor.page.reload();
  await visitor.sees(/HALTED AT/);
  await context.close();
});

describe("4.3BSD", { skip: !media && "set VAX11_MEDIA", concurrency: 2 }, () => {
  visit("compile, use a second line, reload, and download", async (visitor) => {
    const { page } = visitor;
    await visitor.reads("footer", /Regents[\s\S]*Caldera/);
    await visitor.logsIn();
    await page.evaluate(() => navigator.clipboard.writeText('cat >a.c\nmain() { printf("%d\\n", 6 * 7); }\n'));
    await page.keyboard.press("Control+v");
    await visitor.sees(/6 \* 7\); }$/);
    await page.keyboard.press("Control+d");
    await page.keyboard.type("cc a.c oops");
    await page.keyboard.press("Alt+w");
    await visitor.types("&& ./a.out", /\n42\n.*#$/);

    await visitor.opensTab("tty00");
    await visitor.logsIn();
    await visitor.types("who; ./a.out >answer", /console.*\nroot +tty00.*\n.*#$/);

    await page.reload(); // at once, and with no sync
    await visitor.sees(/\n42\n[\s\S]*#$/);
    await visitor.types("echo kept `cat answer` | tee more", /kept 42\n.*#$/);

    const downloaded = page.waitForEvent("download", { timeout: 60_000 });
    await visitor.presses("Download 4.3bsd.dsk");
    await (await downloaded).saveAs(join(temp, "mine.dsk.gz"));
    const { stdout, stderr } = vax11("run", "mine.dsk.gz", "--", "cat", "/more");
    assert.equal(stdout, "kept 42\n", stderr);
    await visitor.types("cat more", /more\nkept 42\n.*#$/);
  });

  visit("send a file, mount a tape, and boot a disk", async (visitor) => {
    await visitor.logsIn();
    const markup = '<img src=x onerror="alert(1)">';
    await visitor.drops(file("<b>note", `${markup}\x1b]8;;http://127.0.0.1/\x07link\x1b]8;;\x07\n`), "Send");
    await visitor.isTold(/^Sent to \/usr\/tmp\/<b>note$/);
    assert((await visitor.types("cat /usr/tmp/*note", /link\n.*#$/)).includes(markup));
    assert.equal(await visitor.page.locator("img, #notice b, .xterm a, .xterm [class*=underline]").count(), 0);

    file("greeting", "from the tape\n");
    execFileSync("tar", ["--format=ustar", "-czf", "files.tar.gz", "greeting"], { cwd: temp });
    await visitor.drops(join(temp, "files.tar.gz"), "Mount");
    await visitor.isTold(/files.tar is in TU0/);
    await visitor.types("tar xf /dev/rmt8; cat greeting", /from the tape\n.*#$/);

    for (const [name, contents] of [
      ["photo.png", "\x89PNG\r\n\x1a\n\0\0\0\rIHDR"],
      ["disk.zip", "PK\x03\x04\0\0\0\0"],
      ["short.dsk.gz", gzipSync("a".repeat(999)).subarray(0, 20)],
    ] as const) {
      await visitor.drops(file(name, contents), "Boot");
      const told = await visitor.isTold(new RegExp(`^(cannot boot )?${name}[: ]`));
      assert.equal(`vax11: ${told}`, vax11("boot", name, "--dz", "off").stderr.trim().split("\n").at(-1));
    }

    await visitor.drops(join(media, "4.3bsd/installed-rp06.dsk.gz"), "Boot");
    await visitor.isTold(/^Booting installed-rp06.dsk/);
    await visitor.logsIn();
    await visitor.types("cat greeting", /No such file[\s\S]*#$/);
    await visitor.presses("Mount 4.3bsd.dsk");
    await visitor.isTold(/4.3bsd.dsk is in RP1/);
    await visitor.types("/etc/mount -r /dev/hp1a /mnt; cat /mnt/greeting", /from the tape\n.*#$/);
  });

  visit("a second tab, and starting afresh", async (visitor) => {
    const { page } = visitor;
    await visitor.logsIn();
    await visitor.types("echo first >mine; cat mine", /\nfirst\n.*#$/);
    const second = await Visitor.arrive(page.context(), site);
    await second.reads("#warning", /another tab/);
    await second.logsIn();
    await second.types("echo second >mine; sync; cat mine", /\nsecond\n.*#$/);
    const asked = second.page.waitForEvent("dialog");
    await second.page.close({ runBeforeUnload: true });
    assert.equal((await asked).type(), "beforeunload");
    await page.reload();
    await visitor.sees(/#$/);
    await visitor.types("echo still `cat mine`", /\nstill first\n.*#$/);

    await visitor.presses("Start afresh…");
    await visitor.presses("Cancel");
    await page.keyboard.press("F6");
    await visitor.types("echo again `cat mine`", /\nagain first\n.*#$/);
    await visitor.presses("Start afresh…");
    await visitor.presses("Delete and start afresh");
    await visitor.logsIn();
    await page.reload();
    await visitor.sees(/#$/);
    await visitor.types("cat mine", /No such file[\s\S]*#$/);
  });

  visit("the drawing shows the model's counts", async (visitor) => {
    const { page } = visitor;
    await visitor.logsIn();
    await visitor.types("sh -c 'while :; do dd if=/dev/rhp0a of=/dev/null bs=8k count=9; done 2>/dev/null'", /null'$/);
    await visitor.reads("#adaptors", /RP0 RP06\s+reading/);
    await page.getByRole("radio", { name: "Timed" }).check();
    await visitor.reads("#cache .figure", /^[89]\d\.\d%/);
    await page.getByLabel("Size of the cache").selectOption("None");
    await visitor.reads("#cache .figure", /^0\.0%/);
    await visitor.reads("#legend .read", /\d\d%/);
    await page.getByRole("radio", { name: "1978 speed" }).check();
    await visitor.reads("#processor .figure", /^0\.\d\d MIPS/);
  });
});
