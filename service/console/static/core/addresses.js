// The console's own addresses: #/PROJECT/SECTION/ID?QUERY.

export function queryText(query = {}) {
  const given = Object.entries(query)
    .flatMap(([name, value]) => [value].flat().map((each) => [name, each]))
    .filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export function address({ project, section, id, query }) {
  const parts = [project, section, id].filter((part) => part != null && part !== "");
  return `#/${parts.map(encodeURIComponent).join("/")}${queryText(query)}`;
}

function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

export function readAddress(hash) {
  const [path, ...query] = hash.replace(/^#\/?/, "").split("?");
  const [project, section = "", ...id] = path.split("/").map(decoded);
  return {
    path,
    project: project || null,
    section,
    id: id.join("/") || null,
    query: Object.fromEntries(new URLSearchParams(query.join("?"))),
  };
}
