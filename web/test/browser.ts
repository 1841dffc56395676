import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { type Params, queryOf } from "../src/query";
import { eventually, patienceMs } from "./server";

export function launch(): Promise<Browser> {
  const folders = process.env.PATH?.split(delimiter) ?? [];
  const candidates = ["chromium", "chromium-browser", "google-chrome"].flatMap((name) =>
    folders.map((folder) => join(folder, name)),
  );
  const executablePath = process.env.CHROMIUM ?? candidates.find((path) => existsSync(path));
  if (!executablePath) throw new Error("install Chromium, or set CHROMIUM to its path");
  const args = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
  ];
  return chromium.launch({ executablePath, args });
}

/** A text on the graph's canvas, at its place in the window. */
export interface Painted {
  text: string;
  x: number;
  y: number;
  width: number;
  colour: string;
  opacity: number;
}

declare global {
  interface Window {
    painted: Painted[];
  }
}

/** Runs in the page. It notes what the last frame wrote, so that tests see and click what a user does. */
function watchCanvas(): void {
  window.painted = [];
  const canvas = CanvasRenderingContext2D.prototype;
  const { fillText, clearRect } = canvas;
  let origin = new DOMRect();
  canvas.clearRect = function (...area) {
    if (this.canvas.closest(".stage")) [window.painted, origin] = [[], this.canvas.getBoundingClientRect()];
    clearRect.apply(this, area);
  };
  canvas.fillText = function (text, x, y) {
    fillText.call(this, text, x, y);
    if (!this.canvas.closest(".stage")) return;
    const toWindow = new DOMMatrix()
      .translate(origin.x, origin.y)
      .scale(1 / devicePixelRatio)
      .multiply(this.getTransform());
    const at = toWindow.transformPoint({ x, y });
    const width = this.measureText(text).width * toWindow.a;
    window.painted.push({ text, x: at.x, y: at.y, width, colour: String(this.fillStyle), opacity: this.globalAlpha });
  };
}

export class Tab {
  /** Script errors, breaches of the content security policy, and requests to other hosts. */
  readonly faults: string[] = [];

  private constructor(
    readonly page: Page,
    private readonly url: string,
  ) {
    page.setDefaultTimeout(patienceMs);
    page.on("pageerror", (error) => this.faults.push(error.stack ?? error.message));
    page.on("request", (request) => request.url().startsWith(url) || this.faults.push(`asked for ${request.url()}`));
    page.on("console", (message) => {
      const grave = message.type() === "error" && !message.text().startsWith("Failed to load resource");
      if (grave) this.faults.push(message.text());
    });
  }

  static async open(browser: Browser, url: string, options: BrowserContextOptions = {}): Promise<Tab> {
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, ...options });
    await page.addInitScript(watchCanvas);
    return new Tab(page, url);
  }

  async visit(view: string, params: Params = {}): Promise<void> {
    await this.page.goto(`${this.url}/#/${view}${queryOf(params)}`);
  }

  painted(): Promise<Painted[]> {
    return this.page.evaluate(() => window.painted);
  }

  /** Waits for a text on the canvas. */
  sees(wanted: string | RegExp): Promise<Painted> {
    const matches = ({ text }: Painted) => (typeof wanted === "string" ? text === wanted : wanted.test(text));
    return eventually(`${wanted} on the canvas`, async () => (await this.painted()).find(matches));
  }

  async click(wanted: string | RegExp): Promise<void> {
    await this.sees(wanted);
    await this.settled();
    const { x, y } = await this.sees(wanted);
    await this.page.mouse.click(x + 4, y);
  }

  /** Waits until nothing is loading, and that has been painted. */
  async settled(): Promise<void> {
    const calm = () =>
      document.querySelector("main > *") &&
      !document.querySelector(".loading") &&
      (!document.querySelector(".stage") || window.painted.length > 0);
    for (let round = 0; round < 3; round++) {
      await this.page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
      await eventually("the view", () => this.page.evaluate(calm));
    }
  }
}
