// Starts a server and a page of headless Chromium for each test.
// e2e/web_test.go sets SERVER_PROGRAM and CHROMIUM; SCREENSHOTS names a folder for pictures.

const assert = require("node:assert/strict");
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { after, test } = require("node:test");
const { chromium } = require("playwright-core");

const launched = chromium.launch({
  executablePath: process.env.CHROMIUM,
  chromiumSandbox: process.getuid() !== 0, // root cannot have it
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
});
after(async () => (await launched).close());

const fixture = (name) => path.join(__dirname, "../../../../testdata", name);

async function serve(t, flags) {
  const home = fs.mkdtempSync(path.join(os.tmpdir(), "symbolserver-web-"));
  const server = spawn(process.env.SERVER_PROGRAM,
    ["serve", "--listen", "127.0.0.1:0", "--store", `${home}/store`, "--cache-dir", `${home}/cache`, ...flags]);
  const exited = once(server, "exit");
  t.after(async () => {
    server.kill("SIGKILL");
    await exited;
    fs.rmSync(home, { recursive: true });
  });
  let log = "";
  const url = await new Promise((resolve, reject) => {
    server.stderr.on("data", (text) => {
      const [, found] = /listening.*?(http:\/\/[\d.:]+)\s/.exec((log += text)) ?? [];
      if (found) resolve(found);
    });
    exited.then(() => reject(new Error(log)));
  });
  return { url, home };
}

/** Declares a test that also fails if the page throws, breaks its policy or calls another host. */
function pageTest(name, flags, run) {
  test(name, async (t) => {
    const { url, home } = await serve(t, flags);
    const context = await (await launched).newContext({
      viewport: { width: 1100, height: 700 }, locale: "en-US", permissions: ["clipboard-read", "clipboard-write"],
    });
    t.after(() => context.close());
    const page = await context.newPage();
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (line) => line.type() === "error" && !line.text().startsWith("Failed to load resource") && faults.push(line.text()));
    page.on("request", (request) => request.url().includes(url) || faults.push(request.url()));
    await page.goto(url);
    try {
      await run({ page, url, home, ...gestures(page) });
    } catch (error) {
      t.diagnostic(`the page said:\n${(await page.innerText("body")).slice(0, 2000)}\n${faults.join("\n")}`);
      throw error;
    }
    assert.deepEqual(faults, []);
  });
}

function gestures(page) {
  return {
    async paste(text) {
      await page.evaluate((data) => navigator.clipboard.writeText(data), text);
      await page.keyboard.press("ControlOrMeta+V");
    },
    async drop(...files) {
      const browser = await page.context().newCDPSession(page);
      for (const type of ["dragEnter", "dragOver", "drop"]) {
        await browser.send("Input.dispatchDragEvent", { type, x: 200, y: 200, data: { items: [], files, dragOperationsMask: 1 } });
      }
    },
    async choose(label, file) {
      const [chooser] = await Promise.all([page.waitForEvent("filechooser"), page.getByRole("button", { name: label }).click()]);
      await chooser.setFiles(file);
    },
    see: (text) => page.getByText(text).filter({ visible: true }).first().waitFor(),
    async picture(name) {
      if (process.env.SCREENSHOTS) await page.screenshot({ path: path.join(process.env.SCREENSHOTS, `${name}.png`) });
    },
  };
}

module.exports = { fixture, pageTest };
