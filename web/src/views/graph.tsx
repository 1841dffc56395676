import { Minus, PanelRight, Plus, TriangleAlert, X } from "lucide";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { api, request } from "../api/client";
import type { Node, NodeDetail, Walk } from "../api/shapes";
import { useStatus } from "../api/status";
import { refreshMs, useApi } from "../api/use-api";
import { plural, sentence } from "../format";
import { Canvas, Legend } from "../graph/canvas";
import { lineageScene } from "../graph/lineage-scene";
import type { Card } from "../graph/scene";
import type { Hit } from "../graph/stage";
import { adjust, go, href, type Route } from "../route";
import { IconButton, Segments } from "../ui/controls";
import { Icon } from "../ui/icon";
import { Name, useTitle } from "../ui/parts";
import { Answer } from "../ui/states";
import { entityOf, isColumn, nameOf } from "../uid";
import { Panel } from "./panel";
import { Picker } from "./picker";

const depths = { usual: 6, most: 64 };
const limits = { usual: 300, most: 20_000 };
const directions = { upstream: "Upstream", both: "Both", downstream: "Downstream" };
/** The value of `node` when the panel is closed. */
const nothing = "none";

export function GraphView({ route }: { route: Route }) {
  const uid = route.get("uid");
  useTitle(uid && nameOf(uid), "Lineage");
  if (uid) return <Lineage asked={read(route)} />;
  return (
    <div class="page">
      <Picker title="Lineage" label="Choose a dataset, job or field" view="graph">
        See what feeds it, what reads it, and how far behind each reader is.
      </Picker>
    </div>
  );
}

function read({ get, params }: Route) {
  const node = get("node") || get("field") || get("uid");
  return {
    uid: get("uid"),
    env: get("env"),
    direction: get("direction") || "both",
    depth: Number(get("depth")) || depths.usual,
    limit: Number(get("limit")) || limits.usual,
    field: get("field"),
    open: params.getAll("open"),
    unfolded: params.getAll("unfold"),
    selected: node === nothing ? undefined : node,
  };
}

type Asked = ReturnType<typeof read>;

const unlight = (field: string) => adjust({ field: undefined, node: entityOf(field) });
const light = (field: string) => adjust({ field, node: undefined });

function Lineage({ asked }: { asked: Asked }) {
  const { uid, env, direction, depth, limit, field, open, unfolded, selected } = asked;
  const groupBy = isColumn(uid) || unfolded.includes("all") ? undefined : "layer";
  const expand = unfolded.join(",");
  const every = refreshMs * Math.ceil(limit / 1000);
  const walk = useApi<Walk>(api("lineage/graph", { uid, direction, depth, limit, env, groupBy, expand }), { every });
  const lit = useApi<Walk>(
    field ? api("lineage/graph", { uid: field, direction: "both", depth: depths.most, env }) : undefined,
    { every },
  );
  const fields = useFields(open);

  const shown = walk.data ?? walk.previous;
  const path = field ? (lit.data ?? lit.previous) : shown?.nodes[0]?.type === "Column" ? shown : undefined;
  const scene = useMemo(() => shown && lineageScene({ walk: shown, fields, path }), [shown, fields, path]);
  // The camera waits for the new answer, and does not frame the old one again.
  const subject = useRef("");
  if (walk.data) subject.current = JSON.stringify([uid, direction, depth, env]);

  const toggle = ({ id, folded, layer, open: isOpen }: Card) => {
    if (folded) adjust({ unfold: [...unfolded, String(layer)], node: nothing });
    else if (isOpen !== undefined)
      adjust({ open: open.includes(id) ? open.filter((one) => one !== id) : [...open, id], node: id });
  };
  const onPick = (hit?: Hit) => {
    if (!hit) field ? unlight(field) : adjust({ node: nothing });
    else if (hit.part === "toggle" || (hit.card.folded && !hit.byKey)) toggle(hit.card);
    else if (hit.part !== "head" && hit.part.field) light(hit.part.field);
    else adjust({ node: hit.card.id });
  };
  const onEnter = (card: Card) => (card.folded ? toggle(card) : go(href("graph", { uid: card.id })));
  const warnings = [...(shown?.warnings ?? [])];
  if (lit.error) warnings.push(lit.error.message);
  if (lit.data?.truncated) warnings.push(`the field's path has ${plural(lit.data.omitted, "more node")} than are lit`);
  if (scene?.cards.length === 1 && !shown?.truncated) warnings.push("no lineage is known in this direction");

  return (
    <div class="workspace">
      <Toolbar asked={asked} start={walk.data?.nodes[0]} />
      <Answer to={walk}>
        {(answer) => (
          <div class="split">
            {scene && (
              <Canvas
                scene={scene}
                subject={subject.current}
                selected={selected && entityOf(selected)}
                onPick={onPick}
                onEnter={onEnter}
              >
                <div class="notes">
                  {warnings.map((warning) => (
                    <p key={warning} class="float">
                      <Icon of={TriangleAlert} /> {sentence(warning)}.
                    </p>
                  ))}
                  {answer.truncated && <MoreNodes walk={answer} limit={limit} />}
                </div>
                <Legend of={["dataset", "job", "column", "dashed", "uncertain", "lag", "merged"]} />
              </Canvas>
            )}
            {selected && !selected.startsWith("layer://") && (
              <Panel
                key={selected}
                id={selected}
                isStart={selected === uid}
                path={path?.nodes[0]?.id === selected ? path : undefined}
                onField={light}
                onClose={() => adjust({ node: nothing })}
              />
            )}
          </div>
        )}
      </Answer>
    </div>
  );
}

