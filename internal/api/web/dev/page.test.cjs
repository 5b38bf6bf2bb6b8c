// Uses the page as people do. The demo's names and lines are llvm-symbolizer's.

const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const { fixture, pageTest } = require("./harness.cjs");

const text = (name) => fs.readFileSync(fixture(name), "utf8");
const crash = text("demo/Demo.crash");
const dsym = fixture("demo/Demo.dSYM");
const dwarf = `${dsym}/Contents/Resources/DWARF/Demo`;
const demoID = "4C4C4469-5555-3144-A121-B618C1D18677";
const total = "demo::Cart::total() const";

const fitsWidth = (page) => page.evaluate(() => document.documentElement.scrollWidth <= innerWidth);
const withThreads = (threads) => crash.replace("Thread 0 Crashed", () => `${threads}Thread 0 Crashed`);
const thread = (n, frames, name = "") => `Thread ${n}:${name && `: ${name}`}\n` +
  Array.from({ length: frames }, (_, i) => `${i}   Demo \t0x0000000104a3c564 0x104a3c000 + 1380\n`).join("") + "\n";

pageTest("a pasted report fills in when its dSYM is dropped", [], async ({ page, paste, drop, see, picture }) => {
  await picture("welcome");
  await paste(crash);
  await see("No symbols for 1 module");
  await see(demoID);
  await see("No debug file has been uploaded for this module.");
  await picture("bare");
  await page.getByRole("link", { name: "Missing" }).click();
  await see("1 request");
  await picture("missing");

  await drop(dsym);
  await see("Nothing is missing.");
  await page.getByRole("link", { name: "Report" }).click();
  await see(total);
  const calls = await page.locator(".frame.app").first().locator(".call").allTextContents();
  assert.equal(calls.length, 3);
  [/unit_price.*inlined.*item\.h:16:19$/, /price.*inlined.*item\.h:20:10$/, /total.*\+0x1c.*cart\.cpp:16:12$/].forEach((want, i) => assert.match(calls[i], want));
  assert.equal(await page.locator(".frame.app").count(), 3);
  assert.equal(await page.locator(".needs").count(), 0);
  await page.getByRole("button", { name: "Dismiss" }).click();
  await page.setViewportSize({ width: 1000, height: 520 });
  await picture("report");

  await page.getByRole("button", { name: "Copy" }).click();
  await see("Copied");
  assert.match(await page.evaluate(() => navigator.clipboard.readText()), /^Process: +Demo \[4127\].*cart\.cpp:16/s);
  await page.getByRole("combobox").selectOption("json");
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("button", { name: "Download" }).click()]);
  assert.equal(download.suggestedFilename(), "report.symbolicated.json");
  assert.equal(JSON.parse(fs.readFileSync(await download.path())).reports[0].stacks[0].frames[0].function, total);

  await page.evaluate(() => Object.defineProperty(window, "isSecureContext", { value: false })); // as over plain HTTP
  await page.getByRole("button", { name: "Copy" }).click();
  await see("Copied");
  assert.match(await page.evaluate(() => navigator.clipboard.readText()), /^{"report_format"/);

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await background(), light);
  await page.setViewportSize({ width: 360, height: 740 });
  assert.ok(await fitsWidth(page));
  await picture("phone");
});

pageTest("a report and an archive can be dropped together", [], async ({ home, drop, see }) => {
  execFileSync("tar", ["-czf", `${home}/symbols.tar.gz`, "-C", fixture("demo"), "Demo.dSYM"]);
  await drop(fixture("reports/json.ips"), `${home}/symbols.tar.gz`);
  await see(total);
});

pageTest("a chosen folder keeps its long and foreign paths", [], async ({ page, home, choose, see }) => {
  const deep = `${"größe ".repeat(30)}/日本語`;
  fs.cpSync(dsym, `${home}/builds/${deep}/Demo.dSYM`, { recursive: true });
  fs.writeFileSync(`${home}/builds/${deep}/cut`, fs.readFileSync(dwarf).subarray(0, 100));
  await page.getByRole("link", { name: "Modules" }).click();
  await see("Nothing is stored yet.");
  await choose("Upload a folder…", `${home}/builds`);
  await see("Stored Demo");
  await page.getByText(/files? skipped/).click();
  await see(`builds/${deep}/cut`);
});

pageTest("modules are listed, searched and measured", [], async ({ page, drop, see, picture }) => {
  await page.getByRole("link", { name: "Modules" }).click();
  await drop(fixture("demo"), fixture("macho/fat.dwarf"), fixture("elf/clang"));
  await see("4 modules");
  await page.locator("summary", { hasText: demoID }).click();
  await see("Files and lines");
  assert.ok(await page.getByLabel("Function names").evaluate((bar) => bar.position) > 0.9);
  await picture("modules");

  for (const query of ["clan", `{${demoID.toLowerCase().replaceAll("-", "")}}`]) {
    await page.getByRole("searchbox").fill("no such thing");
    await see("0 modules");
    await page.getByRole("searchbox").fill(query);
    await see(/^1 module$/);
  }
  await page.setViewportSize({ width: 360, height: 740 });
  assert.ok(await fitsWidth(page));
});

