-- Random games whose terrain, instances and maps keep changing. One worker plays each under the
-- oracle's eye, and every other way of running it must give the same hash at every tick.
local Oracle = require("spec.maps.chaos_oracle")
local engine = require("marchland.engine")
local lfs = require("lfs")
local path = require("marchland.path")
local testing = require("marchland.testing")

-- Each seed takes seconds, most of them to load rules. Raise SEEDS to hunt for faults.
local SEEDS, SHAPES = 1, { "hex", "square4", "square8" }
local LARGE = 260 -- a map of 256x256 or less has no file in the cache

local file = assert(io.open("spec/maps/chaos_rules.lua"))
local RULES = file:read("*a")
file:close()

---@return fun(most: integer): integer
local function generator(seed)
  local state = seed * 7919
  return function(most)
    state = state * 48271 % 2147483647
    return state % most + 1
  end
end

---Squares of side 2 round two islands.
local function reef()
  local name = os.tmpname()
  local obj = assert(io.open(name, "w"))
  for corner = 0, 35 do
    obj:write(("v %d 0 %d\n"):format(corner % 6 * 2, math.floor(corner / 6) * 2))
  end
  for corner = 1, 29 do
    if corner % 6 > 0 and corner ~= 8 and corner ~= 22 then
      obj:write(("f %d %d %d %d\n"):format(corner, corner + 1, corner + 7, corner + 6))
    end
  end
  obj:close()
  local mesh = assert(path.load(name))
  os.remove(name)
  return mesh
end

local function paint(rows, x, y, char)
  rows[y + 1] = rows[y + 1]:sub(1, x) .. char .. rows[y + 1]:sub(x + 2)
end

