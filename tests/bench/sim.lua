-- How much faster than real time examples/kingdom runs, with bots that each act twice a minute.
-- Usage: ./dev bench sim [MINUTES [BOTS]]
local simulation = require("marchland.cli.designer.simulation")

local BRIEF = os.getenv("BENCH_BRIEF")
local minutes = tonumber(arg[1] or "") or BRIEF and 3 or 60
local bots = tonumber(arg[2] or "") or BRIEF and 100 or 1000

local function commands_in(summary)
  local sent, refused = 0, 0
  for _, handler in ipairs(summary.handlers) do
    if handler.name:find("^command ") then
      sent, refused = sent + handler.events, refused + handler.failures
    end
  end
  return sent, refused
end

print(("%d bots play examples/kingdom for %g minutes"):format(bots, minutes))
print("workers  commands  refused    events  x real time  x real time, by CPU time  state hash")
local hash
for workers = 1, 2 do
  local began = os.clock()
  local options = { bots = bots, minutes = minutes, workers = workers, samples = 1 }
  local summary = assert(simulation.run("examples/kingdom", options))
  local sent, refused = commands_in(summary)
  assert(#summary.faults == 0, "a handler failed")
  assert(summary.state_hash == (hash or summary.state_hash), "the workers disagree")
  hash = summary.state_hash
  print(
    ("%7d  %8d  %7d  %8d  %11.0f  %24.0f  %s"):format(
      workers,
      sent,
      refused,
      summary.events,
      minutes * 60 / summary.wall_seconds,
      minutes * 60 / (os.clock() - began),
      summary.state_hash
    )
  )
end
