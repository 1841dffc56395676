import type { FieldChange, Impact, Severity } from "../api/shapes";
import { plural, type Tone } from "../format";
import { href } from "../route";
import { fieldName } from "../uid";
import { Pill } from "./controls";
import { Ago, NodeLink } from "./parts";

export const severities: Record<Severity, { label: string; tone: Tone }> = {
  safe: { label: "Safe", tone: "good" },
  possible: { label: "May break", tone: "warn" },
  breaking: { label: "Breaking", tone: "bad" },
};

export function SeverityPill({ of }: { of: Severity }) {
  return <Pill tone={severities[of].tone}>{severities[of].label}</Pill>;
}

export function reach({ totals }: Impact): string {
  const counts = { job: totals.jobs, dataset: totals.datasets - totals.dashboards, dashboard: totals.dashboards };
  const parts = Object.entries(counts).flatMap(([noun, n]) => (n ? plural(n, noun) : []));
  return parts.length ? `Reaches ${new Intl.ListFormat("en-GB").format(parts)}` : "Reaches nothing";
}

export const versions = ({ previousVersion, version }: Impact): string =>
  [previousVersion, version]
    .filter(Boolean)
    .map((one) => (/^\d+$/.test(one ?? "") ? `v${one}` : one))
    .join(" → ");

export const recordHref = (record: Impact): string => href("impact", { uid: record.dataset, record: record.seq });

export function BeforeAfter({ before, after }: { before?: string; after?: string }) {
  return (
    <span class="before-after">
      {before && <del>{before}</del>}
      {before && after && " → "}
      {after && <ins>{after}</ins>}
    </span>
  );
}

const kindLabels = new Map([
  ["enum", "symbols"],
  ["key-retyped", "key retyped"],
]);

export function FieldChanges({ of }: { of: FieldChange[] }) {
  return (
    <ul class="field-changes">
      {of.map(({ kind, field, from, to, likely, detail }) => (
        <li key={kind + field} title={detail}>
          <span class="muted">
            {likely && "likely "}
            {kindLabels.get(kind) ?? kind}
          </span>{" "}
          {kind === "renamed" ? (
            <BeforeAfter before={fieldName(from ?? field)} after={to && fieldName(to)} />
          ) : (
            <>
              <code>{fieldName(field)}</code> <BeforeAfter before={from} after={to} />
            </>
          )}
        </li>
      ))}
    </ul>
  );
}

export function ImpactRecord({ of }: { of: Impact }) {
  const shown = of.changes.slice(0, 6);
  return (
    <article class="stack record">
      <div class="line">
        <NodeLink id={of.dataset} />
        <small class="clip">{versions(of)}</small>
        <SeverityPill of={of.severity} />
        <small class="end">
          <Ago at={of.at} />
        </small>
      </div>
      <FieldChanges of={shown} />
      <a href={recordHref(of)}>
        {of.changes.length > shown.length && `${plural(of.changes.length - shown.length, "more change")}. `}
        {reach(of)}
      </a>
    </article>
  );
}
