// Tables, and the controls that narrow and page a list. The query in the address is their only state.

import { h } from "../core/dom.js";
import { empty, given } from "./blocks.js";
import { icon } from "./icons.js";

export const PAGE_SIZE = 30;
const TYPING_MS = 200;
const cursorBefore = new Map();
let typing;

/** Each column has a `title`, a `cell(row)` and maybe a `kind`: "number", or "wide" to leave it out on a phone. */
export function table(rows, keyOf, columns) {
  const head = columns.map(({ title, kind }) => h("th", { scope: "col", class: kind }, title));
  const line = (row) =>
    h(
      "tr",
      { key: keyOf(row) },
      columns.map(({ cell, kind }) => h("td", { class: kind }, cell(row))),
    );
  return h(".scrolls", h("table.list", h("thead", h("tr", head)), h("tbody.holds", rows.map(line))));
}

/** The link that the whole of its row stands for. */
export const rowLink = (href, text, before) => h("a.row-link", { href }, before, given(text));

/** Links that set one name of the query beside `kept`. `choices` maps its values to their titles, with "" as the default. */
export function tabs(visit, name, choices, kept = {}) {
  const current = visit.query.search ? null : (visit.query[name] ?? "");
  const tab = ([value, title]) =>
    h("a", { href: visit.with({ ...kept, [name]: value }), "aria-current": value === current }, title);
  return h(".tabs", Object.entries(choices).map(tab));
}

export function searchBox(visit, prompt) {
  const box = document.querySelector("[type=search]");
  if (box && box !== document.activeElement) box.value = visit.query.search ?? "";
  const oninput = ({ target }) => {
    clearTimeout(typing);
    const search = target.value;
    typing = setTimeout(() => target.isConnected && visit.replaceQuery({ search }), TYPING_MS);
  };
  const input = h("input", {
    type: "search",
    value: visit.query.search,
    placeholder: prompt,
    "aria-label": prompt,
    maxlength: 1024,
    oninput,
  });
  return h(".search", icon("search"), input, h("kbd", "/"));
}

export const toolbar = (...controls) => h(".toolbar", controls);

export const nothingFound = (visit, what) =>
  empty(
    "search",
    [`No ${what} begins with “`, given(visit.query.search), "”"],
    "The search goes by how it begins. Try fewer letters.",
  );

export function pager(visit, next) {
  const { after } = visit.query;
  if (!after && !next) return null;
  cursorBefore.set(next, after);
  const step = (possible, cursor, ...content) =>
    h(
      "a.button",
      { href: possible ? visit.with({ ...visit.query, after: cursor }) : null, "aria-disabled": !possible },
      content,
    );
  const back = !after || cursorBefore.has(after) ? "Previous" : "First";
  return h(
    ".pager",
    step(after, cursorBefore.get(after), icon("back"), back),
    step(next, next, "Next", icon("forward")),
  );
}

export function exportButton(visit, file, query) {
  return h("button", { onclick: () => visit.act(() => visit.api.download(file, query)) }, icon("download"), "Export CSV");
}
