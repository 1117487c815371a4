fetch("http://LIVE/worker").catch(() => {}).then(() => self.postMessage?.("done"));
