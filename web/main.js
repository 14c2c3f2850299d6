/** Puts the page together. */
import { Client } from "./client.js";
import { find, onPress } from "./common/dom.js";
import { saveFile } from "./common/save.js";
import { stayConnected } from "./connection.js";
import { Explorer } from "./explorer/explorer.js";
import { Monitor } from "./monitor/monitor.js";
import { showLanguage } from "./workbench/language.js";
import { Residents } from "./workbench/residents.js";
import { Workbench } from "./workbench/workbench.js";

const REFRESH_MS = 3000; // for what events do not carry
const THEME_KEY = "gpuserve-theme";

const client = new Client();
const monitor = new Monitor(client);
const workbench = new Workbench(client, new Residents(client));

const explorer = new Explorer(client);

find(".skip").onclick = () => find("main").focus();

const page = document.documentElement;
page.style.colorScheme = localStorage.getItem(THEME_KEY) ?? "";
find("#theme").onclick = () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const wanted = (page.style.colorScheme || system) === "dark" ? "light" : "dark";
  page.style.colorScheme = wanted === system ? "" : wanted;
  localStorage.setItem(THEME_KEY, page.style.colorScheme);
};

// A plain link could not send the token.
onPress(find("#openapi"), find("footer .error"), async () =>
  saveFile("openapi.json", await (await client.request("openapi.json")).blob()),
);

let nextRefreshMs = 0;

async function refresh() {
  nextRefreshMs = Infinity;
  // A failure here is one of the connection, which reports it.
  await Promise.allSettled([
    client.json("devices").then((inventory) => monitor.showFaults(inventory)),
    workbench.refresh(),
    explorer.refresh(),
  ]);
  nextRefreshMs = performance.now() + REFRESH_MS;
}

stayConnected(client, {
  async load(signal) {
    const [inventory, language] = await Promise.all([
      client.json("devices", { signal }),
      client.json("functions", { signal }),
    ]);
    showLanguage(language);
    workbench.offerDevices(inventory);
    explorer.connect(inventory);
    await monitor.load(inventory, signal);
    nextRefreshMs = 0;
  },
  show(sample) {
    monitor.show(sample);
    if (performance.now() >= nextRefreshMs) refresh();
  },
});
