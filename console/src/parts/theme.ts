import { useEffect, useState } from "preact/hooks";

const system = matchMedia("(prefers-color-scheme: dark)");
const changed = new EventTarget();
system.addEventListener("change", () => changed.dispatchEvent(new Event("change")));

const isDark = () =>
  (document.documentElement.dataset.theme ?? (system.matches ? "dark" : "light")) === "dark";

/** With null the system's holds. */
export function setTheme(theme: string | null) {
  if (theme) document.documentElement.dataset.theme = theme;
  else delete document.documentElement.dataset.theme;
  changed.dispatchEvent(new Event("change"));
}

export function useDark(): boolean {
  const [dark, setDark] = useState(isDark);
  useEffect(() => {
    const follow = () => setDark(isDark());
    changed.addEventListener("change", follow);
    return () => changed.removeEventListener("change", follow);
  }, []);
  return dark;
}
