// Times the page on made-up graphs with a cycle, and fails if a target is missed.
import type { Walk } from "../src/api/shapes";
import { queryOf } from "../src/query";
import { launch, Tab } from "./browser";
import { manifestOf, mesh, topic } from "./manifests";
import { Demo, eventually } from "./server";

const runs = 5;
const targets = [
  { nodes: 300, drawnMs: 1000 },
  { nodes: 2000, drawnMs: 5000 },
];
/** Slower than this, a drag or a click no longer feels direct. */
const usable = { frameMs: 100, clickMs: 500 };

const median = (values: number[]) => Math.round(values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN);

/** Runs in the page: from a change of address to the frame after the first one with cards. */
async function timeDrawing(hash: string): Promise<number> {
  const start = performance.now();
  location.hash = hash;
  while (window.painted.length === 0) await new Promise(requestAnimationFrame);
  await new Promise(requestAnimationFrame);
  return performance.now() - start;
}

/** The mean time of a step of a drag, each painted before the next. */
async function timeDrag({ page }: Tab): Promise<number> {
  const steps = 20;
  await page.mouse.move(500, 400);
  await page.mouse.down();
  const start = performance.now();
  for (let i = 1; i <= steps; i++) {
    await page.mouse.move(500 + 12 * i, 400);
    await page.evaluate(() => new Promise(requestAnimationFrame));
  }
  const took = performance.now() - start;
  await page.mouse.up();
  return took / steps;
}

async function timeClick(tab: Tab): Promise<number> {
  const { x, y } = await tab.sees(/-job-\d+$/);
  const start = performance.now();
  await tab.page.mouse.click(x + 4, y);
  await tab.page.waitForSelector(".panel h2");
  return performance.now() - start;
}

const manifest = manifestOf(...targets.map(({ nodes }) => mesh(`m${nodes}`, nodes)));
const [demo, browser] = await Promise.all([Demo.start({ manifest }), launch()]);
try {
  console.log(
    "| Nodes | Edges | Drawn, first visit | Click to panel | Drag frame | Drag frame, all in view |\n|---|---|---|---|---|---|",
  );
  for (const { nodes, drawnMs } of targets) {
    const params = { uid: topic(`m${nodes}.0`), direction: "downstream", depth: 64, limit: nodes };
    const walk = await eventually("the whole graph", async () => {
      const answer = await demo.get<Partial<Walk>>(`lineage/graph${queryOf(params)}`);
      return answer.nodes?.length === nodes ? answer : undefined;
    });
    const times: number[][] = [];
    for (let run = 0; run < runs; run++) {
      const tab = await Tab.open(browser, demo.url);
      await tab.visit("coverage");
      await tab.settled();
      const drawn = await tab.page.evaluate(
        timeDrawing,
        `#/graph${queryOf({ ...params, unfold: "all", node: "none" })}`,
      );
      await tab.page.getByRole("application", { name: `Graph of ${nodes.toLocaleString("en")} nodes` }).waitFor();
      const [click, near] = [await timeClick(tab), await timeDrag(tab)];
      await tab.page.getByRole("button", { name: "Fit to the window" }).click();
      times.push([drawn, click, near, await timeDrag(tab)]);
      if (run === 0) await tab.page.screenshot({ path: `screenshots/bench-${nodes}.png` });
      await tab.page.close();
    }
    const medians = [0, 1, 2, 3].map((i) => median(times.map((run) => run[i] ?? Number.NaN)));
    console.log(`| ${nodes} | ${walk.edges?.length} | ${medians.map((ms) => `${ms} ms`).join(" | ")} |`);
    const limits = [drawnMs, usable.clickMs, usable.frameMs, usable.frameMs];
    if (medians.some((ms, i) => !(ms < (limits[i] ?? 0)))) {
      console.error(`${nodes} nodes missed a target of ${limits.join(", ")} ms`);
      process.exitCode = 1;
    }
  }
} finally {
  await Promise.all([demo.stop(), browser.close()]);
}
