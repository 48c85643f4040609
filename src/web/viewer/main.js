// Starts the viewer. docs/viewer.md describes it, and what may follow the # of its address.
import { GameMap } from "../client/index.js";
import { byId, fill } from "./ui/dom.js";
import { messageOf } from "./ui/toast.js";
import { Viewer } from "./viewer.js";

/** Reads the address, and leaves no secret in it to be copied or bookmarked. */
function takeAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  const kept = new URLSearchParams(address);
  for (const secret of ["token", "admin"]) kept.delete(secret);
  if (kept.size !== address.size) history.replaceState(null, "", `#${kept}`);
  return address;
}

try {
  const address = takeAddress();
  const viewer = new Viewer(await GameMap.load(location.href), address);
  // For a designer at the browser's console.
  Object.assign(globalThis, { viewer });
  addEventListener("hashchange", () => viewer.aim(takeAddress()));
  viewer.start();
  byId("curtain").hidden = true;
  byId("compass").hidden = false;
  viewer.account.start(address);
} catch (error) {
  fill(byId("curtain"), messageOf(error));
  console.error(error);
}
