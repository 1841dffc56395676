import type { Change } from "./api/shapes";

export interface Difference {
  name: string;
  before?: string;
  after?: string;
}

/** These name the node or edge, or change with everything else. */
const unlisted = new Set(["id", "source", "target", "type", "layer", "createdAt", "updatedAt", "attributes"]);

function flatten(state: object | null | undefined): Map<string, string> {
  const { attributes = {} } = (state ?? {}) as { attributes?: object };
  const entries = [
    ...Object.entries(state ?? {}).filter(([name]) => !unlisted.has(name)),
    ...Object.entries(attributes),
  ];
  return new Map(entries.map(([name, value]) => [name, [value ?? []].flat().join(", ")]));
}

/** What a change altered. A removal carries the last state, and has no after. */
export function differences({ op, node, edge, before }: Change): Difference[] {
  const state = node ?? edge;
  const [was, is] = op === "removed" ? [flatten(before ?? state), flatten(null)] : [flatten(before), flatten(state)];
  return [...new Set([...was.keys(), ...is.keys()])]
    .map((name) => ({ name, before: was.get(name) || undefined, after: is.get(name) || undefined }))
    .filter(({ before, after }) => before !== after);
}
