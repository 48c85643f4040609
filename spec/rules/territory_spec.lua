local assert_raises = require("spec.rules.assert_raises")
local engine = require("marchland.engine")
local testing = require("marchland.testing")

local RULES = [[
  local ml = require("marchland")
  ml.tiles({ level = { "int>=0", default = 1 }, use = "enum wild farm", mark = "number?", tags = "list int" })
]]
local MAP = { "..f~....", "..f~....", "...~..#.", "~~~~_..." }

describe("ml.map.connected", function()
  local world
  local function read(source, ...)
    return world:read("local function at(x, y) return { x = x, y = y } end " .. source, ...)
  end
  local function count(filter)
    return read("return ml.map.connected(at(0, 0), ...).count", filter)
  end
  before_each(function()
    world = testing.world({ rules = RULES, map = MAP, shape = "square4" })
  end)

  it("goes by terrain, and keeps to the map", function()
    assert.same({ 7, 9, 0, 0, 31 }, {
      count({ terrain = "plain" }),
      count({ terrain = { "plain", "forest" } }),
      count({ terrain = "water" }),
      count({ terrain = {} }),
      count(nil),
    })
    assert.equal(0, read("return ml.map.connected({ at(-1, 0), at(4, 3), at(8, 0) }).count"))
    assert.equal(0, read("return ml.map.connected({}).count"))
  end)

  it("gives tiles that were never written their defaults", function()
    world:eval("for y = 0, 3 do ml.tile({ x = 1, y = y }).level = 5 end")
    assert.same({ 4, 31, 0, 31, 31, 0 }, {
      count({ level = 1 }),
      count({ level = { min = 1, max = 5 } }),
      count({ level = { min = 2 } }),
      count({ team = false, owner = false }),
      count({ use = "wild" }),
      count({ mark = { max = 9 } }),
    })
  end)

  it(
    "tells what is joined to a capital and what was cut off, by the handler's own writes",
    function()
      local answers = read([[
      local team = ml.spawn("team")
      for x = 0, 7 do ml.tile(at(x, 1)).team = team end
      local before = ml.map.connected(at(0, 1), { team = team })
      ml.tile(at(5, 1)):remove()
      local land = ml.map.connected(at(0, 1), { team = team })
      local lost = land:outside(ml.find("tile", { team = team }))
      return { before.count, land.count, #lost, lost[1].x, land:contains(at(4, 1)),
        land:contains(at(6, 1)), land:contains(at(8, 0)), land:contains(at(-8, 2)) }
    ]])
      assert.same({ 8, 5, 2, 6, true, false, false, false }, answers)
    end
  )

  it("lists the nearest first, and says when its limit left some out", function()
    local source = [[
      local land = ml.map.connected(at(2, 0), { terrain = "forest", limit = ... })
      return { land:tiles(), land.partial, land:contains(at(2, 1)) }
    ]]
    assert.same({ { { x = 2, y = 0 }, { x = 2, y = 1 } }, false, true }, read(source, 2))
    assert.same({ { { x = 2, y = 0 } }, true, false }, read(source, 1))
    assert.same({ {}, true, false }, read(source, 0))
  end)

  it("starts from a row of a table", function()
    assert(world:reload({
      rules = RULES .. [[
        local row = ml.data("forts", { x = "int", y = "int" })[1]
        ml.command("count", { run = function() return ml.map.connected(row).count end })
      ]],
      tables = { forts = "x,y\n1,1\n" },
    }))
    assert.equal(31, world:command(world:login("li"), "count").value)
  end)

  it("needs no ml.tiles, and yields to a game's own fields", function()
    world = testing.world({ rules = "require('marchland').entity('tile', {})", map = MAP })
    assert.equal(9, count({ terrain = { "plain", "forest" } }))
    assert_raises(function()
      count({ team = false })
    end, "with no ml.tiles")
    world = testing.world({
      rules = "require('marchland').tiles({ terrain = 'string', limit = 'int', instance = 'int' })",
      map = MAP,
      maps = { cave = { "." } },
    })
    assert.same(
      { 31, 0 },
      { count({ terrain = "", limit = 0, instance = 0 }), count({ terrain = "plain" }) }
    )
  end)

  it("keeps to one map", function()
    assert(world:reload({ maps = { cave = { "...", shape = "hex" } } }))
    local source = "local cave = ml.instance('cave') ml.tile(at(1, 0)).level = 2 "
    assert.same(
      { 3, true, false, true },
      read(source .. [[
      local land = ml.map.connected(at(0, 0), { instance = cave, level = 1 })
      return { land.count, land:contains(at(2, 0)), land:contains(ml.tile(at(2, 0))),
        land:tiles()[3].instance == cave }
    ]])
    )
    assert_raises(function()
      read(source .. "ml.map.connected({ at(0, 0), { instance = cave, x = 0, y = 0 } })")
    end, "all be on one map")
  end)

  it("names a mistake", function()
    for call, message in pairs({
      ["at(0, 0), { terrain = 'forrest' }"] = 'not a terrain of this map. Did you mean "forest"',
      ["at(0, 0), { levl = 1 }"] = 'cannot filter by "levl". Did you mean "level"',
      ["at(0, 0), { x = 1 }"] = 'cannot filter by "x"',
      ["at(0, 0), { tags = 1 }"] = "ml.map.connected cannot filter by tags, which is a list",
      ["at(0, 0), { use = 'town' }"] = "ml.map.connected: use",
      ["at(0, 0), { limit = -1 }"] = "ml.map.connected: limit",
      ["at(0, 0), 'plain'"] = "takes a filter",
      ["nil"] = "the place must be",
      ["{ x = 1 }"] = "the place must be",
      ["at(0, 0)):outside(at(0, 0)"] = "takes a list of places",
    }) do
      assert_raises(function()
        read("ml.map.connected(" .. call .. ")")
      end, message)
    end
  end)

  it("finds 100,000 tiles within the default budget, and stops at the budget", function()
    local rows = {}
    for y = 1, 700 do
      rows[y] = ("."):rep(700)
    end
    local survey = [[ml.command("survey", { args = { most = "int?" }, run = function(_, args)
      return #ml.map.connected({ x = 350, y = 350 }, { team = false, limit = args.most }):tiles()
    end })]]
    world = testing.world({
      rules = RULES .. survey,
      map = rows,
      settings = { routing = { algo = "astar" } },
      allow_faults = true,
    })
    local li = world:login("li")
    assert.equal(100000, world:command(li, "survey", { most = 100000 }).value)
    assert.is_false(world:command(li, "survey").ok)
    assert.matches("instructions", world.faults[1].message)
  end)
end)

