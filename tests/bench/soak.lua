-- The long soak of examples/kingdom. Usage: ./dev bench soak [HOURS [BOTS [SEED]]]
local soak = dofile("examples/kingdom/spec/soak.lua")

local BRIEF = os.getenv("BENCH_BRIEF")
local hours = tonumber(arg[1] or "") or BRIEF and 0.1 or 1
local bots = tonumber(arg[2] or "") or BRIEF and 30 or 1000
local hours_done = 0

local report = soak.run({
  game = "examples/kingdom",
  seed = tonumber(arg[3] or "") or 1,
  bots = bots,
  minutes = hours * 60,
  failures = 0.001,
  restart_every = 20,
  on_audit = function(world, so_far)
    if world:now() < (hours_done + 1) * 3600 then return end
    hours_done = hours_done + 1
    print(("hour %2d: the books balance after %d failures"):format(hours_done, so_far.failures))
    io.stdout:flush()
  end,
})

print(("%d bots for %g hours: %d events in %.0f s"):format(bots, hours, report.events, os.clock()))
for _, name in ipairs({ "audits", "failures", "retried", "reloads", "restarts", "armies_left" }) do
  print(("%-12s %d"):format(name, report[name]))
end
assert(report.armies_left == 0 and report.parked == 0, "an army is stuck")
