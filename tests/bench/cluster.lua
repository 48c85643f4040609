-- The load benchmark's world and clients: on one server, then on an edge of a cluster with a standby,
-- then with more viewers on a second edge, and last while the primary is killed.
-- Usage: ./dev bench cluster [SECONDS]
local cjson = require("cjson")
local lfs = require("lfs")
local report = require("marchland.cli.load.report")
local rig = dofile("tests/bench/load/rig.lua")
local system = require("marchland.system")

local VIEWERS, SPARE_SECONDS, PATIENCE_SECONDS = rig.CLIENTS / 2, 4, 600
local SECONDS, TAKEOVER_SECONDS = 30, 30
if os.getenv("BENCH_BRIEF") then
  SECONDS, SPARE_SECONDS, TAKEOVER_SECONDS = 1, 1, 8
end
local CLUSTER_THREADS = { "publisher", "lease", "snapshots", "remote-work", "nats" }
local seconds = tonumber(arg[1] or SECONDS)
if not seconds or seconds < 1 or seconds % 1 ~= 0 then
  error("usage: ./dev bench cluster [SECONDS]", 0)
end

local function read_line(path)
  local file = io.open(path)
  local line = file and file:read("*l")
  if file then file:close() end
  return line or ""
end

---Processor seconds, by the name of the thread and under "all".
local function cpu_of(pid)
  local used = { all = 0 }
  for task in lfs.dir(("/proc/%s/task"):format(pid)) do
    local folder = ("/proc/%s/task/%s/"):format(pid, task)
    local name = read_line(folder .. "comm"):gsub("^ml%-", ""):gsub("%-%d+$", "")
    local spent = (tonumber(read_line(folder .. "schedstat"):match("%d+")) or 0) / 1e9
    used[name], used.all = (used[name] or 0) + spent, used.all + spent
  end
  return used
end

local function clients_of(status)
  local count = status.gateway.connections
  for _, node in ipairs(status.cluster and status.cluster.nodes or {}) do
    count = count + node.connections
  end
  return count
end

local function await_clients(world, count)
  local deadline = system.now() + PATIENCE_SECONDS
  while clients_of(world:ask("status --json")) ~= count do
    if system.now() > deadline then error("the clients did not connect", 0) end
    system.sleep(0.5)
  end
end

---Rates a second: of each process's threads in cores, and of the primary's counts.
local function watch(world, processes)
  local function sample()
    local status = world:ask("status --json")
    local counts = { events = status.events, ticks = status.sequence, work = status.tick_seconds }
    counts.bytes = status.cluster and status.cluster.published_bytes
    local taken = { counts = counts }
    for name, process in pairs(processes) do
      taken[name] = cpu_of(process.pid)
    end
    return taken, system.now()
  end
  local before, began = sample()
  system.sleep(seconds)
  local rates, ended = sample()
  for name, numbers in pairs(rates) do
    for key, number in pairs(numbers) do
      numbers[key] = (number - (before[name][key] or 0)) / (ended - began)
    end
  end
  return rates
end

local function under_load(world, processes, others)
  local finish = world:start_load()
  await_clients(world, rig.CLIENTS + others)
  system.sleep(rig.WARMUP_SECONDS + SPARE_SECONDS / 2)
  local rates = watch(world, processes)
  rates.bots = finish()
  await_clients(world, others)
  return rates
end

local function with_viewers(world, processes)
  local command = ("%s bots %s --spectate --clients %d --samples 0 --seconds 86400"):format(
    rig.program,
    processes.second.found,
    VIEWERS
  )
  return world:with_process('sh -c "echo watching; exec ' .. command .. '"', "watching", function()
    await_clients(world, VIEWERS)
    return under_load(world, processes, VIEWERS)
  end)
end

local function kill_primary(world, processes)
  await_clients(world, 0)
  local options = "--seconds %d --warmup 0 --rate %d --script tests/bench/load/bots.lua"
  local finish = world:start_bots(options:format(TAKEOVER_SECONDS, rig.CLIENTS / 5))
  await_clients(world, rig.CLIENTS)
  system.sleep(3)
  rig.output("kill -9 %s", processes.primary.pid)
  local began = system.now()
  assert(processes.standby.output:read("*l"):find("^listening on"))
  return { seconds = system.now() - began, bots = finish() }
end

---Starts each of `wanted` in turn, and runs `action` while all are up.
local function with_processes(world, processes, wanted, action)
  if #wanted == 0 then return action() end
  local name, command, ready = unpack(wanted[1])
  return world:with_process(rig.program .. " " .. command, ready, function(process)
    processes[name] = process
    return with_processes(world, processes, { unpack(wanted, 2) }, action)
  end)
