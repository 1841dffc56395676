// Made-up graphs, as entries of a watershed.yaml.

export interface Entries {
  datasets: object[];
  jobs: object[];
}

export const manifestOf = (...parts: Entries[]): string[] =>
  (["datasets", "jobs"] as const).flatMap((key) => [
    `${key}:`,
    ...parts.flatMap((part) => part[key].map((entry) => `  - ${JSON.stringify(entry)}`)),
  ]);

export const topic = (name: string): string => `kafka://made/${name}`;

/**
 * That many nodes, all downstream of `<name>.0`. Each topic feeds three jobs. Every third job joins
 * a second topic, and the last one writes back into the first topic, which closes a cycle.
 */
export function mesh(name: string, nodes: number): Entries {
  const size = nodes / 2;
  const jobs = Array.from({ length: size }, (_, i) => {
    const parent = Math.floor(i / 3);
    const inputs = i % 3 === 2 && parent > 0 ? [parent, (i * 7919) % parent] : [parent];
    return {
      uid: `app://made/${name}-job-${i}`,
      consumes: inputs.map((n) => topic(`${name}.${n}`)),
      produces: [topic(`${name}.${(i + 1) % size}`)],
    };
  });
  return { datasets: [], jobs };
}

export function hub(readers: number): Entries {
  return {
    datasets: [],
    jobs: Array.from({ length: readers }, (_, i) => ({ uid: `app://made/reader-${i}`, consumes: [topic("hub")] })),
  };
}

export const oddNames = {
  markup: "<b>bold</b><img src=x>",
  quotes: `it's "quoted" &amp; 100%`,
  long: `start${"w".repeat(492)}end`,
  chinese: "温度传感器读数",
};

/** A chain from the topic `odd`, with those names as labels, owners and fields. */
export function oddChain(): Entries {
  const names = Object.values(oddNames);
  const fields = Object.fromEntries(names.map((name) => [`/${name.replaceAll("/", "~1")}`, "string"]));
  return {
    datasets: [{ uid: topic("odd"), label: oddNames.long, owner: oddNames.markup, fields }],
    jobs: names.map((name, i) => ({
      uid: `app://made/odd-${i}`,
      label: name,
      owner: name,
      consumes: [topic("odd")],
      produces: [`file:///odd/${i}/${name}`],
      passthrough: true,
    })),
  };
}
