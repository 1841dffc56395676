import type { IconNode } from "lucide";
import { h } from "preact";
import type { Role } from "../uid";
import { iconOf } from "./kind-icons";

export function Icon({ of }: { of: IconNode }) {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      {of.map(([tag, attributes]) => h(tag, attributes))}
    </svg>
  );
}

/** The sign of a dataset, job or field, in the colour and shape that it has in the graph. */
export function Badge({ kind, role }: { kind: string; role: Role }) {
  return (
    <span class={`badge badge-${role}`}>
      <Icon of={iconOf(kind, role)} />
    </span>
  );
}
