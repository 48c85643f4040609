"""run.py KILLS ENTITIES: the long form of the crash test, and the time that recovery takes."""
import os
import sys
import time
from pathlib import Path

import harness
import ledger

BATCH, SIDE = 2000, 200 if "BENCH_BRIEF" in os.environ else 1500
CROWD = f"local LAST = {SIDE - 1}" + """
local ml = require("marchland")
ml.entity("player", { wood = "int" })
ml.entity("city", { wall = "int", name = "string" }, { blocks = true })
ml.entity("mine", { stock = { "int", see = "all" }, level = "int" })
ml.entity("army", { troops = "int", wood = "int", food = "int", morale = "number" })

local function somewhere() return { x = math.random(0, LAST), y = math.random(0, LAST) } end

-- Of each hundred: two cities, eighteen mines and eighty armies, five of them on the march.
ml.on("fill", function(count)
  for number = 1, count do
    local share = number % 100
    if share < 2 then
      ml.spawn("city", { near = somewhere(), wall = 100, name = "City " .. math.random(1e6) })
    elseif share < 20 then
      ml.spawn("mine", { near = somewhere(), stock = math.random(9000), level = math.random(6) })
    else
      local army = ml.spawn("army", { near = somewhere(), troops = math.random(1e5),
        wood = math.random(1e4), food = math.random(1e4), morale = math.random() })
      local goal = { x = math.abs(army.x - 9), y = army.y }
      if share >= 95 then pcall(army.march, army, "patrol", goal) end -- it may be a mountain
    end
  end
end)

ml.on("stir", function(first, count)
  for id = first, first + count - 1 do
    local army = ml.get(id)
    if army and army.kind == "army" then army.morale = math.random() end
  end
end)

ml.march("patrol", { speed = function() return 0.01 end })
ml.command("chop", { run = function(player) player.wood = player.wood + 1 end })
"""


def crash(case, kills):
    def progress(done):
        print(f"{done} of {kills} kills", end="\r", file=sys.stderr)
    server, commands = ledger.crash(case, kills, 1, progress if sys.stderr.isatty() else int)
    harness.output("verify", server.data)
    print(f"{kills} kills, {commands} commands, {server.status()['rules_version']} rule versions: "
          "no acknowledged command lost, none applied twice", flush=True)


def time_restart(server):
    """From the kill to the first command's result."""
    server.kill()
    began = time.monotonic()
    assert server.start().login("li").command("chop")["ok"]
    seconds, pid = time.monotonic() - began, server.process.pid
    main_thread_ns = int(Path(f"/proc/{pid}/task/{pid}/schedstat").read_text().split()[0])
    return seconds, main_thread_ns / 1e9, server.status()


def fill(server, entities):
    for _ in range(0, entities, 25 * BATCH):
        server.eval(f'for _ = 1, {min(entities, 25 * BATCH) // BATCH} do '
                    f'ml.send("fill", {BATCH}) end')
        assert server.status()["faults"] == 0, server.eval("ml.parked()[1]")
    harness.wait_for(lambda: server.status()["entities"] >= entities)


def recover(case, entities):
    game = case.game({"rules/crowd.lua": CROWD}, settings="tick_ms = 100")
    harness.output("map", "generate", game / "kingdom.tmj", "--size", SIDE)
    harness.write_files(game, {"game.lua": 'return { map = "kingdom.tmj" }'})
    never = ("--checkpoint-kb", 10**9)
    server = case.serve(game, *never)
    rows = {"an empty world": time_restart(server)}
    fill(server, entities)
    snapshot_bytes = server.status()["store"]["written_bytes"]
    server.stop()

    folding = case.serve(game, "--checkpoint-kb", 1, data=server.data)
    harness.wait_for(lambda: folding.status()["store"]["checkpoints"])
    folding.stop()
    rows["from a checkpoint"] = time_restart(server.start())

    # The worst case: the log is as large as the checkpoint, and so about to be folded.
    while server.status()["store"]["written_bytes"] < snapshot_bytes:
        server.eval(f'for first = 1, {entities}, 5000 do ml.send("stir", first, 5000) end')
    rows["and a log as large"] = time_restart(server)

    print(f"\n{'Serving again':<22}{'entities':>10}{'wall s':>8}{'CPU s':>8}{'main s':>8}{'MB':>6}")
    for name, (seconds, main_thread, status) in rows.items():
        print(f"{name:<22}{status['entities']:>10}{seconds:>8.1f}{status['cpu_seconds']:>8.1f}"
              f"{main_thread:>8.1f}{status['memory_bytes'] >> 20:>6}")


def main(kills, entities):
    for part, size in ((crash, kills), (recover, entities)):
        case = harness.TestCase()
        try:
            if size:
                part(case, size)
        finally:
            case.doCleanups()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
