// Times the page of a large state. Each time runs until the frame after the work has been drawn.

import { statSync } from "node:fs";
import { startChromium } from "./chromium.mts";
import { pushLargeState, report } from "./esker.mts";

const OBJECTS = 20_000;
const LOADS = 7;

pushLargeState("large", OBJECTS);
const path = report("large", "large");
const browser = await startChromium();
const times = new Map<string, number[]>();
for (let load = 0; load < LOADS; load++) {
  const page = await browser.newPage();
  await page.goto(`file://${path}`);
  const measured = await page.evaluate(async () => {
    const drawn = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    const find = (selector: string) => document.querySelector(selector) as HTMLInputElement;
    const search = (text: string) => () => {
      find("#search").value = text;
      find("#search").dispatchEvent(new InputEvent("input"));
    };
    const steps = {
      "first search": search("server-117-4"),
      "search for two attributes": search("size=large team=team-7"),
      "search that matches all": search("north"),
      "clear the search": search(""),
      "sort by address": () => find("#columns > :nth-child(1) button").click(),
      "sort by ID": () => find("#columns > :nth-child(3) button").click(),
      "select the last row": () => find("#table").dispatchEvent(new KeyboardEvent("keydown", { key: "End" })),
    };
    await drawn();
    const found: [string, number][] = [["load", performance.now()]];
    for (const [name, step] of Object.entries(steps)) {
      const start = performance.now();
      step();
      await drawn();
      found.push([name, performance.now() - start]);
    }
    return found;
  });
  measured.forEach(([name, time]) => times.set(name, [...(times.get(name) ?? []), time]));
  await page.close();
}
console.log(
  `${await browser.version()}, ${OBJECTS} objects, ${(statSync(path).size / 1e6).toFixed(1)} MB, median of ${LOADS}`,
);
times.forEach((all, name) => console.log(`${name}: ${all.sort((a, b) => a - b)[LOADS >> 1].toFixed(0)} ms`));
await browser.close();
