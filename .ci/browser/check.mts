// Uses the page as a reader does, with real keys and clicks.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, afterEach, test } from "node:test";
import type { KeyInput } from "puppeteer-core";
import { startChromium } from "./chromium.mts";
import { applyRoots, pushLargeState, report } from "./esker.mts";

applyRoots();
const allRoots = report("roots", "all", "-all");
const browser = await startChromium();
const page = await browser.newPage();
const faults: string[] = [];
page.on("pageerror", (error) => faults.push(String(error)));
page.on("console", (message) => faults.push(message.text()));
page.on("request", (request) => request.isNavigationRequest() || faults.push(`loaded ${request.url()}`));
afterEach(() => assert.deepEqual(faults.splice(0), []));
after(() => browser.close());

const open = (path: string) => page.goto(`file://${path}`);
const texts = (selector: string) => page.$$eval(selector, (found) => found.map((it) => it.textContent ?? ""));
const addresses = () => texts("#rows .address");
const heading = async () => (await texts("#pane h2"))[0];
const listed = (section: string) => texts(`[data-section="${section}"] li`);
const focused = () => page.evaluate(() => document.activeElement?.id);
const treeLines = () =>
  page.$$eval("#tree .line", (all) => all.map((it) => `${it.children[1].textContent} ${it.children[2].textContent}`));

async function press(...keys: KeyInput[]): Promise<void> {
  for (const key of keys) await page.keyboard.press(key);
}

async function search(query: string): Promise<void> {
  await press("Enter", "Escape", "/");
  await page.keyboard.sendCharacter(query);
}

async function click(selector: string, text: string): Promise<void> {
  const at = (await texts(selector)).findIndex((it) => it.includes(text));
  assert.ok(at >= 0, `no ${selector} has ${text}`);
  await (await page.$$(selector))[at].click();
}

/** Waits for the pane to show what a link leads to. */
const arriveAt = (title: string) =>
  page.waitForFunction((it) => document.querySelector("#pane h2")?.textContent === it, { timeout: 10_000 }, title);

test("the tree counts objects, and narrows the table by keyboard", async () => {
  await open(allRoots);
  assert.deepEqual(await treeLines(), ["All roots 29", "app 13", "module.service 9", "data 3", "network 13"]);
  await press("Tab", "Tab", "Tab");
  assert.equal(await focused(), "tree");
  await press("ArrowDown", "ArrowDown", "ArrowRight", "ArrowDown", "ArrowDown");
  assert.deepEqual((await treeLines()).slice(3, 5), ['["api"] 5', '["worker"] 4']);
  assert.equal((await addresses()).length, 4);
  await press("Enter", "End");
  assert.equal(await heading(), 'module.service["worker"].terraform_data.task[1]');
  await press("Enter");
  assert.equal(await focused(), "pane");
  await press("Escape");
  assert.equal(await focused(), "table");
});

test("the search looks in addresses and attributes, and shows what it found", async () => {
  await open(allRoots);
  await search("POSTGRES");
  assert.deepEqual(await addresses(), ["terraform_data.database"]);
  assert.ok((await texts("#rows [role=gridcell]")).includes('input.engine = "postgres"'));
  assert.deepEqual(await treeLines(), ["All roots 1", "app 0", "module.service 0", "data 1", "network 0"]);
  for (const [query, count] of [
    ['team=shop ["api"]', 3],
    ["team=postgres", 0],
    ['"deny everything"', 1],
    ['"everything deny"', 0],
    ["(", 2],
  ] as const) {
    await search(query);
    assert.equal((await addresses()).length, count, query);
  }
});

test("a column sorts both ways, with numbers by value", async () => {
  await open(allRoots);
  await search("terraform_data.subnet");
  await click("#columns button", "Address");
  assert.equal((await addresses())[2], "terraform_data.subnet[2]");
  await press("Enter");
  assert.equal((await addresses())[0], "terraform_data.subnet[11]");
  assert.deepEqual(await texts("[aria-sort=descending]"), ["Address"]);
});