pageTest("tokens are asked for, by keyboard alone", ["--read-token", "r", "--write-token", "w"], async ({ page, home, paste, drop, see, picture }) => {
  const answer = async (question, token) => {
    await see(question);
    await page.keyboard.type(token);
    await page.keyboard.press("Enter");
  };
  await paste(crash);
  await see("This needs a token");
  await picture("token");
  await page.keyboard.press("Escape");
  await see("This needs the read token");
  await page.keyboard.press("Control+Enter");
  await answer(/^Enter the server’s read token/, "wrong");
  await answer("That token is not enough", "r");
  await see("No symbols for 1 module");

  // Large enough that the server would refuse it while it is still being sent.
  fs.writeFileSync(`${home}/Demo`, Buffer.concat([fs.readFileSync(dwarf), Buffer.alloc(16 << 20)]));
  await drop(`${home}/Demo`);
  await answer("write token", "w");
  await see(total);

  await page.locator("#download").focus();
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await page.locator(".frame").first().waitFor({ state: "hidden" });
  await Promise.all([page.waitForEvent("load"), page.getByRole("button", { name: "Forget token" }).press("Enter")]);
  assert.equal(await page.evaluate(() => sessionStorage.length), 0);
});

pageTest("names that look like markup stay text", [], async ({ page, url, paste, see }) => {
  const markup = `<img src=x onerror=alert(1)><i>&amp;"'`;
  const query = new URLSearchParams({ name: markup, label: `k=${markup}`, app_version: markup });
  assert.ok((await fetch(`${url}/v1/modules?${query}`, { method: "POST", body: fs.readFileSync(fixture("elf/clang")) })).ok);
  await paste(withThreads(thread(1, 1, markup + "W".repeat(400))).replaceAll("Demo", markup).replace("start +", `${markup} +`));
  await page.setViewportSize({ width: 360, height: 740 });
  for (const selector of ["h1", ".need strong", ".stack strong", ".module", ".function"]) await page.locator(selector, { hasText: markup }).first().waitFor();
  for (const view of ["Missing", "Modules", "Report"]) {
    await page.getByRole("link", { name: view }).click();
    await page.locator(`#${view.toLowerCase()}-view`).getByText(markup).first().waitFor();
    assert.equal(await page.locator("main img, main i").count(), 0);
    assert.ok(await fitsWidth(page));
  }
  await see(markup);
});

pageTest("long names are shortened until they are asked for", [], async ({ page, paste, see }) => {
  const list = "std::vector<std::pair<int, long>, std::allocator<std::pair<int, long>>>";
  const names = new Map([
    [`${list}::push_back[abi:v1](int)`, "std::vector<>::push_back(int)"],
    [`bool operator<(${list} const&, int)`, "bool operator<(std::vector<> const&, int)"],
    [`<core::option::Option<fn() -> alloc::string::String> as core::fmt::Debug>::fmt`, "<core::option::Option<> as core::fmt::Debug>::fmt"],
    [`${list}::unpaired<`, `${list}::unpaired<`],
  ]);
  const frames = [...names.keys()].map((name, i) => `${i}   dyld \t0x000000018c2aa110 ${name} + 8`);
  await paste(crash.replace(/^0 .*2360$/ms, () => frames.join("\n")));
  await see("push_back");
  assert.deepEqual(await page.locator(".function").allInnerTexts(), [...names.values()]);
  await page.getByLabel("Full names").check();
  assert.deepEqual(await page.locator(".function").allInnerTexts(), [...names.keys()]);
});

pageTest("trees, large reports, choices of build and mistakes", [], async ({ page, paste, drop, see, picture }) => {
  await drop(dsym);
  await see("Stored Demo");
  await paste(text("reports/sample.txt"));
  await see("40 samples");
  await see(total);
  assert.deepEqual(await page.locator(".tree .label").allTextContents(), ["100%", "100%", "75%", "75%", "25%"]);
  await picture("tree");

  await paste(text("reports/llvm.log"));
  await page.getByRole("button", { name: "Use this build" }).first().waitFor();
  await picture("candidates");
  await page.getByRole("button", { name: "Use this build" }).first().click();
  await see("checkout.cpp");

  await paste(withThreads(thread(1, 20_000) + Array.from({ length: 1000 }, (_, i) => thread(i + 2, 10)).join("")));
  await see("30,004 of 30,004 frames named");
  assert.match(await page.locator(".stack summary").first().textContent(), /crashed/);
  await page.getByText("20,000 frames").click();
  await page.getByRole("button", { name: "Show more (19,800 left)" }).click();
  assert.equal(await page.locator(".frame").count(), 4 + 400);

  await paste("a shopping list");
  await page.locator(".notice.bad").waitFor();
  assert.equal(await page.getByRole("textbox").inputValue(), "a shopping list");
  await picture("mistake");
});
