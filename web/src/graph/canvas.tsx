import { ImageDown, Maximize, Minus, Plus } from "lucide";
import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { kindName, plural } from "../format";
import { useDark } from "../theme";
import { IconButton } from "../ui/controls";
import { Empty } from "../ui/states";
import { type Heading, neighbour } from "./neighbour";
import type { Card, Scene } from "./scene";
import type { Hit, Stage } from "./stage";

const zoomStep = 1.3;

interface Props {
  scene: Scene;
  /** The camera is set anew when this changes. */
  subject: string;
  selected?: string;
  /** It is part of a page that scrolls, so the wheel zooms only with Ctrl. */
  embedded?: boolean;
  onPick(hit: Hit | undefined): void;
  /** A double click, or Enter. */
  onEnter(card: Card): void;
  children?: ComponentChildren;
}

/** G6 is most of the page's weight, so it is loaded apart. */
export const loadStage = () => import("./stage");

export function Canvas(props: Props) {
  const { scene, subject, selected, children } = props;
  const host = useRef<HTMLDivElement>(null);
  const overview = useRef<HTMLDivElement>(null);
  const latest = useRef(props);
  latest.current = props;
  const [stage, setStage] = useState<Stage>();
  const [failed, setFailed] = useState(false);
  const dark = useDark();

  useEffect(() => {
    let made: Stage | undefined;
    const make = ({ Stage }: Awaited<ReturnType<typeof loadStage>>) => {
      if (!host.current || !overview.current) return;
      made = new Stage(host.current, overview.current, {
        click: (hit) => latest.current.onPick(hit),
        doubleClick: ({ card, part }) => part === "head" && latest.current.onEnter(card),
      });
      setStage(made);
    };
    loadStage().then(make, () => setFailed(true));
    return () => made?.destroy();
  }, []);
  useEffect(() => stage?.show(scene, subject, selected), [stage, scene, subject, selected]);
  useEffect(() => stage?.retheme(), [stage, dark]);

  const card = scene.cards.find(({ id }) => id === selected);
  const step = (heading: Heading) => {
    const next = stage?.drawing && neighbour(stage.drawing, selected ?? "", heading);
    const found = stage?.drawing?.cards.get(next ?? "");
    if (found) props.onPick({ card: found, part: "head", byKey: true });
  };
  const keys: Record<string, () => unknown> = {
    "+": () => stage?.zoomBy(zoomStep),
    "=": () => stage?.zoomBy(zoomStep),
    "-": () => stage?.zoomBy(1 / zoomStep),
    "0": () => stage?.fit(),
    " ": () => card && props.onPick({ card, part: "toggle" }),
    Enter: () => card && props.onEnter(card),
    Escape: () => props.onPick(undefined),
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const act = event.key.startsWith("Arrow") ? () => step(event.key as Heading) : keys[event.key];
    if (!act || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    act();
  };
  const save = async () => {
    const picture = await stage?.picture();
    if (!picture) return;
    const href = URL.createObjectURL(picture);
    const download = `${scene.cards[0]?.title.slice(0, 80)}.png`;
    Object.assign(document.createElement("a"), { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };

  return (
    <div
      class="canvas"
      onWheelCapture={(event) => props.embedded && !event.ctrlKey && !event.metaKey && event.stopPropagation()}
    >
      <div
        class="stage"
        ref={host}
        role="application"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it takes the keys that its label names
        tabIndex={0}
        aria-label={`Graph of ${plural(scene.cards.length, "node")}. Arrow keys select, Space opens, Enter starts from the node.`}
        onKeyDown={onKeyDown}
      />
      <div class="float overview" ref={overview} hidden />
      {failed && (
        <Empty title="The graph could not be loaded">The server may have been upgraded. Reload the page.</Empty>
      )}
      <output class="unseen">{card && `${card.title}, ${kindName(card.kind)}`}</output>
      {children}
      <div class="float tools">
        <IconButton icon={Plus} label="Zoom in (+)" onClick={keys["+"]} />
        <IconButton icon={Minus} label="Zoom out (-)" onClick={keys["-"]} />
        <IconButton icon={Maximize} label="Fit to the window (0)" onClick={keys["0"]} />
        <IconButton icon={ImageDown} label="Export as PNG" onClick={save} />
      </div>
    </div>
  );
}

const legends = {
  dataset: "Dataset",
  job: "Job",
  direct: "Direct job",
  mismatch: "Type mismatch",
  column: "Field",
  dashed: "Inferred or opaque",
  possible: "Possible",
  uncertain: "Uncertain",
  lag: "Lag",
  merged: "Merged edges",
};

export function Legend({ of }: { of: (keyof typeof legends)[] }) {
  return (
    <ul class="float legend" aria-label="Legend">
      {of.map((key) => (
        <li key={key}>
          <i class={`key key-${key}`} />
          {legends[key]}
        </li>
      ))}
    </ul>
  );
}
