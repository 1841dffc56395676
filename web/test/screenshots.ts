// Writes every view, light and dark, to screenshots/, and the README's picture to docs/page.png.
import { launch, Tab } from "./browser";
import { Demo, plant } from "./server";
import { views } from "./views";

const [demo, browser] = await Promise.all([Demo.start(), launch()]);
try {
  const readme = await Tab.open(browser, demo.url, { viewport: { width: 1680, height: 840 } });
  await readme.visit("graph", { uid: plant.temp, direction: "downstream", depth: 8, node: "none" });
  await readme.sees("payload.temp");
  await readme.settled();
  await readme.page.screenshot({ path: "../docs/page.png" });
  await readme.page.close();

  await demo.rename();
  const tab = await Tab.open(browser, demo.url);
  for (const [name, [view, params]] of Object.entries({
    ...views,
    "impact-record": ["impact", { uid: plant.rawTemp, record: 1 }],
  } satisfies typeof views)) {
    await tab.page.goto("about:blank");
    await tab.visit(view, params);
    for (const colorScheme of ["light", "dark"] as const) {
      await tab.page.emulateMedia({ colorScheme });
      await tab.settled();
      await tab.page.screenshot({ path: `screenshots/${name}-${colorScheme}.png` });
    }
  }
  if (tab.faults.length) throw new Error(tab.faults.join("\n"));
} finally {
  await Promise.all([demo.stop(), browser.close()]);
}
