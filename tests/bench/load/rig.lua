-- The load benchmark's world, server and clients, in a folder that lasts for one run.
local cjson = require("cjson")

-- A fifth of the clients watch the crowd, and each sends a command every five seconds.
local rig = { CLIENTS = 5000, MAP_SIZE = 1500, CAP = 200, WARMUP_SECONDS = 15, FLOOR_SECONDS = 2 }
if os.getenv("BENCH_BRIEF") then
  rig.CLIENTS, rig.MAP_SIZE, rig.WARMUP_SECONDS, rig.FLOOR_SECONDS = 250, 300, 1, 0.2
end

local SPARE_SECONDS = 900
local FLOOR_CONNECTIONS = 5000 -- it holds both ends of each
local program = os.getenv("MARCHLAND") or "build/marchland"
rig.program = program

---@class marchland.Rig
---@field folder string
---@field game string
---@field data string
---@field seconds number
---@field url string
---@field crowd { x: integer, y: integer }
local Rig = {}
Rig.__index = Rig

---@param format string A shell command's.
---@return string
function rig.output(format, ...)
  local pipe = assert(io.popen(format:format(...)))
  local text = pipe:read("*a")
  pipe:close()
  return text
end

---@param command string One of the program's that act on a server, and print JSON.
---@return any
function Rig:ask(command)
  local text = rig.output("%s %s --data %s", program, command, self.data)
  return text ~= "" and cjson.decode(text) or error(command .. " failed", 0)
end

---@param options string
---@return fun(): table finish Waits for the report.
function Rig:start_bots(options)
  local command = "%s bots %s --clients %d --key %s/login.key --json %s"
  local pipe =
    assert(io.popen(command:format(program, self.url, rig.CLIENTS, self.folder, options)))
  return function()
    local text = pipe:read("*a")
    pipe:close()
    return text ~= "" and cjson.decode(text) or error("the bots failed", 0)
  end
end

---@param more? string Options for the bots.
---@return fun(): table finish
function Rig:start_load(more)
  local options = "--seconds %d --warmup %d --rate %d --panning 0.1 --data %s"
    .. " --script tests/bench/load/bots.lua"
    .. " --crowd %d --crowd-at %d,%d --crowd-cap %d --crowd-cap 5000 %s"
  local x, y, fifth = self.crowd.x, self.crowd.y, rig.CLIENTS / 5
  return self:start_bots(
    options:format(
      self.seconds,
      rig.WARMUP_SECONDS,
      fifth,
      self.data,
      fifth,
      x,
      y,
      rig.CAP,
      more or ""
    )
  )
end

---The processor time of sends like those of a run, made by a program that does nothing else.
---@param run table The bots' report.
---@return number cores
function Rig:measure_floor(run)
  local bytes, sends = 0, run.server.writes_per_second
  for _, group in ipairs(run.groups) do
    bytes = bytes + group.clients * group.bytes_per_second
  end
  local floor = self.folder .. "/floor"
  rig.output("cc -O1 -D_GNU_SOURCE -pthread -o %s tests/bench/commands/floor.c -lm", floor)
  local connections = math.min(run.clients, FLOOR_CONNECTIONS)
  local text =
    rig.output("%s sends %d %d %d %g", floor, connections, bytes / sends, sends, rig.FLOOR_SECONDS)
  return text ~= "" and cjson.decode(text).send_us * sends / 1e6 or error("the floor failed", 0)
end

---Runs `action` while a program does, which also stops by itself in case this script cannot stop it.
---@param command string
---@param ready string A pattern for the line that it prints when it is ready.
---@param action fun(process: { pid: string, found: string, output: file* }): any
---@return any
function Rig:with_process(command, ready, action)
  local shell = "exec 2>>%s/log timeout %d sh -c 'echo $$; exec %s'"
  local output = assert(io.popen(shell:format(self.folder, self.seconds + SPARE_SECONDS, command)))
  local process = { pid = output:read("*l"), output = output }
  local ok, result = pcall(function()
    while not process.found do
      local line = output:read("*l")
        or error(command .. " did not start: " .. rig.output("cat %s/log", self.folder), 0)
      process.found = line:match(ready)
    end
    return action(process)
  end)
  rig.output("kill %s 2>&1", process.pid)
  output:close()
  return ok and result or error(result, 0)
end

---@param action fun(self: marchland.Rig, process: table): any
---@param flags? string
---@return any
function Rig:with_server(action, flags)
  local serve = "%s serve %s --port 0 --data %s --token-keys %s/login.key %s"
  local command = serve:format(program, self.game, self.data, self.folder, flags or "")
  return self:with_process(command, "^listening on (%S+)", function(process)
    self.url = process.found
    return action(self, process)
  end)
end

---A server creates the players and stops, so that the next one's ticks are all play.
---@param seconds number Of load.
---@param action fun(self: marchland.Rig): table
---@return table
function rig.with_world(seconds, action)
  local folder = rig.output("mktemp -d"):match("%S+")
  local self = { folder = folder, game = folder .. "/game", data = folder .. "/data" }
  setmetatable(self, Rig).seconds = seconds
  local ok, result = pcall(function()
    rig.output("cp -r tests/bench/load/game %s", self.game)
    rig.output("od -An -N32 -tx1 /dev/urandom | tr -d ' \\n' >%s/login.key", folder)
    local generate = "%s map generate %s/world.tmj --size %d --free-gates 100"
    rig.output(generate, program, self.game, rig.MAP_SIZE)
    self.crowd = self:with_server(function()
      self:start_bots("--seconds 0 --warmup 1 --rate 0 --view 1x1 --panning 0")()
      return self:ask([[eval 'ml.map.objects("spawn")[1]']])
    end)
    return action(self)
  end)
  rig.output("rm -rf %s", folder)
  return ok and result or error(result, 0)
end

---@param seconds number Of load.
---@param action fun(self: marchland.Rig): table Gets a server on that world.
---@return table
function rig.run(seconds, action)
  return rig.with_world(seconds, function(self)
    return self:with_server(action)
  end)
end

return rig
