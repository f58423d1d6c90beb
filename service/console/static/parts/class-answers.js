// What an operator can say of a class: its name, that it is another one, or that it is nothing new.

import { h } from "../core/dom.js";
import { className } from "../core/format.js";
import { needsRole } from "./blocks.js";
import { button, choiceField, field, form, inline } from "./forms.js";

/** `others` are the classes that it could merge into, the likeliest first. */
export function classAnswers(visit, { class_id, label }, others, { dismissible, afterMerge } = {}) {
  if (!visit.may("admin")) return needsRole("admin", "name, merge or dismiss a class");
  const name = ({ label }) => visit.send({ type: "name_class", class_id, label }, "The class is named.");
  const merge = async ({ into }) => {
    if (await visit.send({ type: "merge_class", class_id, into: Number(into) }, "The classes are merged."))
      afterMerge?.(into);
  };
  const dismiss = () => visit.send({ type: "dismiss_class", class_id }, "The alert is dismissed.");
  const choices = [["", "Choose a class…"], ...others.map((other) => [other.class_id, className(other)])];
  return h(
    ".answers",
    form(name, inline(field("Its name", "label", { value: label, required: true }), h("button.primary", "Name it"))),
    others.length > 0 &&
      form(merge, inline(choiceField("The same as", "into", "", choices, { required: true }), h("button", "Merge"))),
    dismissible && h(".field", h("span", "Nothing new?"), button("Dismiss", dismiss)),
  );
}

/** In an order that does not change as they grow, so that an open menu holds still. */
export function otherClasses(classes, classId, first = []) {
  const others = classes
    .filter((each) => each.class_id !== classId)
    .sort((a, b) => className(a).localeCompare(className(b)));
  return [
    ...others.filter((each) => first.includes(each.class_id)),
    ...others.filter((each) => !first.includes(each.class_id)),
  ];
}
