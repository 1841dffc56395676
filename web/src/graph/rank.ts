import type { Card, Link } from "./scene";

interface Vertex {
  card: Card;
  index: number;
  next: Vertex[];
  before: Vertex[];
  /** Its strongly connected component. */
  component?: Vertex;
  rank: number;
}

/**
 * Gives each card a column, so that links point right. Only a link that closes
 * a cycle points left: the one that leads back to an earlier layer.
 */
export function rankCards(cards: Card[], links: Link[]): Map<string, number> {
  const all = cards.map((card, index): Vertex => ({ card, index, next: [], before: [], rank: 0 }));
  const byId = new Map(all.map((vertex) => [vertex.card.id, vertex]));
  const pairs = links.flatMap(({ from, to }) => {
    const [a, b] = [byId.get(from), byId.get(to)];
    return a && b ? [[a, b] as const] : [];
  });
  connect(all, pairs);
  findComponents(all);
  const closesCycle = (a: Vertex, b: Vertex) =>
    a.component === b.component && (a.card.layer - b.card.layer || a.index - b.index) > 0;
  connect(
    all,
    pairs.map(([a, b]) => (closesCycle(a, b) ? [b, a] : [a, b])),
  );

  const finished = finishOrder(all);
  for (const vertex of finished.toReversed()) {
    for (const next of vertex.next) next.rank = Math.max(next.rank, vertex.rank + 1);
  }
  // Longest paths put all sources at the far left. Move what feeds more than it reads up to its readers.
  for (const vertex of finished) {
    if (vertex.next.length > 0 && (vertex.card.layer < 0 || vertex.next.length > vertex.before.length)) {
      vertex.rank = vertex.next.reduce((least, next) => Math.min(least, next.rank), Infinity) - 1;
    }
  }
  const used = [...new Set(all.map((vertex) => vertex.rank))].sort((a, b) => a - b);
  const columns = new Map(used.map((rank, column) => [rank, column]));
  return new Map(all.map((vertex) => [vertex.card.id, columns.get(vertex.rank) ?? 0]));
}

function connect(all: Vertex[], pairs: (readonly [Vertex, Vertex])[]): void {
  for (const vertex of all) [vertex.next, vertex.before] = [[], []];
  for (const [a, b] of pairs) {
    a.next.push(b);
    b.before.push(a);
  }
}

/** Depth-first post-order, without recursion, as a chain may be longer than the stack. */
function finishOrder(all: Vertex[]): Vertex[] {
  const finished: Vertex[] = [];
  const seen = new Set<Vertex>();
  const stack = all.toReversed().map((vertex) => ({ vertex, entered: false }));
  for (let step = stack.pop(); step; step = stack.pop()) {
    const { vertex, entered } = step;
    if (entered) finished.push(vertex);
    if (seen.has(vertex)) continue;
    seen.add(vertex);
    stack.push({ vertex, entered: true });
    for (const next of vertex.next) stack.push({ vertex: next, entered: false });
  }
  return finished;
}

/** Kosaraju's algorithm. */
function findComponents(all: Vertex[]): void {
  for (const root of finishOrder(all).reverse()) {
    const stack = [root];
    for (let vertex = stack.pop(); vertex; vertex = stack.pop()) {
      if (vertex.component) continue;
      vertex.component = root;
      for (const before of vertex.before) stack.push(before);
    }
  }
}
