import { api } from "../api/client";
import type { Edge, Trace, Walk } from "../api/shapes";
import { useStatus } from "../api/status";
import { useApi } from "../api/use-api";
import { expressionOf } from "../graph/lineage-scene";
import { doubtful } from "../graph/scene";
import { Pill } from "../ui/controls";
import { List, NodeLink, Sheet, Unknowns } from "../ui/parts";
import { Answer } from "../ui/states";
import { nameOf } from "../uid";

/** Where a field comes from and where it goes, with each expression in full. */
export function FieldPath({ id, path }: { id: string; path?: Walk }) {
  const trace = useApi<Trace>(api("lineage/trace", { uid: id }), { revision: useStatus().seq });
  const layers = new Map(path?.nodes.map((node) => [node.id, node.layer]));
  const layerOf = (uid: string) => layers.get(uid) ?? 0;
  const steps = path?.edges.filter((edge) => edge.type === "DERIVED_FROM") ?? [];
  const upstream = steps
    .filter((edge) => layerOf(edge.target) < 0)
    .sort((a, b) => layerOf(b.target) - layerOf(a.target));
  const downstream = steps
    .filter((edge) => layerOf(edge.target) >= 0)
    .sort((a, b) => layerOf(a.source) - layerOf(b.source));
  return (
    <>
      <Sheet title="Origin">
        <Answer to={trace}>
          {({ origins }) => (
            <List of={origins}>
              {(origin) => (
                <div class="stack">
                  <NodeLink id={origin.id} />
                  <small>
                    {[origin.certainty === "possible" && "Possibly", origin.label, origin.owner]
                      .filter(Boolean)
                      .join(" · ")}
                  </small>
                </div>
              )}
            </List>
          )}
        </Answer>
      </Sheet>
      {trace.data?.unknowns.length ? (
        <Sheet title="Where knowledge ends">
          <Unknowns of={trace.data.unknowns} />
        </Sheet>
      ) : null}
      <Steps title="Comes from" steps={upstream} end="target" />
      <Steps title="Flows into" steps={downstream} end="source" />
    </>
  );
}

function Steps({ title, steps, end }: { title: string; steps: Edge[]; end: "source" | "target" }) {
  if (steps.length === 0) return null;
  return (
    <Sheet title={title} aside={<small>{steps.length}</small>}>
      <List of={steps} first={20}>
        {(step) => (
          <div class="stack">
            <div class="line">
              <NodeLink id={step[end]} />
              {doubtful(step.confidence) && <Pill tone="muted">{step.confidence}</Pill>}
            </div>
            <small>
              <code>{expressionOf(step)}</code>
              {step.job && ` in ${nameOf(step.job)}`}
            </small>
          </div>
        )}
      </List>
    </Sheet>
  );
}
