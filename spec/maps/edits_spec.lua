local field = require("spec.march.field")
local at, log, walk = field.at, field.log, field.walk

local OPEN = { ".......", ".......", "......." }
local WALLED = { "....#..", "....#..", "......." }

local function terrain(world, place)
  return world:read("return (ml.map.terrain(...))", place)
end

---Reloads, which must be refused and change nothing.
local function refusal(world, changes)
  local before = world:status()
  local ok, problem = world:reload(changes)
  assert.is_nil(ok)
  local after = world:status()
  assert.same(
    { before.state_hash, before.rules_version },
    { after.state_hash, after.rules_version }
  )
  return problem
end

describe("an edit of the map", function()
  it("reroutes the marches that it cuts, and no others", function()
    local world = field.new(OPEN)
    local cut, clear =
      world:spawn("army", { at = at(0, 1) }), world:spawn("army", { at = at(0, 2) })
    cut:march("go", at(6, 1))
    clear:march("go", at(6, 2))
    local plan = clear.waypoints
    assert(world:reload({ map = WALLED }))
    assert.equal("wall", terrain(world, at(4, 1)))
    assert.passes(cut, at(4, 2))
    assert.same(plan, clear.waypoints)
  end)

  it("leaves a tile that a rule has set, until that is reset", function()
    local world = field.new(OPEN, nil, { settings = { terrains = { road = 0.5 } } })
    world:eval('ml.map.set_terrain({ x = 4, y = 1 }, "road")')
    local army = world:spawn("army", { at = at(4, 1) })
    assert(world:reload({ map = WALLED }))
    assert.same({ "wall", "road" }, { terrain(world, at(4, 0)), terrain(world, army) })
    assert.equal(5.5, world:route(at(0, 1), at(6, 1)).cost)
    world:eval("ml.map.reset_terrain(...)", army)
    assert.equal("wall", terrain(world, army))
  end)

  it("lets a set tile that it cuts out be reset", function()
    local world = field.new({ "f......" })
    world:eval('ml.map.set_terrain({ x = 6, y = 0 }, "forest")')
    assert(world:reload({ map = { "f....._" } }))
    world:eval("ml.map.reset_terrain({ x = 6, y = 0 })")
    assert(world:reload({ map = { "......." } }))
    assert.equal("plain", terrain(world, at(6, 0)))
  end)

  it("is refused if it drops a terrain that a rule has set", function()
    local world = field.new({ "..f...." })
    world:eval('ml.map.set_terrain({ x = 0, y = 0 }, "forest")')
    assert.matches(
      'terrain to "forest", which the map no longer has',
      refusal(world, { map = { "......." } })
    )
    assert(world:reload({ map = { "......." }, settings = { terrains = { forest = 3 } } }))
    assert.equal(3, world:route(at(1, 0), at(0, 0)).cost)
  end)

  for cause, changes in pairs({
    ["was 7x3 4%-way squares, and is now 7x1 4%-way squares"] = { map = { "......." } },
    ["and is now 7x3 hexes"] = { map = { ".......", ".......", ".......", shape = "hex" } },
  }) do
    it("is refused if the map " .. cause, function()
      assert.matches(cause, refusal(field.new(OPEN), changes))
    end)
  end

  it("is refused with a list of what it would strand, which displace moves", function()
    local world = field.new({ ".........", ".........", ".........", ".........", "........~" })
    local keep, mine =
      world:spawn("keep", { at = at(1, 1) }), world:spawn("mine", { at = at(5, 0) })
    local guest, wreck = world:spawn("army", { at = mine }), world:spawn("mine", { at = at(8, 4) })
    guest:dock(mine)
    local edited = { ".....#...", "#........", ".........", ".........", "........#" }
    local problem = refusal(world, { map = edited })
    assert.matches(
      ("ground: %s at %%(1, 1%%), %s at %%(5, 0%%)%%. With %%-%%-displace"):format(keep, mine),
      problem
    )
    assert.equal("plain", terrain(world, mine))
    assert(world:reload({ map = edited, displace = true }))
    assert.equal(1, world:read("return ml.distance(...)", mine, at(5, 0)))
    assert.equal(1, world:read("return ml.distance(...)", keep, at(1, 1)))
    assert.is_true(keep:fits(keep))
    assert.at(guest, mine)
    assert.at(wreck, at(8, 4))
  end)

  it("strands only what its migrations leave there", function()
    local world = field.new({ ".......", ".......", ".......", "......." })
    local mine, keep =
      world:spawn("mine", { at = at(4, 0) }), world:spawn("keep", { at = at(5, 1) })
    local function edit(steps)
      local migration = 'ml.migrate("wall", function() %s end)'
      return {
        map = { "....#..", "....#..", ".......", "......." },
        rules = field.rules(migration:format(steps)),
      }
    end
    local move = 'ml.find("mine")[1]:place({ x = 0, y = 0 }) '
    assert.matches(("ground: %s at %%(5, 1%%)%%."):format(keep), refusal(world, edit(move)))
    assert(world:reload(edit(move .. 'ml.map.set_terrain({ x = 4, y = 1 }, "plain")')))
    assert.at(mine, at(0, 0))
    assert.at(keep, at(5, 1))
  end)

  it("goes by a ship's own class", function()
    local settings = { classes = { boat = { water = 1, plain = 0 } } }
    local world = field.new({ "~~~~~.." }, nil, { settings = settings })
    local ship = world:spawn("army", { at = at(0, 0) })
    ship:march("go", at(4, 0), { class = "boat" })
    walk(world, ship)
    assert(world:reload({ map = { "~~~...." }, displace = true }))
    assert.at(ship, at(2, 0))
  end)

  it("sets down one who is passing over such ground, unasked, and it goes on", function()
    local world = field.new(OPEN)
    local army = world:spawn("army", { at = at(0, 1) })
    army:march("go", at(6, 1))
    world:advance(4)
    assert(world:reload({ map = WALLED }))
    while army.state == "moving" do
      assert.equal("plain", terrain(world, army))
      world:tick()
    end
    assert.same({ "arrive 6 1" }, log(world))
  end)

  it("counts a terrain that game.lua makes block", function()
    local world = field.new(OPEN, nil, { settings = { terrains = { ice = 1 } } })
    world:eval('ml.map.set_terrain({ x = 2, y = 1 }, "ice")')
    world:spawn("mine", { at = at(2, 1) })
    assert.matches(
      "mine %d+ at %(2, 1%)",
      refusal(world, { settings = { terrains = { ice = 0 } } })
    )
  end)

  it("tells the rules, whose failure refuses it", function()
    local hook = [[
      ml.on("map_changed", function(name)
        assert(ml.map.terrain({ x = 0, y = 0 }) ~= "water", "the capital is flooded")
        log("changed", name)
      end)
    ]]
    local world = field.new(OPEN, hook, { maps = { cave = { "..." } } })
    assert(world:reload({ settings = { classes = { slow = { plain = 2 } } } }))
    assert(world:reload({ map = WALLED }))
    assert(world:reload({ maps = { cave = { ".#." } } }))
    assert.same({ "changed", "changed cave" }, log(world))
    assert.matches("flooded", refusal(world, { map = { "~......", ".......", "......." } }))
    assert.equal(8, world:route(at(0, 1), at(6, 1)).cost)
  end)

  it("reaches the open instances of a map, whose size then cannot change", function()
    local world =
      field.new(OPEN, nil, { maps = { cave = { ".....", ".....", shape = "square4" } } })
    local armies = {}
    for index = 1, 2 do
      local cave = world:eval('return ml.instance("cave")')
      if index == 2 then world:spawn("city", { instance = cave, x = 0, y = 1 }) end
      armies[index] = world:spawn("army", { instance = cave, x = 0, y = 0 })
      armies[index]:march("go", at(4, 0))
    end
    assert(world:reload({ maps = { cave = { "...#.", ".....", shape = "square4" } } }))
    for _, army in ipairs(armies) do
      assert.passes(army, at(3, 1))
    end
    assert.matches(
      "the map cave was 5x2.*Close its instances",
      refusal(world, { maps = { cave = { ".." } } })
    )
    world:eval('for _, cave in ipairs(ml.find("instance")) do cave:remove() end')
    assert(world:reload({ maps = { cave = { ".." } } }))
  end)
end)

