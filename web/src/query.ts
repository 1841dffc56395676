export type Params = Record<string, string | number | string[] | undefined>;

/** Leaves out what is empty. It keeps slashes and colons, so that a shared address can be read. */
export function queryOf(params: Params): string {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(params)) {
    for (const one of [value ?? []].flat()) if (one !== "") query.append(name, String(one));
  }
  const text = query.toString().replaceAll("%2F", "/").replaceAll("%3A", ":");
  return text && `?${text}`;
}