-- Players redraw a small map and flood it, so that most handlers of a tick conflict.
local RANDOM_GAME = RULES
  .. [[
  ml.entity("player", { sum = "int", floods = "int" })
  local function any_of(list) return list[math.random(#list)] end
  local function somewhere(instance)
    return { instance = instance, x = math.random(0, 9), y = math.random(0, 7) }
  end

  local function matches(place, filter)
    local terrain, tile = ml.map.terrain(place), ml.tile(place)
    for name, wanted in pairs(filter) do
      local holds = true
      if name == "terrain" then holds = terrain == wanted or terrain == wanted[1] or terrain == wanted[2]
      elseif type(wanted) == "table" then holds = tile[name] and tile[name] <= wanted.max
      elseif name ~= "limit" then holds = tile[name] == (wanted or nil) end
      if not holds then return false end
    end
    return true
  end

  -- The steps to each tile that is joined, by its key.
  local function flood(starts, filter)
    local steps, queue = {}, {}
    local function visit(place, count)
      local key = place.x + 100 * place.y
      if steps[key] or not matches(place, filter) then return end
      steps[key], queue[#queue + 1] = count, place
    end
    for _, start in ipairs(starts) do visit(start, 0) end
    for _, place in ipairs(queue) do
      for _, near in ipairs(ml.map.ring(place)) do visit(near, steps[place.x + 100 * place.y] + 1) end
    end
    return steps, queue
  end

  local function compare(player, instance)
    local filter, starts = {}, { somewhere(instance), somewhere(instance) }
    for _ = 1, math.random(2) do
      local name, wanted = unpack(any_of({
        { "team", player.team }, { "team", false }, { "owner", player }, { "use", "wild" },
        { "level", 1 }, { "level", { max = 2 } }, { "mark", { max = 5 } }, { "limit", math.random(30) },
        { "terrain", "forest" }, { "terrain", { "plain", "water" } },
      }))
      filter[name] = wanted
    end
    local land = ml.map.connected(starts, filter)
    player.sum, player.floods = (player.sum * 31 + land.count) % 1e9, player.floods + 1
    if not CHECKED then return end
    local steps, queue = flood(starts, filter)
    assert(land.count == math.min(#queue, filter.limit or 1e9) and land.partial == (land.count < #queue))
    assert(#land:outside(queue) == #queue - land.count)
    for index, tile in ipairs(land:tiles()) do
      assert(steps[tile.x + 100 * tile.y] == steps[queue[index].x + 100 * queue[index].y])
    end
  end

  local EDITS = {
    function(place, player) ml.tile(place).owner = player end,
    function(place, player) ml.tile(place).team = player.team end,
    function(place) ml.tile(place).level = math.random(0, 3) end,
    function(place) ml.tile(place).use = any_of({ "wild", "farm" }) end,
    function(place) ml.tile(place).mark = math.random(9) end,
    function(place) ml.tile(place):remove() end,
    function(place) ml.tile(place):remove() end,
    function(place) ml.map.set_terrain(place, any_of({ "forest", "water" })) end,
    function(place) ml.map.reset_terrain(place) end,
  }
  ml.on("world_created", function() ml.spawn("team") ml.spawn("team") ml.instance("cave") end)
  ml.on("player_created", function(player) player.team = any_of(ml.find("team")) end)
  ml.command("act", { run = function(player)
    local instance = math.random(2) == 1 and ml.find("instance")[1]
    for _ = 1, math.random(0, 2) do any_of(EDITS)(somewhere(instance), player) end
    if math.random(2) == 1 then compare(player, instance) end
  end })
]]

local LAYOUTS = {
  { shape = "square4" },
  { shape = "square8" },
  { shape = "hex", stagger = "odd_rows" },
  { shape = "hex", stagger = "even_rows" },
  { shape = "hex", stagger = "odd_columns" },
  { shape = "hex", stagger = "even_columns" },
}

local function draw(layout)
  local rows = { shape = layout.shape, stagger = layout.stagger }
  for y = 1, 8 do
    rows[y] = ("..ff.~..f.~~.f...."):sub(y, y + 9)
  end
  return rows
end

---With one worker each flood is held to one in Lua. With more it is not, since the reads of that
---one would make up for any that the native one failed to record.
local function play(seed, workers, has_remote)
  local world = testing.world({
    rules = ("local CHECKED = %s %s"):format(workers == 1, RANDOM_GAME),
    map = draw(LAYOUTS[seed]),
    maps = { cave = draw(LAYOUTS[seed % #LAYOUTS + 1]) },
    settings = { seed = seed },
    workers = workers,
    shuffle = workers > 1 and seed or nil,
  })
  local players = {}
  for index = 1, 6 do
    players[index] = world:login("p" .. index)
  end
  if has_remote then
    local remote = assert(engine.new(nil, { snapshot = world.engine:snapshot() }))
    assert(remote:follow(""))
    table.insert(world.on_tick, function()
      assert(remote:follow((world.engine:changes())))
    end)
    world.engine:set_remote_workers(1, function(_, request)
      return assert(remote:answer(request))
    end)
  end
  for _ = 1, 25 do
    for index = 1, 9 do
      world:queue(players[index % 6 + 1], "act")
    end
    world:tick()
  end
  assert.is_true(players[1].floods > 3)
  local status = world:status()
  world:close()
  return status
end

describe("a territory in a random game", function()
  for seed, layout in ipairs(LAYOUTS) do
    it(
      ("is that of a flood fill, on any workers (%s)"):format(layout.stagger or layout.shape),
      function()
        local alone, shared = play(seed, 1), play(seed, 3, seed % 2 == 0)
        assert.same({ 0, alone.state_hash }, { alone.failures, shared.state_hash })
        assert.is_true(shared.reruns > 0 and shared.reruns < shared.speculated)
        assert.equal(seed % 2 == 0, shared.remote_events > 0)
      end
    )
  end
end)
