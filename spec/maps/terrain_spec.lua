local assert_raises = require("spec.rules.assert_raises")
local field = require("spec.march.field")
local at, log, walk = field.at, field.log, field.walk

local RIVER = { "...~...", "...~...", "...~..." }
local SETTINGS = {
  terrains = { bridge = 1, rubble = 0, mud = 5 },
  classes = { boat = { water = 1 } },
}

local function new_world(map, hooks, options)
  options = options or {}
  options.settings = options.settings or SETTINGS
  return field.new(map, hooks, options)
end

local function set(world, where, name)
  world:eval("ml.map.set_terrain(...)", where, name)
end

local function terrain(world, place)
  return world:read("return { ml.map.terrain(...) }", place)
end

describe("setting terrain", function()
  it("is read back at once, and routed on from the end of the tick", function()
    local world = new_world(RIVER)
    local seen = world:eval([[
      ml.map.set_terrain({ x = 3, y = 1 }, "bridge")
      local _, status = ml.route({ x = 0, y = 1 }, { x = 6, y = 1 })
      return { ml.map.terrain({ x = 3, y = 1 }), status, ml.map.free_near({ x = 3, y = 1 }).x }
    ]])
    assert.same({ "bridge", "unreachable", 3 }, seen)
    assert.equal(6, world:route(at(0, 1), at(6, 1)).cost)
  end)

  it("takes a list, an entity and an object's tiles", function()
    local ford = { name = "ford", points = { at(3, 0), at(3, 2) } }
    local world = new_world(RIVER, nil, { objects = { ford } })
    set(world, { at(0, 0), world:spawn("mine", { at = at(1, 1) }) }, "mud")
    world:eval('ml.map.set_terrain(ml.map.tiles(ml.map.object("ford")), "bridge")')
    set(world, {}, "mud")
    assert.same({ "mud", 5 }, terrain(world, at(0, 0)))
    assert.same({ "mud", 5 }, terrain(world, at(1, 1)))
    for y = 0, 2 do
      assert.same({ "bridge", 1 }, terrain(world, at(3, y)))
    end
  end)

  it("is undone with its handler", function()
    local world = new_world(RIVER)
    local hash = world:status().state_hash
    assert.error(function()
      world:eval('ml.map.set_terrain({ x = 3, y = 1 }, "bridge") error("no wood")')
    end)
    assert.same({ "water", 0 }, terrain(world, at(3, 1)))
    assert.is_nil(world:route(at(0, 1), at(6, 1)))
    assert.equal(hash, world:status().state_hash)
  end)

  it("can be reset, which leaves nothing stored", function()
    local world = new_world(RIVER)
    local hash = world:status().state_hash
    set(world, at(3, 1), "bridge")
    local seen = world:eval([[
      local place, seen = { x = 3, y = 1 }, {}
      for index, name in ipairs({ false, "mud", false }) do
        if name then ml.map.set_terrain(place, name) else ml.map.reset_terrain(place) end
        seen[index] = ml.map.terrain(place)
      end
      return seen
    ]])
    assert.same({ "water", "mud", "water" }, seen)
    assert.is_nil(world:route(at(0, 1), at(6, 1)))
    assert.equal(hash, world:status().state_hash)
  end)

  it("takes up no room on the tile", function()
    local world = new_world(RIVER)
    local source = [[
      ml.map.set_terrain({ x = 3, y = 1 }, ...)
      return ml.map.free_near({ x = 3, y = 1 }, { within = 0 })
    ]]
    assert.same(at(3, 1), world:eval(source, "bridge"))
    assert.same(at(3, 1), world:eval(source, "mud"))
    assert.is_nil(world:eval(source, "rubble"))
  end)

  it("lasts through a restart", function()
    local world = new_world(RIVER)
    set(world, at(3, 1), "bridge")
    world:restart()
    assert.equal(6, world:route(at(0, 1), at(6, 1)).cost)
  end)

  it("wakes a blocker that stood on blocked ground", function()
    local world = new_world(RIVER)
    local keep = world:spawn("city", { at = at(3, 1) })
    set(world, at(3, 1), "bridge")
    assert.is_nil(world:route(at(0, 1), at(6, 1)))
    keep:remove()
    assert.equal(6, world:route(at(0, 1), at(6, 1)).cost)
  end)

  for mistake, message in pairs({
    ['{ x = 3, y = 1 }, "brige"'] = 'not a terrain of this map.*Did you mean "bridge"',
    ['{ x = 9, y = 1 }, "bridge"'] = "%(9, 1%), is off the map",
    ['{ x = 0, y = 0 }, "bridge"'] = "%(0, 0%), is off the map",
    ["{ x = 3, y = 1 }"] = 'a name such as "bridge", not nil',
    ['nil, "bridge"'] = "must be an entity or a place",
    ['{ 3, 1 }, "bridge"'] = "must be an entity or a place",
    ['{ y = 1 }, "bridge"'] = "must be an entity or a place",
    ['{ x = 3, y = 1 }, "rough"'] = '"rough" costs 2 on some tiles and 3 on others',
  }) do
    it("says what is wrong with set_terrain(" .. mistake .. ")", function()
      local world = new_world({ "_23~...", "...~..." })
      assert_raises(function()
        world:eval("ml.map.set_terrain(" .. mistake .. ")")
      end, message)
    end)
  end

  it("is not for systems", function()
    local system = [[
      ml.system("erode", { every = 1, over = { "position" }, reads = { "position" }, run = function(mine)
        ml.map.set_terrain(mine, "mud")
      end })
    ]]
    local world = new_world(RIVER, system)
    assert_raises(function()
      world:spawn("mine", { at = at(0, 0) })
      world:advance(2)
    end, "a system may not set terrain")
  end)
end)

