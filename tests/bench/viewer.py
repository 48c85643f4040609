"""The viewer's script time and draw calls, in Chromium, with 50 armies in view and with 5,000.

Script time is the page thread's CPU time in JavaScript, by Chromium's own count. It includes the
messages and the panels as well as the frames."""
import os
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
import harness  # noqa: E402
from browser import Browser  # noqa: E402

FRAMES, CROWDS = 60, {50: [50], 5000: [450] * 11}
if "BENCH_BRIEF" in os.environ:
    FRAMES, CROWDS = 2, {50: [50]}
ZOOMS = {"figures": 80, "simple figures": 150, "icons": 300}
RULES = """
local ml = require("marchland")
ml.entity("army", { troops = { "int", default = 100, see = "all" } })
local function anywhere() return { x = math.random(170, 230), y = math.random(178, 216) } end
local function walk(army) army:march("walk", anywhere()) end
ml.march("walk", { speed = 1, on_arrive = walk })
ml.on("muster", function(count)
  local team = ml.spawn("team", {})
  for _ = 1, count do walk(ml.spawn("army", { at = anywhere(), team = team })) end
end)
"""
# Without a graphics card a frame takes a second to paint, and 60 frames would span a minute of
# messages. So the draw calls are counted in place of being run.
COUNT_FRAMES = """new Promise((done) => {
  let frames = 0, calls = 0;
  const pen = viewer.stage.gl;
  pen.drawArraysInstanced = () => calls++;
  const count = () => {
    if (++frames <= %d) return;
    viewer.overlays.delete(count);
    done(calls / (frames - 1));
  };
  viewer.overlays.add(count);
})"""


def script_seconds(page):
    metrics = page.call("Performance.getMetrics")["metrics"]
    return next(metric["value"] for metric in metrics if metric["name"] == "ScriptDuration")


def measure(page, zoom, armies):
    page.run(f"location.hash = 'x=200&y=200&zoom={zoom}'")
    page.run(COUNT_FRAMES % FRAMES)
    page.until(f"viewer.scene.pieces.filter((piece) => piece.pixels).length === {armies}")
    before, started = script_seconds(page), time.monotonic()
    calls = page.run(COUNT_FRAMES % FRAMES)
    rate = FRAMES / (time.monotonic() - started)
    return (script_seconds(page) - before) * 1000 / FRAMES, calls, rate


def main(folder):
    harness.write_files(folder, {"game.lua": 'return { map = "world.tmj" }',
                                 "rules/main.lua": RULES,
                                 "world.tmj": harness.open_map(400, 400)})
    server = harness.Server(folder, folder / "data", ("--dev", "--workers", "1"))
    try:
        with Browser(1280, 720) as page:
            page.open(f"{server.start().url}/#cap=5000")
            page.until("globalThis.viewer !== undefined")
            page.call("Performance.enable", timeDomain="threadTicks")
            print(f"{'armies':>6}  {'drawn as':<15}{'script ms':>10}{'draw calls':>12}{'fps':>6}")
            for armies, musters in CROWDS.items():
                for count in musters:
                    server.eval(f"ml.send('muster', {count}) and nil")
                for name, zoom in ZOOMS.items():
                    milliseconds, calls, rate = measure(page, zoom, armies)
                    print(f"{armies:>6}  {name:<15}{milliseconds:>10.2f}{calls:>12.0f}{rate:>6.0f}")
    finally:
        server.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
