// What this browser remembers. Where storage is blocked, it lasts until the page is left.

const unstored = new Map();

export function recall(name) {
  try {
    return sessionStorage.getItem(`crowdtally.${name}`) ?? localStorage.getItem(`crowdtally.${name}`);
  } catch {
    return unstored.get(name) ?? null;
  }
}

/** A null value forgets. Without `lasting`, it is forgotten when the tab closes. */
export function remember(name, value, { lasting = true } = {}) {
  unstored.set(name, value);
  try {
    for (const storage of [sessionStorage, localStorage]) storage.removeItem(`crowdtally.${name}`);
    if (value !== null) (lasting ? localStorage : sessionStorage).setItem(`crowdtally.${name}`, value);
  } catch {
    // `unstored` has it.
  }
}

export function applyTheme() {
  document.documentElement.dataset.theme = recall("theme") ?? "system";
}

export function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = (recall("theme") ?? system) === "dark" ? "light" : "dark";
  remember("theme", other === system ? null : other);
  applyTheme();
}