describe("a march over terrain that changes", function()
  local FIELD = { ".......", ".......", "......." }

  local function set_out(map, hooks, options)
    local world = new_world(map, hooks)
    local army = world:spawn("army", { at = at(0, 1) })
    army:march("go", at(6, 1), options)
    world:advance(1)
    return world, army
  end

  it("goes round what now blocks it", function()
    local world, army = set_out(FIELD)
    set(world, { at(4, 0), at(4, 1) }, "rubble")
    world:tick()
    assert.passes(army, at(4, 2))
    walk(world, army)
    assert.same({ "arrive 6 1" }, log(world))
  end)

  it("keeps its plan where the way only gets dearer, or its class can still pass", function()
    for name, class in pairs({ mud = false, water = "boat" }) do
      local world, army = set_out(
        { "......~", ".......", "......." },
        nil,
        { class = class or nil }
      )
      local plan = army.waypoints
      set(world, at(4, 1), name)
      world:tick()
      assert.same(plan, army.waypoints)
    end
  end)

  it("walks back from a tile that closes as it steps in", function()
    local world, army = set_out({ "#######", ".......", "#######" })
    set(world, at(2, 1), "rubble")
    for _ = 1, 30 do
      world:tick()
      assert.is_true(army.x < 2)
    end
    assert.same({ "home 0 1" }, log(world))
  end)

  it("hears that it is blocked when the ground goes from under it", function()
    local world, army = set_out(FIELD, 'function go.on_blocked() log("blocked") end')
    world:eval(
      'ml.map.set_terrain(ml.map.ring(..., 1), "rubble") ml.map.set_terrain(..., "rubble")',
      army
    )
    world:advance(1)
    assert.same({ "blocked" }, log(world))
    assert.same(
      { false, "start_blocked" },
      world:eval('return { (...):try_march("go", { x = 6, y = 0 }) }', army)
    )
    army:go_home()
    walk(world, army)
    assert.at(army, at(0, 1))
  end)

  it("does not set out on a queued search that a change has outdated", function()
    local rows = {}
    for y = 1, 40 do
      rows[y] = ("."):rep(40)
    end
    local limits = { route_work_per_handler = 1, route_work_per_tick = 10 }
    local world =
      new_world(rows, nil, { settings = { terrains = { rubble = 0 }, limits = limits } })
    local army = world:spawn("army", { at = at(0, 20) })
    army:march("go", at(39, 20))
    world:tick()
    assert.equal("waiting", army.state)
    set(world, at(1, 20), "rubble")
    world:advance_until(function()
      return army.state == "moving"
    end)
    assert.near(41, army.arrives_in, 0.01)
  end)
end)

describe("a generation", function()
  it("is adopted alike after a restart, though its instance was reset during the build", function()
    local hashes = {}
    for run = 1, 2 do
      local world = new_world(RIVER, nil, { maps = { ford = RIVER } })
      local place = { instance = world:eval('return ml.instance("ford")'), x = 3, y = 1 }
      set(world, place, "bridge")
      world:eval("ml.map.reset_terrain(...)", place)
      if run == 2 then world:restart() end
      world:submit("generation", { instance = place.instance.id, except = { 3, 1, "bridge" } })
      world:tick()
      assert.equal(1, world:status().generations)
      assert.is_nil(world:route({ instance = place.instance, x = 0, y = 1 }, at(6, 1)))
      hashes[run] = world:status().state_hash
    end
    assert.equal(hashes[1], hashes[2])
  end)
end)

describe("terrain on several workers", function()
  local RULES = [[
    ml.command("pave", { args = { x = "int" }, run = function(_, args)
      local here, before = { x = args.x, y = 0 }, { x = args.x - 1, y = 0 }
      if ml.map.terrain(here) == "bridge" then ml.refuse("it is built") end
      if ml.map.terrain(before) == "water" then ml.refuse("it has no footing") end
      ml.map.set_terrain(here, "bridge")
    end })
  ]]

  it("is validated like any other read", function()
    local outcomes = {}
    for _, workers in ipairs({ 1, 4 }) do
      local world = new_world({ ".~~~~~~~~" }, RULES, { workers = workers, shuffle = workers })
      local players, built = {}, 0
      for index = 1, 24 do
        players[index] = world:login("p" .. index)
      end
      for _ = 1, 8 do
        local results = {}
        for index, player in ipairs(players) do
          results[index] = world:queue(player, "pave", { x = index % 8 + 1 })
        end
        world:tick()
        for _, result in ipairs(results) do
          built = built + (result().ok and 1 or 0)
        end
      end
      assert.equal(8, built)
      assert.equal(workers > 1, world:status().reruns > 0)
      table.insert(outcomes, world:status().state_hash)
    end
    assert.equal(outcomes[1], outcomes[2])
  end)
end)
