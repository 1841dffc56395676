import { Search as SearchIcon } from "lucide";
import { useEffect, useId, useRef, useState } from "preact/hooks";
import { api } from "../api/client";
import type { Node } from "../api/shapes";
import { useApi } from "../api/use-api";
import { kindName, sentence } from "../format";
import { useRoute } from "../route";
import { Icon } from "./icon";
import { Name } from "./parts";

const pauseMs = 80;
const maxHits = 12;

interface Props {
  label: string;
  large?: boolean;
  type?: Node["type"];
  onPick(id: string): void;
}

export function Search({ label, large, type, onPick }: Props) {
  const env = useRoute().get("env");
  const id = useId();
  const input = useRef<HTMLInputElement>(null);
  const [text, setText] = useState("");
  const [asked, setAsked] = useState("");
  const [active, setActive] = useState(0);
  const [focused, setFocused] = useState(false);
  // Enter may come before the answer does, and must not pick from the answer before.
  const [entered, setEntered] = useState(false);
  const wanted = text.trim();
  const query = useApi<Node[]>(asked ? api("search", { q: asked, type, env, limit: maxHits }) : undefined);
  const hits = query.data ?? query.previous;
  const open = focused && wanted !== "" && (hits !== undefined || query.error !== undefined);

  useEffect(() => {
    const timer = setTimeout(() => setAsked(wanted), pauseMs);
    return () => clearTimeout(timer);
  }, [wanted]);
  useEffect(() => {
    if (large) input.current?.focus();
  }, [large]);
  useEffect(() => document.getElementById(`${id}-${active}`)?.scrollIntoView({ block: "nearest" }), [id, active]);
  useEffect(() => {
    if (!entered || asked !== wanted || !query.data) return;
    setEntered(false);
    pick(query.data[active]);
  });

  function pick(hit?: Node) {
    if (!hit) return;
    setText("");
    input.current?.blur();
    onPick(hit.id);
  }
  function onKeyDown(event: KeyboardEvent) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing) return;
    if (step && hits?.length) {
      event.preventDefault();
      setActive((active + step + hits.length) % hits.length);
    }
    if (event.key === "Enter") setEntered(true);
    if (event.key === "Escape") text ? setText("") : input.current?.blur();
  }

  return (
    <div class={large ? "search large" : "search"}>
      <Icon of={SearchIcon} />
      <input
        ref={input}
        role="combobox"
        aria-label={label}
        aria-expanded={open}
        aria-controls={id}
        aria-autocomplete="list"
        aria-activedescendant={open && hits?.[active] ? `${id}-${active}` : undefined}
        placeholder={label}
        autocomplete="off"
        spellcheck={false}
        value={text}
        onInput={(event) => {
          setText(event.currentTarget.value);
          setActive(0);
          setEntered(false);
        }}
        onFocus={() => setFocused(true)}
        onBlur={() => setFocused(false)}
        onKeyDown={onKeyDown}
      />
      <kbd>/</kbd>
      <div class="hits" hidden={!open}>
        <div id={id} role="listbox" aria-label="Matches">
          {hits?.map((hit, i) => (
            <div
              key={hit.id}
              id={`${id}-${i}`}
              role="option"
              tabIndex={-1}
              aria-selected={i === active}
              onPointerMove={() => setActive(i)}
              onMouseDown={(event) => {
                event.preventDefault();
                pick(hit);
              }}
            >
              <Name {...hit} />
              <small class="clip">{[hit.dataType ?? kindName(hit.kind), hit.env].filter(Boolean).join(" · ")}</small>
            </div>
          ))}
        </div>
        {query.error && <p>{sentence(query.error.message)}.</p>}
        {hits?.length === 0 && <p>Nothing matches. Try a part of a name, or a topic and a field: “orders total”.</p>}
      </div>
    </div>
  );
}
