-- Disturbs a server under the full load in the same way every minute, and samples it after each.
local system = require("marchland.system")

local RECONNECTS_A_SECOND, PATIENCE_SECONDS = 10, 600
local RULES = [[
local ml = require("marchland")
ml.sync({ cap = %d })
ml.entity("tent", { colour = { "int", default = 1, see = "all" } })
ml.on("pitch", function(x, y)
  for _ = 1, 100 do
    ml.spawn("tent", { near = { x = x + math.random(60), y = y + math.random(60) }, colour = %d })
  end
end)
]]
local PITCH = "eval 'local x, y = math.random(1400), math.random(1400)"
  .. [[ for _ = 1, 30 do ml.send("pitch", x, y) end return true']]
local STRIKE = [[eval 'for _, tent in ipairs(ml.find("tent")) do tent:remove() end return true']]
local COLUMNS = {
  { "memory_mb", "Memory (MB)", "%.0f" },
  { "descriptors", "Descriptors", "%d" },
  { "tick_ms", "Mean tick (ms)", "%.2f" },
  { "tick_p99_ms", "Tick p99 (ms)", "%.1f" },
  { "cores", "CPU (cores)", "%.2f" },
  { "entities", "Entities", "%d" },
}

---@param server marchland.Rig
---@param cap integer A new one sends every client its whole view again.
---@param colour integer A new one changes only code.
local function reload(server, cap, colour)
  local file = assert(io.open(server.game .. "/rules/soak.lua", "w"))
  assert(file:write(RULES:format(cap, colour)))
  file:close()
  server:ask("reload --json")
end

---@param status table
---@return table<any, true>
local function area_ids(status)
  local ids = {}
  for _, area in ipairs(status.areas) do
    ids[area.id] = true
  end
  return ids
end

---@param server marchland.Rig
---@param minute integer
---@param wait_until fun(second: number)
---@return integer areas That the crowd of tents brought about.
local function disturb(server, minute, wait_until)
  reload(server, 500 + minute % 2, 2 * minute)
  local before, made = area_ids(server:ask("status --json")), 0
  wait_until(10)
  server:ask(PITCH)
  wait_until(20)
  for id in pairs(area_ids(server:ask("status --json"))) do
    made = made + (before[id] and 0 or 1)
  end
  wait_until(30)
  reload(server, 500 + minute % 2, 2 * minute + 1)
  wait_until(40)
  server:ask(STRIKE)
  wait_until(60)
  return made
end

local function sample(rig, before, after)
  return {
    memory_mb = after.memory_bytes / 1e6,
    descriptors = tonumber(rig.output("ls /proc/%d/fd | wc -l", after.pid)),
    tick_ms = 1000 * (after.tick_seconds - before.tick_seconds) / (after.ticks - before.ticks),
    tick_p99_ms = after.tick_p99_ms,
    cores = (after.cpu_seconds - before.cpu_seconds)
      / (after.uptime_seconds - before.uptime_seconds),
    entities = after.entities,
  }
end

---@param name string
---@param cell fun(key: string, title: string, format: string): string
local function print_row(name, cell)
  local line = ("%-14s"):format(name)
  for _, column in ipairs(COLUMNS) do
    line = line .. ("%16s"):format(cell(unpack(column)))
  end
  print(line)
  io.stdout:flush()
end

local function watch(rig, server, minutes)
  local deadline = system.now() + PATIENCE_SECONDS
  while server:ask("status --json").gateway.players < 0.99 * rig.CLIENTS do
    assert(system.now() < deadline, "the clients did not log in")
    system.sleep(1)
  end
  system.sleep(rig.WARMUP_SECONDS)
  print_row("Minute", function(_, title)
    return title
  end)
  local began, before, samples, areas = system.now(), server:ask("status --json"), {}, 0
  for minute = 1, minutes do
    areas = areas
      + disturb(server, minute, function(second)
        system.sleep(math.max(began + 60 * (minute - 1) + second - system.now(), 0))
      end)
    local after = server:ask("status --json")
    samples[minute], before = sample(rig, before, after), after
    print_row(tostring(minute), function(key, _, format)
      return format:format(samples[minute][key])
    end)
  end
  -- Receipts build up until each player has 256, which at this rate takes over 20 minutes.
  for _, minute in ipairs({ 1, minutes >= 8 and math.ceil(0.8 * minutes) or nil }) do
    print_row("Last / " .. minute, function(key)
      return ("%.2fx"):format(samples[minutes][key] / samples[minute][key])
    end)
  end
  return areas, before
end

---@param rig table
---@param minutes integer
---@return table report The bots'.
return function(rig, minutes)
  -- The load outlasts the last sample.
  return rig.run(60 * minutes + 15, function(server)
    reload(server, 500, 1)
    local finish = server:start_load("--reconnects " .. RECONNECTS_A_SECOND)
    local areas, status = watch(rig, server, minutes)
    local report = finish()
    print(
      ("\n%d reloads, %d reconnects, %d new areas, %d faults in the rules\n"):format(
        status.rules_version - 2,
        report.reconnects,
        areas,
        status.faults
      )
    )
    return report
  end)
end
