// Starts Chromium so that it reaches no network.

import { resolve } from "node:path";
import { type Browser, launch } from "puppeteer-core";

export function startChromium(): Promise<Browser> {
  const args = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    `--user-data-dir=${resolve("profile")}`,
    ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
    "about:blank",
  ];
  const defaultViewport = { width: 1440, height: 900 };
  return launch({ executablePath: process.env.CHROMIUM, ignoreDefaultArgs: true, args, pipe: true, defaultViewport });
}
