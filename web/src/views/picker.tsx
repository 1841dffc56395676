import type { ComponentChildren } from "preact";
import { useStatus } from "../api/status";
import { go, href, type View } from "../route";
import { Name } from "../ui/parts";
import { Search } from "../ui/search";

interface Props {
  title: string;
  label: string;
  /** Where a choice leads. */
  view: View;
  children: ComponentChildren;
}

/** How a view starts when it has no subject yet. */
export function Picker({ title, label, view, children }: Props) {
  const { starts = [], datasets } = useStatus();
  return (
    <section class="picker">
      <h1>{title}</h1>
      <p>{datasets ? children : "The graph is empty. It fills as the sources in the config are polled."}</p>
      <Search large label={label} onPick={(uid) => go(href(view, { uid }))} />
      {starts.length > 0 && (
        <nav class="starts" aria-label="Places to start">
          {starts.map((uid) => (
            <a key={uid} class="button" href={href(view, { uid })}>
              <Name id={uid} />
            </a>
          ))}
        </nav>
      )}
    </section>
  );
}
