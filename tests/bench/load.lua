-- 5,000 real clients on a real server with 50,000 marches, held against the project's goals.
-- Usage: ./dev bench load [SECONDS]
local cjson = require("cjson")

local SECONDS, CLIENTS, CAP = tonumber(arg[1] or "") or 30, 5000, 200
local NAIVE_BYTES_PER_SECOND = 500 / 2 -- for each army in view
local program = os.getenv("MARCHLAND") or "build/marchland"

local function output(format, ...)
  local pipe = assert(io.popen(format:format(...)))
  local text = pipe:read("*a")
  pipe:close()
  return text
end

local folder = output("mktemp -d"):match("%S+")
local game, data, key = folder .. "/game", folder .. "/data", folder .. "/login.key"

-- The server also stops by itself, in case this script does not get to stop it.
local function with_server(action)
  local serve = "echo $$; exec timeout %d %s serve %s --port 0 --data %s --token-keys %s 2>>%s/log"
  local server = assert(io.popen(serve:format(SECONDS + 600, program, game, data, key, folder)))
  local pid, line = server:read("*l"), server:read("*l")
  local url = line and line:match("^listening on (%S+)")
  local ok, result = pcall(function()
    return action(url or error("the server did not start: " .. output("cat %s/log", folder), 0))
  end)
  output("kill %s 2>&1", pid)
  server:close()
  return ok and result or error(result, 0)
end

local function bots(url, options)
  local text =
    output("%s bots %s --clients %d --key %s --json %s", program, url, CLIENTS, key, options)
  return text ~= "" and cjson.decode(text) or error("the bots failed", 0)
end

local function measure()
  output("cp -r tests/bench/load %s; od -An -N32 -tx1 /dev/urandom | tr -d ' \\n' >%s", game, key)
  output("%s map generate %s/world.tmj --size 1500 --free-gates 100", program, game)
  -- The players are created by one server and measured on the next, so that its ticks are all play.
  local crowd = with_server(function(url)
    bots(url, "--seconds 0 --warmup 1 --rate 0 --view 1x1 --panning 0")
    return cjson.decode(output([[%s eval 'ml.map.objects("spawn")[1]' --data %s]], program, data))
  end)
  local options = "--seconds %d --warmup 15 --rate 1000 --panning 0.1 --script %s/bots.lua --data %s"
    .. " --crowd 1000 --crowd-at %d,%d --crowd-cap %d --crowd-cap 5000"
  return with_server(function(url)
    return bots(url, options:format(SECONDS, game, data, crowd.x, crowd.y, CAP))
  end)
end

local ok, result = pcall(measure)
output("rm -rf %s", folder)
if not ok then error(result, 0) end

local groups, bytes, naive = {}, 0, 0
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
  groups[group.name] = group
  bytes = bytes + group.clients * group.bytes_per_second
  naive = naive + group.clients * group.marching_on_screen * NAIVE_BYTES_PER_SECOND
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

local faults = 0
for _, count in pairs(result.faults) do
  faults = faults + count
end
print(("\n%-44s %9s %9s"):format("", "measured", "at most"))
for _, row in ipairs({
  { "Server CPU, all threads (cores)", result.server.cores, 0.8 },
  { "  of which the gateway", result.server.gateway_cores },
  { "Tick, p99 (ms)", result.server.tick_p99_ms, 50 },
  { "Command to observer, p99 (ms)", result.observer_ms.p99 or math.huge, 300 },
  { "Command to result, p99 (ms)", result.result_ms.p99 or math.huge },
  {
    "Crowded viewer, capped at 200 (KB/s)",
    groups["crowd, cap " .. CAP].bytes_per_second / 1000,
    1.5,
  },
  { "Crowded viewer, uncapped (KB/s)", groups["crowd, cap 5000"].bytes_per_second / 1000, 4 },
  { "Bytes, against 500 B an army every 2 s (%)", 100 * bytes / naive, 4 },
  { "Objects that no rule calls for", result.faults.uncalled_for, 0 },
  { "Faults of any kind", faults, 0 },
  { "Memory (MB)", result.server.memory_bytes / 1e6, 1000 },
}) do
  local name, value, goal = unpack(row)
  print(
    ("%-44s %9.4g %9s%s"):format(name, value, goal or "", goal and value > goal and "  over" or "")
  )
end
