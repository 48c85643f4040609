-- The load benchmark's world, server and clients, in a folder that lasts for one run.
local cjson = require("cjson")

local rig = { CLIENTS = 5000, CAP = 200, WARMUP_SECONDS = 15 }

local SPARE_SECONDS = 900
local program = os.getenv("MARCHLAND") or "build/marchland"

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
  local options = "--seconds %d --warmup %d --rate 1000 --panning 0.1 --data %s"
    .. " --script tests/bench/load/bots.lua"
    .. " --crowd 1000 --crowd-at %d,%d --crowd-cap %d --crowd-cap 5000 %s"
  local x, y = self.crowd.x, self.crowd.y
  return self:start_bots(
    options:format(self.seconds, rig.WARMUP_SECONDS, self.data, x, y, rig.CAP, more or "")
  )
end

---The server also stops by itself, in case this script does not get to stop it.
---@param action fun(self: marchland.Rig): any
---@return any
function Rig:with_server(action)
  local serve = "echo $$; exec timeout %d %s serve %s --port 0 --data %s"
    .. " --token-keys %s/login.key 2>>%s/log"
  local limit, folder = self.seconds + SPARE_SECONDS, self.folder
  local server =
    assert(io.popen(serve:format(limit, program, self.game, self.data, folder, folder)))
  local pid, line = server:read("*l"), server:read("*l")
  local ok, result = pcall(function()
    self.url = line and line:match("^listening on (%S+)")
      or error("the server did not start: " .. rig.output("cat %s/log", folder), 0)
    return action(self)
  end)
  rig.output("kill %s 2>&1", pid)
  server:close()
  return ok and result or error(result, 0)
end

---One server creates the players, and `action` gets the next, so that its ticks are all play.
---@param seconds number Of load.
---@param action fun(self: marchland.Rig): table
---@return table
function rig.run(seconds, action)
  local folder = rig.output("mktemp -d"):match("%S+")
  local self = { folder = folder, game = folder .. "/game", data = folder .. "/data" }
  setmetatable(self, Rig).seconds = seconds
  local ok, result = pcall(function()
    rig.output("cp -r tests/bench/load/game %s", self.game)
    rig.output("od -An -N32 -tx1 /dev/urandom | tr -d ' \\n' >%s/login.key", folder)
    rig.output("%s map generate %s/world.tmj --size 1500 --free-gates 100", program, self.game)
    self.crowd = self:with_server(function()
      self:start_bots("--seconds 0 --warmup 1 --rate 0 --view 1x1 --panning 0")()
      return self:ask([[eval 'ml.map.objects("spawn")[1]']])
    end)
    return self:with_server(action)
  end)
  rig.output("rm -rf %s", folder)
  return ok and result or error(result, 0)
end

return rig
