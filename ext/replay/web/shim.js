// This runs before the scripts of an archived page. It sends the URLs that they make into the archive, and tells the
// banner where the reader is. It is there to make pages work: a page that gets round it meets the policies of
// policy.go. The addresses follow the rules of space.go.
(() => {
  "use strict";
  const shim = document.currentScript;
  shim.remove();

  // Addresses

  const byPath = /^(\/frame\/\w+\/\d+\/)/.exec(location.pathname);
  const isByHost = new URL(shim.src).pathname === "/.warc/shim.js";
  const prefix = isByHost ? "" : `${location.protocol}//${location.host}${byPath[1]}`;
  const moment = location.hostname.split(".")[0];
  const suffix = ".localhost" + (location.port && ":" + location.port);
  const isHTTP = (url) => url.protocol === "http:" || url.protocol === "https:";
  const afterOrigin = (url) => url.href.slice(url.href.indexOf("/", url.protocol.length + 2));
  const isSite = (url) => isByHost && url.host.startsWith(moment + ".") && url.host.endsWith(suffix);

  // addressOf returns where a URL of the web is served.
  function addressOf(url) {
    if (!isByHost) return prefix + url.origin + afterOrigin(url);
    const escape = (c) => (c === "." ? "-" : "--" + c.charCodeAt(0).toString(16));
    const name = url.origin.replace("://", ".").replace(/[^a-z0-9]/g, escape);
    return `http://${moment}.${name.replace(/(?<=.)(?=(.{63})+$)/g, ".")}${suffix}${afterOrigin(url)}`;
  }

  // originalOf returns the URL of the web that an address stands for.
  function originalOf(address) {
    const url = new URL(address);
    if (!isSite(url)) return prefix && address.startsWith(prefix) ? address.slice(prefix.length) : address;
    const name = url.host.slice(moment.length, -suffix.length).replaceAll(".", "");
    const site = name.replace(/--([0-9a-f]{2})|-/g, (_, hex) => (hex ? String.fromCharCode(parseInt(hex, 16)) : "."));
    return site.replace(".", "://") + afterOrigin(url);
  }

  // archived returns what a script should use in place of a URL: often that very value.
  function archived(value) {
    try {
      const text = String(value).trim();
      const base = originalOf(document.baseURI);
      const url = new URL(text, text.startsWith("//") ? base : document.baseURI);
      if (!isHTTP(url)) return value;
      if (isSite(url)) return url.protocol === "http:" ? value : "http://" + url.host + afterOrigin(url);
      if (prefix && url.href.startsWith(prefix)) return value;
      if (prefix && url.host === location.host) return addressOf(new URL(afterOrigin(url), base));
      return addressOf(url);
    } catch {
      return value;
    }
  }

  const inSrcset = (text) => String(text).replace(/(^\s*|,\s+|(?<=\s\S+),)((?:https?:|\/)\S*[^\s,])/gi,
    (_, before, url) => before + archived(url));
  const inCSS = (text) => String(text).replace(/(?<!@namespace[^;]{0,40})(url\(\s*["']?|@import\s*["'])([^"')\s]+)/gi,
    (_, before, url) => before + archived(url));
  const inMarkup = (text) => String(text).replace(/(<[a-z][^<>]*?\s(?:src|href)\s*=\s*["']?)([^"'\s<>]+)/gi,
    (_, before, url) => before + archived(url));

  // The rewriter wraps the argument of import() in this. A relative or bare name is left to the module's own base.
  Object.defineProperty(window, "__warcModule", {
    value: (name) => (/^(https?:|\/\/)/i.test(name) || (prefix && /^\//.test(name)) ? archived(name) : name),
  });

  // Calls that take a URL

  // wrap lets change alter the arguments of a function or a constructor, if this browser has it.
  function wrap(owner, name, change) {
    if (!owner?.[name]) return;
    owner[name] = new Proxy(owner[name], {
      apply: (target, self, args) => (change(args, self), Reflect.apply(target, self, args)),
      construct: (target, args, self) => (change(args), Reflect.construct(target, args, self)),
    });
  }
  const argument = (i, change = archived) => (args) => {
    if (args[i] != null && !(args[i] instanceof Request)) args[i] = change(args[i]);
  };
  function wrapSetter(owner, name, change) {
    const property = Object.getOwnPropertyDescriptor(owner, name);
    if (!property?.set) return;
    Object.defineProperty(owner, name, { ...property, set(value) { property.set.call(this, change(value)); } });
  }

  for (const name of ["fetch", "Request", "EventSource", "Worker", "SharedWorker", "Audio"]) {
    wrap(window, name, argument(0));
  }
  wrap(XMLHttpRequest.prototype, "open", argument(1));
  wrap(Navigator.prototype, "sendBeacon", argument(0));
  wrap(window, "FontFace", argument(1, (source) => (typeof source === "string" ? inCSS(source) : source)));
  wrap(Document.prototype, "write", argument(0, inMarkup));
  wrap(Document.prototype, "writeln", argument(0, inMarkup));
  wrap(Range.prototype, "createContextualFragment", argument(0, inMarkup));
  for (const name of ["insertRule", "replace", "replaceSync"]) wrap(CSSStyleSheet.prototype, name, argument(0, inCSS));
  for (const name of ["pushState", "replaceState"]) {
    wrap(History.prototype, name, (args) => (argument(2)(args), queueMicrotask(() => announce("moved"))));
  }

  // Elements

  const attributes = new Map(Object.entries({
    src: archived, href: archived, "xlink:href": archived, poster: archived, background: archived, data: archived,
    action: archived, formaction: archived, srcset: inSrcset, imagesrcset: inSrcset, style: inCSS, srcdoc: inMarkup,
    integrity: () => "", // It would not match a rewritten file.
  }));
  function attributeValue(element, name, value) {
    const change = attributes.get(String(name).toLowerCase());
    const isURL = name !== "data" || element.localName === "object";
    return change && isURL ? change(value) : value;
  }

  // Scripts use a detached link to take a URL apart, so links are left to the observer below.
  const isLink = (element) => element instanceof HTMLAnchorElement;
  wrap(Element.prototype, "setAttribute", (args, element) => {
    if (args.length > 1 && !isLink(element)) args[1] = attributeValue(element, args[0], args[1]);
  });
  for (const type of [HTMLImageElement, HTMLScriptElement, HTMLLinkElement, HTMLIFrameElement, HTMLFrameElement,
    HTMLMediaElement, HTMLVideoElement, HTMLSourceElement, HTMLTrackElement, HTMLEmbedElement, HTMLObjectElement,
    HTMLInputElement, HTMLFormElement, HTMLBaseElement]) {
    for (const [name, change] of attributes) wrapSetter(type.prototype, name, change);
  }

  // What arrives by innerHTML and the like is mended once it is in the document.
  function mend(element) {
    for (const attribute of element.attributes) {
      const value = attributeValue(element, attribute.name, attribute.value);
      if (value !== attribute.value) attribute.value = value;
    }
    if (element.localName !== "style") return;
    const sheet = inCSS(element.textContent);
    if (sheet !== element.textContent) element.textContent = sheet;
  }
  const observer = new MutationObserver((changes) => {
    for (const { target, type, addedNodes } of changes) {
      if (type === "attributes" || target.localName === "style") mend(target);
      for (const node of addedNodes) {
        if (node instanceof Element) [node, ...node.querySelectorAll("*")].forEach(mend);
      }
    }
  });
  const watch = (root) => {
    observer.observe(root, { subtree: true, childList: true, attributeFilter: [...attributes.keys()] });
    return root;
  };
  watch(document);
  const attachShadow = Element.prototype.attachShadow;
  Element.prototype.attachShadow = function (options) { return watch(attachShadow.call(this, options)); };

  // Storage

  if (isByHost) {
    // In a frame of another site, only such cookies are kept.
    wrapSetter(Document.prototype, "cookie", (cookie) =>
      String(cookie).replace(/;\s*(domain|samesite)\s*=[^;]*/gi, "") + "; SameSite=None; Secure; Partitioned");
  } else {
    // A sandboxed page has no storage, and would stop at the first attempt. These last as long as the page.
    const storage = (items = new Map()) => ({
      get length() { return items.size; },
      key: (i) => [...items.keys()][i] ?? null,
      getItem: (key) => items.get(String(key)) ?? null,
      setItem: (key, value) => void items.set(String(key), String(value)),
      removeItem: (key) => void items.delete(String(key)),
      clear: () => items.clear(),
    });
    Object.defineProperties(window, { localStorage: { value: storage() }, sessionStorage: { value: storage() } });
    const cookies = new Map();
    Object.defineProperty(document, "cookie", {
      get: () => [...cookies.values()].join("; "),
      set: (cookie) => cookies.set(String(cookie).split("=")[0].trim(), String(cookie).split(";")[0].trim()),
    });
  }

  // Browsers without Connection-Allowlist have no policy against this.
  delete window.RTCPeerConnection;
  delete window.webkitRTCPeerConnection;

  // Navigation

  const tell = (message) => top.postMessage(message, "*");
  const isPage = parent === top;
  const announce = (event) => isPage && tell({ address: location.href, event, title: document.title });

  // Outside the frame, nothing would hold the page in. The server sees to that, unless the browser tells it too little.
  if (window === top && prefix) {
    window.stop();
    location.replace(location.href.replace(/\/frame\/\w+\//, "/web/"));
    return;
  }

  let destination;
  window.navigation?.addEventListener("navigate", (event) => {
    const address = archived(event.destination.url);
    if (address === event.destination.url || !event.cancelable) {
      destination = event.destination.sameDocument ? undefined : address;
      return;
    }
    event.preventDefault();
    location[event.navigationType === "replace" ? "replace" : "assign"](address);
  });

  // A frame may not open a window or replace the top, so the banner goes there on its behalf.
  const leave = (address) => tell({ open: originalOf(new URL(archived(address), document.baseURI).href) });
  const leavesFrame = (target) => /^_(blank|new|top)$/i.test(target) || (isPage && /^_parent$/i.test(target));
  const targetOf = (element) => element.getAttribute("target") ?? document.querySelector("base[target]")?.target;
  window.open = (url) => (url && leave(url), null);
  addEventListener("click", (event) => {
    const link = event.composedPath().find((node) => isLink(node) || node instanceof HTMLAreaElement);
    if (!link?.href || event.defaultPrevented) return;
    const isInPage = link.href.split("#")[0] === location.href.split("#")[0];
    if (prefix && !isInPage && link.href.startsWith(prefix)) destination = link.href; // A sandbox has no navigate event.
    if (!leavesFrame(targetOf(link))) return;
    event.preventDefault();
    if (isPage) location.assign(archived(link.href));
    else leave(link.href);
  });
  addEventListener("submit", ({ target: form }) => leavesFrame(targetOf(form)) && form.setAttribute("target", "_self"), true);

  // The banner

  announce("loaded");
  for (const name of ["DOMContentLoaded", "pageshow"]) addEventListener(name, () => announce("loaded"));
  for (const name of ["hashchange", "popstate"]) addEventListener(name, () => announce("moved"));
  addEventListener("pagehide", () => {
    if (destination && isPage) tell({ address: destination, event: "left", from: location.href.split("#")[0] });
  });

  new PerformanceObserver((list) => {
    for (const entry of list.getEntries()) {
      const timings = entry.serverTiming ?? [];
      if (timings.some(({ name }) => name === "missing") || (!isSecureContext && entry.responseStatus === 404)) {
        tell({ missing: originalOf(entry.name) });
      }
    }
  }).observe({ type: "resource", buffered: true });
  if (!isSecureContext) {
    addEventListener("error", ({ target }) => {
      const address = target.currentSrc || target.src || target.href;
      if (typeof address === "string" && address.startsWith(prefix)) tell({ missing: originalOf(address) });
    }, true);
  }
})();
