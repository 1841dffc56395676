// Orders and places what stands in each column: the last steps of a layered layout.

/** A card, or the lane in which a long link passes a column. */
export interface Slot {
  height: number;
  /** The least room to its neighbours above and below. */
  margin: number;
  order: number;
  top: number;
  before: Tie[];
  after: Tie[];
}

/** A link to the next column on one side. The offsets are from each slot's top. */
export interface Tie {
  other: Slot;
  offset: number;
  otherOffset: number;
}

type Side = "before" | "after";

const orderSweeps = 8;
const placeSweeps = 24;

export function arrange(columns: Slot[][]): void {
  order(columns);
  for (const column of columns) settle(column, () => [0, 1]);
  for (let sweep = 0; sweep < placeSweeps; sweep++) {
    for (const column of sweep % 2 ? columns : columns.toReversed()) settle(column, pull);
  }
  // Averages leave a chain slightly askew.
  for (const column of columns) {
    settle(column, (slot) => {
      const [tie] = slot.before;
      const chained =
        tie?.other.after.length === slot.before.length && slot.before.every(({ other }) => other === tie.other);
      return tie && chained ? [level(tie), 100] : [slot.top, 1];
    });
  }
}

/** Sorts by barycentres, back and forth, and keeps the order with the fewest crossings. */
function order(columns: Slot[][]): void {
  const renumber = (column: Slot[]) => {
    for (const [i, slot] of column.entries()) slot.order = i;
  };
  columns.forEach(renumber);
  let best = { crossings: Infinity, columns };
  for (let sweep = 0; sweep < orderSweeps && best.crossings > 0; sweep++) {
    const side: Side = sweep % 2 ? "after" : "before";
    for (const column of side === "before" ? columns : columns.toReversed()) {
      sortTied(column, side);
      renumber(column);
    }
    const crossings = columns.reduce((sum, column) => sum + countCrossings(column), 0);
    if (crossings < best.crossings) best = { crossings, columns: columns.map((column) => [...column]) };
  }
  columns.splice(0, columns.length, ...best.columns);
}

const farEnd = (tie: Tie) => tie.other.order + tie.otherOffset / (tie.other.height + 1);

/** Slots with no tie on that side keep their places. */
function sortTied(column: Slot[], side: Side): void {
  const sorted = column
    .filter((slot) => slot[side].length > 0)
    .map((slot) => ({ slot, centre: slot[side].reduce((sum, tie) => sum + farEnd(tie), 0) / slot[side].length }))
    .sort((a, b) => b.centre - a.centre || b.slot.order - a.slot.order);
  for (const [i, slot] of column.entries()) if (slot[side].length > 0) column[i] = sorted.pop()?.slot ?? slot;
}

/** Counts the inversions among the far ends of a column's links, with a Fenwick tree. */
function countCrossings(column: Slot[]): number {
  const places = column.flatMap((slot) =>
    slot.after.toSorted((a, b) => a.offset - b.offset || farEnd(a) - farEnd(b)).map(farEnd),
  );
  const ranks = new Map([...new Set(places)].sort((a, b) => a - b).map((place, i) => [place, i + 1]));
  const ends = places.map((place) => ranks.get(place) ?? 1);
  const tree = new Uint32Array(ranks.size + 1);
  let crossings = 0;
  for (const [seen, end] of ends.entries()) {
    crossings += seen;
    for (let i = end; i > 0; i -= i & -i) crossings -= tree[i] ?? 0;
    for (let i = end; i < tree.length; i += i & -i) tree[i] = (tree[i] ?? 0) + 1;
  }
  return crossings;
}

/** The top at which a tie is level. */
const level = (tie: Tie) => tie.other.top + tie.otherOffset - tie.offset;

type Wish = [top: number, weight: number];

/** Links of a chain pull hardest, so that fans bend and chains run straight. */
function pull(slot: Slot): Wish {
  let [sum, total] = [0, 0];
  for (const [side, facing] of [
    ["before", "after"],
    ["after", "before"],
  ] as const) {
    for (const tie of slot[side]) {
      const inLane = slot.height === 0 && tie.other.height === 0;
      const weight = (inLane ? 6 : 1) / (slot[side].length * tie.other[facing].length);
      sum += weight * level(tie);
      total += weight;
    }
  }
  return total ? [sum / total, total] : [slot.top, 0.001];
}

/** Puts slots as near their wishes as order and margins allow, by pooling adjacent violators. */
function settle(column: Slot[], wish: (slot: Slot) => Wish): void {
  const pools: { shift: number; weight: number; size: number }[] = [];
  let packed = 0;
  const packedTops = column.map((slot) => {
    const packedTop = packed + slot.margin;
    packed = packedTop + slot.height + slot.margin;
    const [top, weight] = wish(slot);
    const pool = { shift: top - packedTop, weight, size: 1 };
    for (let last = pools.at(-1); last && last.shift > pool.shift; last = pools.at(-1)) {
      pool.shift = (last.shift * last.weight + pool.shift * pool.weight) / (last.weight + pool.weight);
      pool.weight += last.weight;
      pool.size += last.size;
      pools.pop();
    }
    pools.push(pool);
    return packedTop;
  });
  let next = 0;
  for (const { shift, size } of pools) {
    for (const slot of column.slice(next, next + size)) slot.top = Math.round(shift) + (packedTops[next++] ?? 0);
  }
}
