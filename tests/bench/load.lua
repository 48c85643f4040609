-- 5,000 real clients on a real server with 50,000 marches, held against the project's goals.
-- Usage: ./dev bench load [--double] [SECONDS | --soak MINUTES]
local report = require("marchland.cli.load.report")
local rig = dofile("tests/bench/load/rig.lua")

local NAIVE_BYTES_PER_SECOND = 500 / 2 -- for each army in view
local SECONDS = os.getenv("BENCH_BRIEF") and 4 or 30 -- a view's check takes 2.5

local doubled = arg[1] == "--double"
if doubled then
  table.remove(arg, 1)
  rig.CLIENTS = 2 * rig.CLIENTS
end
local soaking = arg[1] == "--soak"
local length = tonumber(soaking and (arg[2] or "") or arg[1] or SECONDS)
if not length or length < 1 or length % 1 ~= 0 then
  error("usage: ./dev bench load [--double] [SECONDS | --soak MINUTES]", 0)
end
local result = soaking and dofile("tests/bench/load/soak.lua")(rig, length)
  or rig.run(length, function(server)
    local run = server:start_load()()
    run.floor_cores = server:measure_floor(run)
    return run
  end)

local groups, bytes, in_view, marching = {}, 0, 0, 0
for _, group in ipairs(result.groups) do
  groups[group.name] = group
end
local capped, uncapped = groups["crowd, cap " .. rig.CAP], groups["crowd, cap 5000"]
print(
  ("%d clients, %d marches, %.0f commands a second, %.0f s; %d objects checked in %d views\n"):format(
    result.clients,
    result.server.marches,
    result.commands_per_second,
    result.seconds,
    result.objects_checked,
    result.views_checked
  )
)
for _, group in ipairs(result.groups) do
  local seen = (group == capped and uncapped or group).on_screen -- the cap hides some of its view
  bytes = bytes + group.clients * group.bytes_per_second
  in_view = in_view + group.clients * ((seen.army or 0) + (seen.raider or 0))
  marching = marching + group.clients * group.marching_on_screen
  print(
    ("%-16s %5d clients %6d B/s %5d objects %4d marching on screen"):format(
      group.name,
      group.clients,
      group.bytes_per_second,
      group.objects_held,
      group.marching_on_screen
    )
  )
end

print("\nResults: " .. report.list(result.results) .. "; faults: " .. report.list(result.faults))

local function percent_of_naive(armies)
  return 100 * bytes / (armies * NAIVE_BYTES_PER_SECOND)
end

local faults, checked = 0, result.objects_checked > 0
for _, count in pairs(result.faults) do
  faults = faults + count
end
print(("\n%-44s %9s %9s"):format("", "measured", "at most"))
for _, row in ipairs({
  { "Server CPU, all threads (cores)", result.server.cores, 0.8 },
  { "  of which the gateway", result.server.gateway_cores },
  { "  the floor: as many bare sends", result.floor_cores },
  { "Sends a second, in thousands", result.server.writes_per_second / 1000 },
  { "Tick, p99 (ms)", result.server.tick_p99_ms, 50 },
  { "Command to observer, p99 (ms)", result.observer_ms.p99 or math.huge, 300 },
  { "Command to result, p99 (ms)", result.result_ms.p99 or math.huge },
  { "Command to result, p50 (ms)", result.result_ms.p50 or math.huge },
  { "Crowded viewer, capped at 200 (KB/s)", capped.bytes_per_second / 1000, 1.5 },
  { "Crowded viewer, uncapped (KB/s)", uncapped.bytes_per_second / 1000, 4 },
  { "Bytes, against 500 B an army every 2 s (%)", percent_of_naive(in_view), 4 },
  { "  counting only held armies on the march", percent_of_naive(marching) },
  { "Objects that no rule calls for", checked and result.faults.uncalled_for or math.huge, 0 },
  { "Faults of any kind", faults, 0 },
  { "Memory (MB)", result.server.memory_bytes / 1e6, 1000 },
}) do
  local name, value, goal = unpack(row, 1, 3)
  if doubled and goal ~= 0 then goal = nil end -- the other goals are for the usual load
  local over = goal and value > goal and "  over" or ""
  if value then print(("%-44s %9.4g %9s%s"):format(name, value, goal or "", over)) end
end
return faults == 0 and 0 or 1
