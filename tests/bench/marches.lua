-- What a routed march costs the engine, in the load benchmark's game on the 1500x1500 kingdom: the
-- command, its receipt, the search and the commit. There is no store and no gateway.
-- Usage: ./dev bench marches [WORKERS]
local engine = require("marchland.engine")
local game = require("marchland.game")
local path = require("marchland.path")
local system = require("marchland.system")

local BRIEF = os.getenv("BENCH_BRIEF") == "1"
local PLAYERS, COMMANDS = BRIEF and 20 or 2000, BRIEF and 200 or 15000
local RAID_SHARE, LOGINS_A_TICK = 0.1, 100
local workers = tonumber(arg[1] or "") or math.max(2, system.cores())

local function run(format, ...)
  local pipe = assert(io.popen(format:format(...)))
  local text = pipe:read("*a")
  pipe:close()
  return text
end

local function start()
  local folder = run("mktemp -d"):match("%S+")
  local program = os.getenv("MARCHLAND") or "build/marchland"
  run("cp -r tests/bench/load/game/. %s", folder)
  run("%s map generate %s/world.tmj --size 1500 --free-gates 100", program, folder)
  local bundle, problem = game.read(folder)
  local map = path.load(folder .. "/world.tmj")
  run("rm -r %s", folder)
  local started = assert(engine.new(assert(map), { workers = workers }))
  assert(started:adopt(assert(bundle, problem)))
  return started
end

local world, now = start(), 0

local function tick(milliseconds)
  now = now + milliseconds
  local notes = world:tick(now) or {}
  for _, note in ipairs(notes) do
    assert(note.type == "reply", note.body.message)
  end
  return notes
end

---@return { id: integer, owner: integer }[]
local function all(kind)
  local source = [[
    local list = {}
    for index, army in ipairs(ml.find(...)) do list[index] = { id = army.id, owner = army.owner.id } end
    return list
  ]]
  local reply = world:peek("eval", { source = source, args = { kind } }, now)[1].body
  return assert(reply.value, reply.error and reply.error.message)
end

tick(100)
for index = 1, PLAYERS do
  world:submit(index, 0, "login", { name = "bot" .. index })
  if index % LOGINS_A_TICK == 0 then tick(100) end
end
tick(100)
tick(100)
local armies, raiders, sent = all("army"), all("raider"), 0

local function submit()
  local is_raid = math.random() < RAID_SHARE
  local list = is_raid and raiders or armies
  local army = list[math.random(#list)]
  sent = sent + 1
  local payload =
    { id = "c" .. sent, name = is_raid and "raid" or "roam", args = { army = army.id } }
  assert(world:submit(sent, army.owner, "command", payload))
end

---Those that commands began, and those that armies began on arriving.
local function marches_so_far()
  local count = 0
  for _, handler in ipairs(world:status().handlers) do
    if handler.name:find("^command ") or handler.name == "march roam" then
      count = count + handler.events - handler.failures
    end
  end
  return count
end

---A thousand commands a second. The clocks run only inside the ticks.
local function measure(name, commands_a_tick, commands)
  local before, own, every, wall = marches_so_far(), 0, 0, 0
  for _ = 1, commands / commands_a_tick do
    for _ = 1, commands_a_tick do
      submit()
    end
    now = now + commands_a_tick
    every, own, wall = every - os.clock(), own - system.thread_seconds(), wall - system.now()
    world:tick(now, true, true)
    wall, own, every = wall + system.now(), own + system.thread_seconds(), every + os.clock()
  end
  local marches = marches_so_far() - before
  assert(marches > 0.95 * commands, "too many commands were refused")
  local micros = 1e6 / marches
  local row = "%-22s  %7d  %11.1f  %11.1f  %7.1f"
  print(row:format(name, marches, own * micros, every * micros, wall * micros))
end

math.randomseed(1)
print(("%d armies on %d workers, in µs for each march"):format(#armies + #raiders, workers))
print("                        marches  tick thread  all threads  elapsed")
measure("100 commands a tick", 100, COMMANDS)
measure("1 command a tick", 1, COMMANDS / 3)
local status = world:status()
assert(status.marches > 0.9 * #armies, "the armies have stopped")
print("state hash " .. status.state_hash)
world:close()
