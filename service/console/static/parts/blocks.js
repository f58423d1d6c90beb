// The blocks that pages are laid out with.

import { h } from "../core/dom.js";
import { icon } from "./icons.js";

/** Users' text, kept from changing the direction of what is around it. */
export const given = (text) => h("bdi", String(text));

export const brand = (href) =>
  h("a.brand", { href }, h("img", { src: "console/icon.svg", alt: "" }), h("span", "crowdtally"));

/** `tone` is good, warning, bad, info or gold. */
export const badge = (text, tone) => h("span.badge", { class: tone }, text);

/** `back` is a link's address and text. */
export function heading(title, { back, badges, about, actions } = {}) {
  return h(
    "header.heading",
    back && h("a.back", { href: back[0] }, icon("back"), back[1]),
    h(".titles", h(".row", h("h1", { tabindex: -1 }, title), badges), about && h("p.muted", about)),
    actions && h(".row", actions),
  );
}

export function card(title, { about, link } = {}, ...content) {
  const top = h(
    "header",
    h("div", h("h2", title), about && h("p.muted", about)),
    link && h("a", { href: link[0] }, link[1]),
  );
  return h("section.card", top, content);
}

export function tile(name, value, note, figure) {
  return h(".tile", h("span.muted", name), h("strong", value), note && h("span.muted", note), figure);
}

/** What is missing, and what to do next. */
export function empty(iconName, title, advice, action) {
  return h(".empty", icon(iconName), h("strong", title), advice && h("p.muted", advice), action);
}

/** Pairs of a name and a value. Those that are false are left out. */
export function facts(...pairs) {
  return h(
    "dl.facts",
    pairs.filter(Boolean).map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );
}

export const needsRole = (role, deed) => h("p.muted", `To ${deed}, sign in with a token that has the role ${role}.`);