describe("an edit of the map's objects", function()
  local LANE = { "........." }
  local HOOKS = [[
    function go.on_region(army, region) log(region.name, army.x) end
    function go.on_gate(army, gate) log(gate.name, army.x) end
  ]]

  local function region(name, x)
    return { name = name, class = "region", x = x, y = 0 }
  end

  local function gate(x, properties)
    return {
      name = "gate",
      class = "gate",
      x = x,
      y = 0,
      width = 2,
      height = 1,
      properties = properties,
    }
  end

  local function set_out(objects)
    local world = field.new(LANE, HOOKS, { objects = objects })
    local army = world:spawn("army", { at = at(0, 0) })
    army:march("go", at(8, 0))
    return world, army
  end

  it("gives marches under way the regions that are there now", function()
    local world, army = set_out({ region("gone", 2), region("kept", 4), region("moved", 5) })
    assert(world:reload({
      map = LANE,
      objects = { region("new", 3), region("moved", 7), region("kept", 4) },
    }))
    walk(world, army)
    assert.same({ "new 3", "kept 4", "moved 7", "arrive 8 0" }, log(world))
  end)

  it("names the right one to a march that enters it in the very next tick", function()
    local world, army = set_out({ region("first", 1), region("second", 2) })
    world:advance(1.4)
    assert(world:reload({ map = LANE, objects = { region("second", 2), region("first", 1) } }))
    walk(world, army)
    assert.same({ "first 1", "second 2", "arrive 8 0" }, log(world))
  end)

  it("leaves an object that rules have kept its own tiles, or says that it has gone", function()
    local world = set_out({ region("gone", 2), region("kept", 4) })
    local objects = world:read("return ml.map.objects()")
    assert(world:reload({ map = LANE, objects = { region("kept", 5), region("new", 6) } }))
    assert.same({ at(5, 0) }, world:read("return ml.map.tiles(...)", objects[2]))
    assert.error_matches(function()
      world:read("return ml.map.tiles(...)", objects[1])
    end, 'has no object "gone"')
  end)

  it("closes a new gate to those on their way, and opens one that has gone", function()
    local world, army = set_out({})
    assert(world:reload({ map = LANE, objects = { gate(5, { closed = true }) } }))
    walk(world, army)
    assert.same({ "home 0 0" }, log(world))
    assert(world:reload({ map = LANE, objects = {} }))
    assert.equal(8, world:route(at(0, 0), at(8, 0)).cost)
  end)

  it("gives a new gate to what stands on it", function()
    local world = field.new({ ".....", "....." })
    local door = { name = "door", class = "gate", x = 2, y = 0, width = 1, height = 2 }
    assert(world:reload({ map = { ".....", "....." }, objects = { door } }))
    local place = world:read('local door = ml.map.object("door") return { x = door.x, y = door.y }')
    assert(world:reload({ map = { ".....", "....." }, objects = {} }))
    world:spawn("city", { at = place })
    assert.truthy(world:route(at(0, 0), at(4, 0)))
    assert(world:reload({ map = { ".....", "....." }, objects = { door } }))
    assert.is_nil(world:route(at(0, 0), at(4, 0)))
  end)
end)
