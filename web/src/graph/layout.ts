// A layered layout, left to right. G6's dagre cannot end a link at a card's
// row, and its time grows far faster than the graph.
import { arrange, type Slot } from "./arrange";
import { rankCards } from "./rank";
import type { Card, Link, Scene } from "./scene";

export const headHeight = 46;
export const rowHeight = 22;
const rowPadding = 4;
const cardMargin = 13;
const laneMargin = 5;
const gap = 50;
/** Before a job there is room for the lag of its inputs. */
const gapBeforeJob = 72;
/** Past this many lanes, long links run straight across, under the cards. */
const laneBudget = 20_000;

export interface Point {
  x: number;
  y: number;
}

export interface Box extends Point {
  width: number;
  height: number;
}

/** A link's way, as pairs of points: level within a pair, curved from one pair to the next. */
export interface Way {
  runs: [Point, Point][];
  bounds: Box;
}

export interface Layout {
  boxes: Map<string, Box>;
  /** In the order of the scene's links. */
  ways: Way[];
  bounds: Box;
}

export const rowTop = (index: number): number => headHeight + rowPadding + index * rowHeight;
const heightOf = ({ rows }: Card) => (rows.length ? rowTop(rows.length) + rowPadding : headHeight);

/** About how tall a scene will be, without laying it out. */
export function tallestColumn({ cards, links }: Scene): number {
  const ranks = rankCards(cards, links);
  const columns = Map.groupBy(cards, (card) => ranks.get(card.id)).values();
  return Math.max(
    0,
    ...[...columns].map((column) => column.reduce((sum, card) => sum + heightOf(card) + 2 * cardMargin, 0)),
  );
}

interface Column {
  slots: Slot[];
  x: number;
  width: number;
  gap: number;
}

interface Stop {
  slot: Slot;
  column: Column;
  offset: number;
}

export function layOut({ cards, links }: Scene, widthOf: (card: Card) => number): Layout {
  const ranks = rankCards(cards, links);
  const columns: Column[] = [];
  const addSlot = (rank: number, height: number, margin: number) => {
    columns[rank] ??= { slots: [], x: 0, width: 0, gap };
    const slot: Slot = { height, margin, order: 0, top: 0, before: [], after: [] };
    columns[rank].slots.push(slot);
    return { slot, column: columns[rank], rank };
  };
  const places = new Map(
    cards.map((card) => [card.id, { card, ...addSlot(ranks.get(card.id) ?? 0, heightOf(card), cardMargin) }]),
  );
  for (const { card, column } of places.values()) {
    column.width = Math.max(column.width, widthOf(card));
    if (card.role === "job") column.gap = gapBeforeJob;
  }

  let lanes = laneBudget;
  const thread = (link: Link): Stop[] => {
    const [from, to] = [places.get(link.from), places.get(link.to)];
    if (!from || !to) throw new Error(`a link joins ${link.from} and ${link.to}, and one has no card`);
    const step = Math.sign(to.rank - from.rank);
    const span = Math.abs(to.rank - from.rank) - 1;
    const stops: Stop[] = [{ ...from, offset: port(from.card, link.fromRow, step) }];
    for (let i = 1; i <= span && span <= lanes; i++)
      stops.push({ ...addSlot(from.rank + i * step, 0, laneMargin), offset: 0 });
    stops.push({ ...to, offset: port(to.card, link.toRow, step) });
    lanes -= stops.length - 2;
    if (stops.length - 2 === span) tie(step > 0 ? stops : stops.toReversed());
    return stops;
  };
  const threads = links.map(thread);
  arrange(columns.map((column) => column.slots));

  let x = 0;
  for (const column of columns) {
    // A wide fan needs room, or its links merge into a wall.
    const steepest = column.slots.reduce(
      (most, slot) => slot.before.reduce((m, t) => Math.max(m, Math.abs(t.other.top - slot.top)), most),
      0,
    );
    column.x = x + column.gap + Math.round(Math.min(240, Math.max(0, steepest - 120) / 8));
    x = column.x + column.width;
  }
  const boxes = new Map<string, Box>();
  for (const [id, { slot, column }] of places)
    boxes.set(id, { x: column.x, y: slot.top, width: column.width, height: slot.height });
  const ways = threads.map(wayOf);
  return { boxes, ways, bounds: around([...boxes.values(), ...ways.map((way) => way.bounds)]) };
}

/** A link that points left has a port of its own, clear of those that point right. */
function port(card: Card, row: string | undefined, step: number): number {
  const index = row === undefined ? -1 : card.rows.findIndex(({ id }) => id === row);
  if (index >= 0) return rowTop(index) + rowHeight / 2 + (step < 0 ? 6 : 0);
  return headHeight / 2 + (step < 0 ? 12 : 0);
}

function tie(stops: Stop[]): void {
  stops.reduce((left, right) => {
    left.slot.after.push({ other: right.slot, offset: left.offset, otherOffset: right.offset });
    right.slot.before.push({ other: left.slot, offset: right.offset, otherOffset: left.offset });
    return right;
  });
}

function wayOf(stops: Stop[]): Way {
  const leftwards = (stops[0]?.column.x ?? 0) > (stops[1]?.column.x ?? 0);
  const runs = stops.map(({ slot, column, offset }, i): [Point, Point] => {
    const sides = [column.x, column.x + column.width];
    const [enter, leave] = (leftwards ? sides.reverse() : sides).map((x) => ({ x, y: slot.top + offset })) as [
      Point,
      Point,
    ];
    return [i === 0 ? leave : enter, i === stops.length - 1 ? enter : leave];
  });
  return { runs, bounds: around(runs.flat().map((point) => ({ ...point, width: 0, height: 0 }))) };
}

export function around(boxes: Box[]): Box {
  if (boxes.length === 0) return { x: 0, y: 0, width: 0, height: 0 };
  let [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
  for (const { x, y, width, height } of boxes) {
    [left, top, right, bottom] = [
      Math.min(left, x),
      Math.min(top, y),
      Math.max(right, x + width),
      Math.max(bottom, y + height),
    ];
  }
  return { x: left, y: top, width: right - left, height: bottom - top };
}

export function grown({ x, y, width, height }: Box, by: number): Box {
  return { x: x - by, y: y - by, width: width + 2 * by, height: height + 2 * by };
}

export function overlap(a: Box, b: Box): boolean {
  return a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
}

export const middle = ({ x, y, width, height }: Box): Point => ({ x: x + width / 2, y: y + height / 2 });
