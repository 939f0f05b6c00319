// A link and a code to send to friends.

import { button, h } from "./dom.js";
import { toast } from "./notices.js";

/** @param {string} address @param {string} code */
export function shareLink(address, code) {
  const url = new URL(address, location.href).href;
  const box = h("input", {
    readonly: true,
    value: url,
    "aria-label": "Invite link",
    onclick: (event) => event.target.select(),
  });
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(url);
      toast("The link is copied.");
    } catch {
      toast("This browser would not copy it. Select the link, and copy it yourself.");
    }
  };
  return h(
    "div",
    { class: "invitation" },
    h("p", {}, "Send friends this link, or the code ", h("b", { class: "code" }, code)),
    h("div", { class: "inline" }, box, button("Copy link", copy, { class: "button primary" })),
  );
}
