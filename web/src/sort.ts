export type SortValue = string | number;

const collator = new Intl.Collator("en", { numeric: true });
const isUnknown = (value: SortValue) => typeof value === "number" && value < 0;

/** Unknown figures come last either way, so that they never pass for the smallest. */
export function sorted<T>(rows: T[], value: (row: T) => SortValue, descending: boolean): T[] {
  return rows.toSorted((one, other) => {
    const [a, b] = [value(one), value(other)];
    const order = typeof a === "number" && typeof b === "number" ? a - b : collator.compare(`${a}`, `${b}`);
    return Number(isUnknown(a)) - Number(isUnknown(b)) || (descending ? -order : order);
  });
}
