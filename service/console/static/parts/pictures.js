// Users' images. An address is only ever loaded as an image, and never becomes a link.

import { h } from "../core/dom.js";
import { given } from "./blocks.js";
import { icon } from "./icons.js";

/** The address if it is an image's data or on the web, else null. An annotation's `image` may be a mere id. */
export function imageAddress(text) {
  if (/^data:image\//i.test(text)) return text;
  if (!/^(https?:\/)?\//i.test(text) || !URL.canParse(text, location.href)) return null;
  const { href, origin, pathname } = new URL(text, location.href);
  return origin === location.origin && pathname.includes("/v1/projects") ? null : href;
}

export function picture(text, description, size = "") {
  const src = imageAddress(text ?? "");
  const onerror = (event) => event.target.parentElement?.setAttribute("data-broken", "");
  const absence = src ? "The image did not load" : "No image";
  return h(
    "span.picture",
    { key: src ?? "none", class: size, "data-absent": !src },
    src && h("img", { src, alt: description, onerror }),
    h("span.absence", icon("items"), size !== "small" && absence),
  );
}

export function preload(text) {
  const src = imageAddress(text ?? "");
  return src && Object.assign(new Image(), { src });
}

/** Each entry has an `id`, an `image`, and maybe an `href`, a `title` and a `note`. */
export function gallery(entries, shape = "") {
  const entry = ({ id, image, href, title, note }) =>
    h(
      "li",
      { key: id },
      h(href ? "a" : "div", { href }, picture(image, ""), h("strong", given(title ?? id)), h("span.muted", note)),
    );
  return h("ul.gallery.holds", { class: shape }, entries.map(entry));
}
