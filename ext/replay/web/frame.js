// This keeps the banner in step with the archived page in the frame below it. What that page says is not trusted:
// it is shown only as text, and an address counts only if it is the sender's own.
//
// With an address comes an event: a document has "loaded" there, or has "moved" there by script; the server has
// "failed" to give one; or the last document has "left" for it, and what comes may be an image that cannot speak.
"use strict";
const maxMissing = 500;
const missing = new Set();
const byID = (id) => document.getElementById(id);
const frame = () => byID("page");
let shown; // the address that the banner describes, without its fragment
let isLive = false; // a document is running there, whether or not a GET would find it

function listMissing() {
  const box = byID("missing");
  box.hidden = missing.size === 0;
  box.querySelector("b").textContent = missing.size;
  box.querySelector("ul").replaceChildren(...[...missing].map((url) => {
    const item = document.createElement("li");
    item.textContent = url;
    return item;
  }));
}

// describe asks the server for the banner of an address in the frame.
async function describe(address, event) {
  const response = await fetch("/banner?address=" + encodeURIComponent(address), {
    headers: { Accept: "application/xhtml+xml" },
  });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (address !== shown || !page.getElementById("banner")) return;
  history.replaceState(null, "", response.url + location.hash);
  if (event === "moved") {
    byID("url").replaceWith(page.getElementById("url")); // The capture is still the same.
    return;
  }
  for (const id of ["banner", "notice"]) byID(id).replaceWith(page.getElementById(id));
  if (isLive) byID("notice").hidden = true;
  else document.title = page.title;
  listMissing();
}

function arrive(url, event, title) {
  const [address] = url.href.split("#");
  history.replaceState(null, "", url.hash || location.pathname + location.search);
  if (title) document.title = title;
  isLive = event === "loaded" || event === "moved";
  if (isLive) byID("notice").hidden = true;
  if (address === shown && event !== "failed") return;
  shown = address;
  if (event !== "moved") missing.clear();
  listMissing();
  describe(address, event);
}

addEventListener("message", ({ data, origin, source }) => {
  if (!frame() || source && source.top !== window) return;
  if (typeof data?.missing === "string" && missing.size < maxMissing) {
    missing.add(data.missing.slice(0, 2000));
    listMissing();
  }
  if (typeof data?.open === "string" && navigator.userActivation?.isActive) {
    const url = new URL(data.open);
    if (/^https?:$/.test(url.protocol)) location.assign(frame().dataset.moment + url.href);
  }
  if (typeof data?.address !== "string") return;
  const url = new URL(data.address);
  if (data.event === "left") {
    if (data.from === shown) arrive(url, "left");
  } else if (source === frame().contentWindow && (origin === "null" || origin === url.origin)) {
    shown ??= frame().src;
    arrive(url, data.event, typeof data.title === "string" ? data.title : "");
  }
});

// load puts a new frame in the place of the first, whose loading could otherwise still win.
function load(address) {
  shown = new URL(address, location.href).href;
  frame().replaceWith(Object.assign(frame().cloneNode(), { src: shown + location.hash }));
}

addEventListener("DOMContentLoaded", () => {
  const { src, dataset } = frame() ?? {};
  if (!src) return;
  shown ??= src;
  if (location.hash) load(src);

  // Not every browser finds names under localhost.
  if (dataset.fallback) fetch(new URL("/.warc/shim.js", src), { mode: "no-cors" }).catch(() => load(dataset.fallback));
});

// A panel closes at Escape, and at a click in the frame, which shows here as a loss of focus.
const closePanel = () => document.querySelector("#banner details[open]")?.removeAttribute("open");
addEventListener("keydown", ({ key }) => key === "Escape" && closePanel());
addEventListener("blur", () => document.activeElement === frame() && closePanel());
