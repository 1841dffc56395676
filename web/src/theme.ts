import { useEffect, useState } from "preact/hooks";

const storageKey = "watershed-theme";
const changed = "themechange";
const system = () => matchMedia("(prefers-color-scheme: dark)");

// A browser may forbid storage. The choice then lasts as long as the page.
function withStorage<T>(use: (storage: Storage) => T): T | undefined {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

export function restoreTheme(): void {
  document.documentElement.dataset.theme = withStorage((storage) => storage.getItem(storageKey)) ?? "";
}

function isDark(): boolean {
  const chosen = document.documentElement.dataset.theme;
  return chosen ? chosen === "dark" : system().matches;
}

/** Choosing the system's theme goes back to following the system. */
export function toggleTheme(): void {
  const dark = !isDark();
  const theme = dark === system().matches ? "" : dark ? "dark" : "light";
  document.documentElement.dataset.theme = theme;
  withStorage((storage) => storage.setItem(storageKey, theme));
  dispatchEvent(new Event(changed));
}

export function useDark(): boolean {
  const [dark, setDark] = useState(isDark);
  useEffect(() => {
    const follow = () => setDark(isDark());
    const media = system();
    media.addEventListener("change", follow);
    addEventListener(changed, follow);
    return () => {
      media.removeEventListener("change", follow);
      removeEventListener(changed, follow);
    };
  }, []);
  return dark;
}

const tinted = ["dataset", "job", "good", "warn", "bad", "muted"] as const;
const plain = ["canvas", "surface", "text", "line", "edge", "accent"] as const;

export type Palette = Record<
  (typeof plain)[number] | (typeof tinted)[number] | `${(typeof tinted)[number]}-soft`,
  string
>;

/** The style sheet's colours, for what is drawn on a canvas. */
export function readPalette(): Palette {
  const probe = document.body.appendChild(document.createElement("span"));
  const colours = [...plain, ...tinted.flatMap((name) => [name, `${name}-soft`])].map((name) => {
    probe.style.color = `var(--${name})`;
    return [name, getComputedStyle(probe).color];
  });
  probe.remove();
  return Object.fromEntries(colours);
}

export const fonts = {
  sans: 'Inter, system-ui, "Segoe UI", sans-serif',
  mono: 'ui-monospace, "SF Mono", Menlo, Consolas, "Liberation Mono", monospace',
};