function Toolbar({ asked: { uid, field, direction, depth, selected }, start }: { asked: Asked; start?: Node }) {
  return (
    <div class="toolbar">
      <h1>
        <Name id={start?.id ?? uid} kind={start?.kind} label={start?.label} />
      </h1>
      {field && (
        <span class="chip">
          <Name id={field} />
          <IconButton icon={X} label="Stop lighting this field" onClick={() => unlight(field)} />
        </span>
      )}
      <div class="controls end">
        <Segments
          label="Direction"
          options={directions}
          value={direction}
          onChange={(direction) => adjust({ direction })}
        />
        <fieldset class="stepper" aria-label="Depth">
          <IconButton icon={Minus} label="Less depth" onClick={() => adjust({ depth: Math.max(1, depth - 1) })} />
          <output>Depth {depth}</output>
          <IconButton
            icon={Plus}
            label="More depth"
            onClick={() => adjust({ depth: Math.min(depths.most, depth + 1) })}
          />
        </fieldset>
        <IconButton
          icon={PanelRight}
          label={selected ? "Hide the panel" : "Show the panel"}
          onClick={() => adjust({ node: selected ? nothing : undefined })}
        />
      </div>
    </div>
  );
}

/** Each click at most quadruples the graph, so that none freezes the page by surprise. */
function MoreNodes({ walk, limit }: { walk: Walk; limit: number }) {
  const next = Math.min(limits.most, 4 * limit, limit + Math.max(walk.omitted, limits.usual));
  return (
    <button
      type="button"
      class="button primary"
      disabled={limit >= limits.most}
      onClick={() => adjust({ limit: next })}
    >
      {plural(walk.omitted, "more node")}
    </button>
  );
}

/** The fields of the open datasets. One that cannot be read stays closed, and the panel tells why. */
function useFields(open: string[]): ReadonlyMap<string, Node[]> {
  const { seq } = useStatus();
  const [fields, setFields] = useState(new Map<string, Node[]>());
  const key = JSON.stringify(open);
  useEffect(() => {
    const ended = new AbortController();
    const { signal } = ended;
    const load = async (uid: string) =>
      [uid, (await request<NodeDetail>(api("lineage/node", { uid }), { signal })).fields] as const;
    Promise.allSettled(open.map(load)).then((results) => {
      const loaded = new Map(results.flatMap((one) => (one.status === "fulfilled" ? [one.value] : [])));
      if (!signal.aborted) setFields((last) => (last.size || loaded.size ? loaded : last));
    });
    return () => ended.abort();
  }, [key, seq]);
  return fields;
}
