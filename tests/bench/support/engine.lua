-- A bare engine for benchmarks: no hidden-state watch, and no proxies.
local engine = require("marchland.engine")
local path = require("marchland.path")
local settings = require("marchland.game.settings")

local bench = {}
local World = {}
World.__index = World

local maps = {}

local function open_ground(side, shape)
  local key, rows = side .. shape, {}
  for y = 1, maps[key] and 0 or side do
    rows[y] = ("."):rep(side)
  end
  maps[key] = maps[key] or path.from_rows(rows, { shape = shape })
  return maps[key]
end

---A bundle's `maps`. With none, its rules would run as in a replay of release 0.1.0. That release
---cannot pack them, and `--against` may run this on it.
function bench.packed(map)
  return engine.pack and { [""] = engine.pack(map) }
end

function bench.world(rules, options)
  options = options or {}
  local map = open_ground(options.side or 256, options.shape or "hex")
  local world =
    setmetatable({ engine = engine.new(map, { workers = options.workers }), time = 0 }, World)
  world.map = map
  local bundle = { files = { ["rules/bench.lua"] = rules }, tables = {} }
  bundle.settings = assert(settings.check({ map = "drawn", limits = { instructions = 1e8 } }))
  bundle.maps = bench.packed(map)
  if options.instance_map then
    bundle.settings.maps = { dungeon = "drawn" }
    bundle.maps.dungeon = engine.pack(options.instance_map)
  end
  assert(world.engine:adopt(bundle))
  return world
end

function World:tick()
  self.time = self.time + 100
  local notes = self.engine:tick(self.time) or {}
  for _, note in ipairs(notes) do
    assert(note.type ~= "fault" and note.body.ok ~= false, (note.body.error or note.body).message)
  end
  return notes
end

---Seconds on the given clock, without those spent turning the replies into Lua tables.
function World:timed_tick(clock)
  self.time = self.time + 100
  local began = clock()
  self.engine:tick(self.time, true, true)
  return clock() - began
end

function World:eval(source, ...)
  self.engine:submit(0, 0, "eval", { source = source, args = { ... } })
  local notes = self:tick()
  return notes[#notes].body.value
end

function World:login_all(count)
  local players = {}
  for index = 1, count do
    self.engine:submit(index, 0, "login", { name = "p" .. index })
  end
  for _, note in ipairs(self:tick()) do
    players[note.to] = note.body.value.player
  end
  return players
end

function bench.median(values)
  table.sort(values)
  return values[math.ceil(#values / 2)]
end

function bench.resident_mb()
  local file = assert(io.open("/proc/self/status"))
  local kb = file:read("*a"):match("VmRSS:%s*(%d+)")
  file:close()
  return kb / 1024
end

return bench
