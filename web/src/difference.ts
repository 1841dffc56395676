import type { Change } from "./api/shapes";
import { fieldName, splitColumn } from "./uid";

export interface Difference {
  name: string;
  before?: string;
  after?: string;
}

/** These name the node or edge, or change with everything else. */
const unlisted = new Set(["id", "source", "target", "type", "layer", "createdAt", "updatedAt", "attributes"]);

function flatten(state: object | null | undefined): Map<string, string[]> {
  const { attributes = {} } = (state ?? {}) as { attributes?: object };
  const entries = [
    ...Object.entries(state ?? {}).filter(([name]) => !unlisted.has(name)),
    ...Object.entries(attributes),
  ];
  const write = (name: string, value: unknown) =>
    name === "fields" || name === "indirect" ? fieldName(splitColumn(`${value}`)[1] ?? `${value}`) : `${value}`;
  return new Map(entries.map(([name, value]) => [name, [value ?? []].flat().map((one) => write(name, one))]));
}

function lacking(values: string[] = [], others: string[] = []): string | undefined {
  const kept = new Set(others);
  return values.filter((value) => !kept.has(value)).join(", ") || undefined;
}

/** What a change altered; of a list, only the items that went or came. A removal carries the last state. */
export function differences({ op, node, edge, before }: Change): Difference[] {
  const state = node ?? edge;
  const [was, is] = op === "removed" ? [flatten(before ?? state), flatten(null)] : [flatten(before), flatten(state)];
  return [...new Set([...was.keys(), ...is.keys()])]
    .map((name) => ({
      name,
      before: lacking(was.get(name), is.get(name)),
      after: lacking(is.get(name), was.get(name)),
    }))
    .filter(({ before, after }) => before || after);
}