---Repaints some tiles, and moves the gate along the wall down the middle.
local function edit(rows, random, count)
  for _ = 1, count do
    local char = random(6)
    paint(rows, random(#rows[1]) - 1, random(#rows) - 1, ("..ff~#"):sub(char, char))
  end
  local x, y, state =
    math.floor(#rows[1] / 2), random(#rows) - 1, random(3) == 1 and "closed" or "open"
  rows.objects = { { name = "door", class = "gate", x = x, y = y, properties = { state = state } } }
  paint(rows, x, y, ".")
  return rows
end

local function draw(shape, width, height, random)
  local rows = { shape = shape }
  for y = 1, height do
    rows[y] = ("."):rep(width)
    if y % 5 > 0 then paint(rows, math.floor(width / 2), y - 1, "#") end
  end
  return edit(rows, random, width * height / 5)
end

local function classes(random)
  return { marine = { water = random(2), forest = 0 } }
end

local function reload(world, drawn, random)
  local name = ({ "", "hexes", "squares" })[random(3)]
  local rows, changes = edit(drawn[name], random, 6), { displace = true }
  if name == "" then
    changes.map = rows
  else
    changes.maps = { [name] = rows }
  end
  if random(3) == 1 then changes.settings = { classes = classes(random) } end
  assert(world:reload(changes))
end

local function join_remotes(world)
  local remotes = {}
  for index = 1, 2 do
    remotes[index] =
      assert(engine.new(nil, { snapshot = world.engine:snapshot(), workers = index }))
    assert(remotes[index]:follow(""))
    table.insert(world.on_tick, function()
      assert(remotes[index]:follow((world.engine:changes())))
    end)
  end
  world.engine:set_remote_workers(2, function(index, request)
    return assert(remotes[index]:answer(request))
  end)
  return remotes
end

---As `world:restart`, with a folder for the routers' tables.
local function restart(world, options)
  local snapshot = world.engine:snapshot()
  world.engine:close()
  world.engine = assert(engine.new(nil, {
    snapshot = snapshot,
    workers = options.workers,
    shuffle = options.shuffle,
    cache = options.cache,
  }))
  assert(world.engine:adopt(world.bundle))
end

local function new_world(game, options, random)
  local drawn = {
    [""] = draw(SHAPES[game.seed % 3 + 1], game.side or 16, game.side or 12, random),
    hexes = draw("hex", 10, 8, random),
    squares = draw(SHAPES[game.seed % 2 + 2], 9, 9, random),
  }
  local work = game.side and 2000 or game.seed % 2 == 1 and 20 or nil -- so that searches queue
  local world = testing.world({
    rules = RULES,
    map = drawn[""],
    maps = { hexes = drawn.hexes, squares = drawn.squares, reef = reef() },
    settings = {
      seed = game.seed,
      terrains = { road = 0.5, forest = 2, water = 0 },
      classes = classes(random),
      limits = { route_work_per_handler = work, route_work_per_tick = work and 4 * work },
    },
    workers = options.workers,
    shuffle = options.shuffle,
  })
  return world, drawn
end

---@param game { seed: integer, steps: integer, side?: integer }
---@param options table workers, shuffle, check, remote, restart, cache
---@return string[] hashes
---@return table status
---@return table counts Of what the oracle saw.
local function play(game, options)
  local random, aside = generator(game.seed), generator(game.seed + 1000)
  local world, drawn = new_world(game, options, random)
  local oracle, players, hashes = Oracle.new(world, drawn), {}, {}
  for index = 1, 4 do
    players[index] = world:login("p" .. index)
  end
  local remotes = options.remote and join_remotes(world) or {}
  for step = 1, game.steps do
    for _, player in ipairs(random(3) > 1 and players or {}) do
      world:queue(player, "act")
    end
    if step % 40 == 20 then
      reload(world, drawn, random)
      oracle.edited = world:now()
    else
      world:tick()
    end
    hashes[step] = world:status().state_hash
    if options.check then
      oracle:check_tick()
      oracle:check_route(aside)
    end
    if options.restart and aside(math.floor(game.steps / 5)) == 1 then
      options.restart(world, options)
    end
  end
  local status = world:status()
  world:close()
  for _, remote in ipairs(remotes) do
    remote:close()
  end
  return hashes, status, oracle.counts
end

local function assert_same_game(expected, game, options)
  local hashes, status = play(game, options)
  for step, hash in ipairs(expected) do
    assert.equal(hash, hashes[step], ("the hashes part at step %d"):format(step))
  end
  return status
end

describe("a random game on changing maps", function()
  for seed = 1, SEEDS do
    it(("is sound, and the same however it is run (seed %d)"):format(seed), function()
      local game = { seed = seed, steps = 125 }
      local hashes, _, counts = play(game, { workers = 1, check = true })
      assert.is_true(counts.routes > 5 and counts.triggers > 10 and counts.pursuing > 0)
      assert.is_true(counts.docked > 0 and (counts.searching > 0) == (seed % 2 == 1))
      for _, workers in ipairs({ 2, 8 }) do
        local status = assert_same_game(hashes, game, { workers = workers, shuffle = seed })
        assert.is_true(status.reruns > 0 and status.reruns < status.speculated)
      end
      local status = assert_same_game(hashes, game, { workers = 1, shuffle = seed, remote = true })
      assert.is_true(status.remote_events > 50 and status.missed_answers == 0)
      assert_same_game(hashes, game, { workers = 1, restart = restart })
    end)
  end

  it("adopts the same generations on a large map, with a cache and when that is deleted", function()
    local game, cache = { seed = 3, steps = 30, side = LARGE }, os.tmpname()
    local function empty_cache()
      local count = 0
      for name in lfs.dir(cache) do
        if name:find("^[^.]") and os.remove(cache .. "/" .. name) then count = count + 1 end
      end
      return count
    end
    assert(os.remove(cache) and lfs.mkdir(cache))
    finally(function()
      empty_cache()
      lfs.rmdir(cache)
    end)

    local hashes, status, counts = play(game, { workers = 1, check = true })
    assert.is_true(status.generations > 0 and counts.routes > 5)
    assert_same_game(hashes, game, { workers = 1, shuffle = 1, remote = true })
    local restarts, deleted = 0, 0
    local function restart_with_cache(world, options)
      restarts = restarts + 1
      if restarts % 3 == 0 then deleted = deleted + empty_cache() end
      restart(world, options)
    end
    assert_same_game(
      hashes,
      game,
      { workers = 2, shuffle = 2, cache = cache, restart = restart_with_cache }
    )
    assert.is_true(deleted > 0)
  end)
end)