test("links lead across roots and back, and only to what uses an output", async () => {
  await open(allRoots);
  await search("terraform_data.topic");
  assert.deepEqual(await listed("Read by"), ["output.topic_name"]);
  await click("#pane a", "output.topic_name");
  await arriveAt("output.topic_name");
  assert.deepEqual(await listed("Read by"), ["appdata.terraform_remote_state.data", "appterraform_data.policy"]);
  await click("#neighbourhood a", "app: terraform_data.policy");
  await arriveAt("terraform_data.policy");
  assert.deepEqual(await listed("Reads"), ["data.terraform_remote_state.data", "dataoutput.topic_name"]);
  await click("#neighbourhood a", "2 instances of terraform_data.role");
  assert.equal((await addresses()).length, 2);
  await page.evaluate(() => history.back());
  await arriveAt("output.topic_name");
});

test("each change is a diff, and a run leads to what it removed", async () => {
  await open(allRoots);
  await search("terraform_data.topic");
  assert.deepEqual(await texts(".entry .badge"), ["update", "create"]);
  assert.deepEqual((await texts(".entry[open] .diff > div")).slice(0, 2), [
    '-input.name = "orders"',
    '+input.name = "purchases"',
  ]);
  await search("has_canary");
  await page.click("#tab-runs");
  await click("#pane li a", "terraform_data.canary[0]");
  await arriveAt("terraform_data.canary[0]");
  assert.deepEqual(await texts(".entry .badge"), ["destroy", "create"]);
  assert.deepEqual(await addresses(), ["terraform_data.canary[0]removed"]);
});

test("the graph of roots has each to the right of what it reads", async () => {
  await open(allRoots);
  await page.click("#tab-roots");
  const byPosition = await page.$$eval("#roots a", (all) =>
    all
      .sort((a, b) => a.getBoundingClientRect().x - b.getBoundingClientRect().x)
      .map((it) => it.firstChild?.textContent),
  );
  assert.deepEqual(byPosition, ["network", "data", "app"]);
  assert.equal((await texts("#roots .edge")).length, 3);
  await click("#roots a", "data");
  await arriveAt("data");
  assert.deepEqual([await listed("Reads"), await listed("Read by")], [["network"], ["app"]]);
});

test("users' text stays text", async () => {
  await open(report("roots/app", "app"));
  await search("markup");
  assert.equal(await heading(), `terraform_data.markup["</script><img src=x onerror=document.title='MARKUP'>"]`);
  assert.deepEqual((await texts("#pane .value")).slice(1, 4), ['"<!--<script>"', '"\\u0007"', '"abc\\u202edef"']);
  assert.equal(await page.title(), "State of the workspace default at serial 2");
  assert.deepEqual(await texts("img, #tab-roots"), []);
});

test("a secret is neither in the file nor found, unless it was asked for", async () => {
  assert.doesNotMatch(readFileSync(allRoots, "utf8"), /(first|second)-secret/);
  await open(allRoots);
  await search("second-secret");
  assert.deepEqual(await addresses(), []);
  await search("terraform_data.database");
  assert.equal((await texts(".entry[open] .diff > div"))[0], "~input.password = (sensitive value)");

  await open(report("roots/data", "revealed", "-show-sensitive"));
  await search("second-secret");
  assert.equal((await texts(".entry[open] .diff > div"))[0], '-input.password = "first-secret"');
  assert.ok(await (await page.$("#secrets"))?.isVisible());
});

test("the colours follow the system, and the button overrides that", async () => {
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  await page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: "dark" }]);
  await open(allRoots);
  assert.equal(await background(), "rgb(13, 17, 23)");
  await page.click("#theme");
  assert.equal(await background(), "rgb(255, 255, 255)");
});

test("of a large state, only the rows in view are drawn", async () => {
  pushLargeState("large", 2_000);
  await open(report("large", "large"));
  await page.focus("#table");
  await press("End");
  const drawn = await addresses();
  assert.ok(drawn.length < 50, `${drawn.length} rows`);
  assert.equal(drawn.at(-1), "module.cell[19].terraform_data.server[49]");
  assert.ok(await (await page.$("#rows [aria-selected=true]"))?.isIntersectingViewport());
  await click("#pane button", "Show more (38 left)");
  assert.equal((await listed("Reads")).at(-1), "module.cell[19].terraform_data.disk[49]");
  await page.$eval("#rows", (rows) => rows.scrollTo(0, 0));
  await page.waitForSelector("#table-line-0");
});
