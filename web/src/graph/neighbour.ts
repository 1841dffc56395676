import type { Drawing } from "./drawing";
import { middle } from "./layout";

export type Heading = "ArrowLeft" | "ArrowRight" | "ArrowUp" | "ArrowDown";

/** The card that an arrow key leads to: sideways along a link if there is one, and else the nearest that way. */
export function neighbour({ scene, layout }: Drawing, id: string, heading: Heading): string | undefined {
  const here = layout.boxes.get(id);
  if (!here) return scene.cards[0]?.id;
  const linked = new Set(scene.links.flatMap(({ from, to }) => (from === id ? to : to === id ? from : [])));
  let best: { id: string; cost: number } | undefined;
  for (const [other, box] of layout.boxes) {
    const [dx, dy] = [box.x - here.x, middle(box).y - middle(here).y];
    const ahead = { ArrowLeft: dx < 0, ArrowRight: dx > 0, ArrowUp: !dx && dy < 0, ArrowDown: !dx && dy > 0 }[heading];
    const cost = Math.hypot(dx, dy) + (dx && !linked.has(other) ? 1e9 : 0);
    if (ahead && (!best || cost < best.cost)) best = { id: other, cost };
  }
  return best?.id;
}