end

local function in_a_cluster(world)
  local nats = "env PATH=$PATH:/usr/sbin nats-server -a 127.0.0.1 -p -1 -js -sd %s/nats 2>&1"
  return world:with_process(nats:format(world.folder), "connections on (%S+)", function(server)
    local url = "--nats nats://" .. server.found
    local door = ("%s --port 0 --spectators --token-keys %s/login.key"):format(url, world.folder)
    return world:with_server(function(_, primary)
      local processes = { nats = server, primary = primary }
      local standby = ("standby %s --data %s/standby "):format(world.game, world.folder)
      return with_processes(world, processes, {
        { "first", "edge " .. door, "^listening on (%S+)" },
        { "second", "edge " .. door, "^listening on (%S+)" },
        { "standby", standby .. door, "^standing by" },
      }, function()
        world.url = processes.first.found
        local runs = { edges = under_load(world, processes, 0) }
        runs.viewers = with_viewers(world, processes)
        runs.takeover = kill_primary(world, processes)
        return runs
      end)
    end, url)
  end)
end

local runs = rig.with_world(seconds + SPARE_SECONDS, function(world)
  rig.output("cp -r %s %s.before", world.data, world.data)
  local alone = world:with_server(function(_, primary)
    return under_load(world, { primary = primary }, 0)
  end)
  rig.output("rm -r %s && mv %s.before %s", world.data, world.data, world.data)
  local clustered = in_a_cluster(world)
  clustered.alone = alone
  return clustered
end)

local function print_row(name, form, read)
  local cells = {}
  for index, run in ipairs({ runs.alone, runs.edges, runs.viewers }) do
    local value = read(run)
    cells[index] = ("%14s"):format(value and value ~= cjson.null and form:format(value) or "")
  end
  print(("%-36s%s"):format(name, table.concat(cells)))
end

local function cores(process)
  return function(run)
    return run[process] and run[process].all
  end
end

print(("%d clients, %d marches\n"):format(rig.CLIENTS, runs.alone.bots.server.marches))
print(("%-36s%14s%14s%14s"):format("", "alone", "on an edge", "+" .. VIEWERS .. " viewers"))
print_row("Primary (cores)", "%.3f", cores("primary"))
print_row("  against alone (at most 0.5)", "%.2f", function(run)
  return run.primary.all / runs.alone.primary.all
end)
for _, thread in ipairs({ "marchland", "worker", "gateway", "store", "checkpoint", "rpc-server" }) do
  print_row("  thread " .. thread, "%.3f", function(run)
    return run.primary[thread]
  end)
end
print_row("  the cluster's other threads", "%.3f", function(run)
  local sum = 0
  for _, thread in ipairs(CLUSTER_THREADS) do
    sum = sum + (run.primary[thread] or 0)
  end
  return sum
end)
print_row("Edge with the players (cores)", "%.3f", cores("first"))
print_row("Second edge (cores)", "%.3f", cores("second"))
print_row("Standby (cores)", "%.3f", cores("standby"))
print_row("NATS (cores)", "%.3f", cores("nats"))
print_row("Commands a second", "%.0f", function(run)
  return run.bots.commands_per_second
end)
print_row("Command to result, p99 (ms)", "%d", function(run)
  return run.bots.result_ms.p99
end)
print_row("Faults", "%s", function(run)
  return report.list(run.bots.faults)
end)

local run = runs.edges
local counts, writing = run.counts, run.primary.store + run.primary.publisher
print(("\nAt %.0f events and %.1f change sets a second:"):format(counts.events, counts.ticks))
for _, cost in ipairs({
  { "A client, on its edge (us a second)", (run.first.all - run.second.all) / rig.CLIENTS * 1e6 },
  { "An event, on the primary (us)", run.primary.all / counts.events * 1e6 },
  { "  on its tick thread (us)", run.primary.marchland / counts.events * 1e6 },
  { "  in the stream (bytes)", counts.bytes / counts.events },
  { "A change set (KB)", counts.bytes / counts.ticks / 1000 },
  { "  to store and publish (us)", writing / counts.ticks * 1e6 },
  { "  to follow, on each edge (us)", run.second.all / counts.ticks * 1e6 },
  { "  to keep, on a standby (us)", run.standby.all / counts.ticks * 1e6 },
}) do
  print(("%-36s%14.0f"):format(unpack(cost)))
end
local takeover = runs.takeover
print(("\nWith the primary killed, the standby served after %.1f s."):format(takeover.seconds))
print(
  ("Results: %s; faults: %s"):format(
    report.list(takeover.bots.results),
    report.list(takeover.bots.faults)
  )
)
