local assert_raises = require("spec.rules.assert_raises")
local field = require("spec.march.field")
local path = require("marchland.path")
local testing = require("marchland.testing")
local at, log, walk = field.at, field.log, field.walk

local MAIN = { ".......", ".......", "......." }
local LOST = 'function go.on_lost(army) log("lost", army.x) end'

local function square_mesh()
  local name = os.tmpname()
  local file = assert(io.open(name, "w"))
  file:write("v 0 0 0\nv 20 0 0\nv 20 0 20\nv 0 0 20\nf 1 2 3 4\n")
  file:close()
  local mesh = assert(path.load(name))
  os.remove(name)
  return mesh
end

local function new_world(hooks, options)
  options = options or {}
  options.settings = options.settings or { terrains = { rubble = 0 } }
  options.maps = {
    arena = { ".....", ".....", ".....", ".....", ".....", shape = "hex" },
    lane = {
      ".....",
      shape = "square4",
      objects = { { name = "door", class = "gate", x = 2, y = 0 } },
    },
    reef = square_mesh(),
  }
  return field.new(MAIN, hooks, options)
end

local function open(world, name)
  return world:eval("return ml.instance(...)", name or "arena")
end

local function inside(instance, x, y)
  return { instance = instance, x = x, y = y }
end

local function status_of(world, source, ...)
  return world:eval("local _, status = " .. source .. " return status", ...)
end

describe("an instance", function()
  it("is an entity, with a map", function()
    local world = new_world('ml.entity("match", { arena = "ref instance" })')
    local arena = open(world)
    open(world, "lane")
    assert.same({ "instance", "arena", 5, 5 }, { arena.kind, arena.map, arena.width, arena.height })
    assert.same({ arena }, world:find("instance", { map = "arena" }))
    assert.equal(arena, world:spawn("match", { arena = arena }).arena)
    assert.equal(arena, world:get(arena.id))
    assert.equal(2, world:status().instances)
  end)

  it("can be entered and marched in by the handler that opens it", function()
    local world = new_world()
    local army = world:spawn("army", { at = at(0, 0) })
    local arena = world:eval(
      [[
      local army, arena = ..., ml.instance("arena")
      army:place({ instance = arena, x = 0, y = 0 })
      army:march("go", { x = 2, y = 4 })
      return arena
    ]],
      army
    )
    assert.equal(arena, army.instance)
    assert.equal(4, army.arrives_in) -- by hexes; the main map's squares would take 6
    walk(world, army)
    assert.same({ "arrive 2 4" }, log(world))
  end)

  it("may be a navmesh in a world of tiles", function()
    local world = new_world()
    local army = world:spawn("army", { at = inside(open(world, "reef"), 1.5, 1) })
    army:march("go", at(4.5, 5))
    assert.equal(5, army.arrives_in)
    world:advance(2.5)
    assert.same({ 3, 3 }, { army.x, army.y })
  end)

  it("takes a bare place as its movers' own, and lets them out by any other", function()
    local world = new_world()
    local arena, city = open(world), world:spawn("city", { at = at(6, 2) })
    local army = world:spawn("army", { instance = arena, x = 1, y = 1 })
    army:place(at(2, 2))
    assert.equal(arena, army.instance)
    for _, way_out in ipairs({
      "(...)",
      "{ instance = false, x = 1, y = 1 }",
      "ml.map.free_near((...))",
    }) do
      army:place(inside(arena, 0, 0))
      world:eval("select(2, ...):place(" .. way_out .. ")", city, army)
      assert.is_nil(army.instance)
    end
    army:place(inside(arena, 0, 0))
    army:place(nil)
    assert.same({}, { army.instance, army.x })
  end)

  it("gives hooks and fields places that keep their map", function()
    local world = new_world([[
      ml.tiles({ trodden = "bool" })
      ml.entity("flag", { spot = "tile?" })
      function go.on_arrive(_, target)
        ml.tile(target).trodden = true
        ml.spawn("mine", { at = ml.spawn("flag", { spot = target }).spot })
      end
    ]])
    local arena = open(world)
    local army = world:spawn("army", { at = inside(arena, 0, 0) })
    army:march("go", at(1, 0))
    walk(world, army)
    assert.equal(arena, world:find("mine")[1].instance)
    assert.is_true(world:read("return ml.tile(...).trodden", inside(arena, 1, 0)))
    assert.is_false(world:read("return ml.tile(...).trodden", at(1, 0)))
    assert.is_false(world:read("return ml.tile(...).trodden", inside(open(world), 1, 0)))
  end)

  it("has its own blockers, gates, terrain and free tiles, also after a restart", function()
    local world = new_world()
    local red, blue = world:spawn("team"), world:spawn("team")
    local held, ruined, empty = open(world, "lane"), open(world, "lane"), open(world, "lane")
    world:spawn("city", { at = inside(held, 2, 0), team = red })
    world:eval('ml.map.set_terrain(..., "rubble")', inside(ruined, 1, 0))
    local function passes(instance, team)
      return world:route(inside(instance, 0, 0), at(4, 0), { as = team }) ~= nil
    end
    for _ = 1, 2 do
      assert.same({ true, false }, { passes(held, red), passes(held, blue) })
      assert.same({ false, true, true }, { passes(ruined), passes(empty), passes(false) })
      world:restart()
    end
    red:let_pass(blue)
    assert.is_true(passes(held, blue))
    world:spawn("city", { at = inside(empty, 3, 0), team = red })
    assert.is_true(passes(empty, blue))
    assert.equal(3, world:read("return ml.map.free_near(...).x", inside(held, 3, 0)))
    assert.equal(4, world:read("return ml.map.free_near(...).x", inside(empty, 3, 0)))
  end)

  it("reroutes only its own marches", function()
    local world = new_world()
    local armies = {}
    for index, instance in ipairs({ open(world), open(world), false }) do
      armies[index] = world:spawn("army", { at = inside(instance, 0, 2) })
      armies[index]:march("go", at(4, 2))
    end
    local plans = { armies[2].waypoints, armies[3].waypoints }
    world:spawn("city", { at = inside(armies[1].instance, 3, 2) })
    world:tick()
    assert.is_true(#armies[1].waypoints > 2)
    assert.same(plans, { armies[2].waypoints, armies[3].waypoints })
  end)

  it("has searches of its own in the queue", function()
    local limits = { route_work_per_handler = 1, route_work_per_tick = 1 }
    local world = new_world(nil, { settings = { limits = limits } })
    local army = world:spawn("army", { at = inside(open(world), 0, 0) })
    army:march("go", at(2, 4))
    assert.equal("waiting", army.state)
    world:advance_until(function()
      return army.state == "moving"
    end)
    assert.near(4, army.arrives_in, 0.01)
  end)

  it("has its own regions and gates on the way", function()
    local world = new_world(
      "function go.on_gate(army, gate) log(gate.name, gate.instance == army.instance) end"
    )
    local army = world:spawn("army", { at = inside(open(world, "lane"), 0, 0) })
    army:march("go", at(4, 0))
    walk(world, army)
    assert.same({ "door true", "arrive 4 0" }, log(world))
  end)
end)

describe("between maps", function()
  it("there is no route, march, distance or dock", function()
    local world = new_world()
    local army = world:spawn("army", { at = inside(open(world), 1, 1) })
    local mine = world:spawn("mine", { at = at(1, 1) })
    assert.equal("other_map", status_of(world, '(...):try_march("go", select(2, ...))', army, mine))
    assert.equal("other_map", status_of(world, "ml.route(...)", army, mine))
    assert.equal("other_map", status_of(world, "ml.route(...)", army, at(3, 3), { via = { mine } }))
    assert.is_true(world:read("return ml.distance(...) == math.huge", army, mine))
    assert.equal(3, world:read("return ml.distance(...)", at(2, 4), army))
    assert_raises(function()
      army:march("go", mine)
    end, "on another map")
    assert_raises(function()
      army:dock(mine)
    end, "on another map")
  end)

  it("a query by place keeps to one, and sees the handler's own moves", function()
    local world = new_world()
    local arena = open(world)
    local home, away =
      world:spawn("army", { at = at(1, 1) }), world:spawn("army", { at = inside(arena, 1, 1) })
    world:spawn("army", { at = inside(open(world), 1, 1) })
    away:march("go", at(4, 4))
    assert.same({ home }, world:find("army", { near = at(1, 1) }))
    assert.same({ away }, world:find("army", { near = inside(arena, 1, 1), within = 2 }))
    assert.same({ away }, world:find("army", { instance = arena, near = at(1, 1) }))
    assert.same({ home }, world:find("army", { instance = false }))
    assert.equal(3, #world:find("army"))
    local counts = world:eval(
      [[
      local army, arena = ...
      army:place({ instance = arena, x = 1, y = 1 })
      return { #ml.find("army", { near = { x = 1, y = 1 } }), #ml.find("army", { near = army }) }
    ]],
      home,
      arena
    )
    assert.same({ 0, 2 }, counts)
  end)

  it("triggers see nothing, and tell of one who leaves for another", function()
    local world = new_world([[
      ml.trigger("watch", { watcher = "mine", sees = "army", radius = 2,
        on_enter = function(mine) log("enter", mine.instance and mine.instance.map) end,
        on_leave = function(mine) log("leave", mine.instance and mine.instance.map) end,
      })
    ]])
    local arena, army = open(world), world:spawn("army")
    world:spawn("mine", { at = at(1, 1) })
    world:spawn("mine", { at = inside(arena, 1, 1) })
    for _, instance in ipairs({ false, arena, open(world), arena }) do
      army:place(inside(instance, 2, 1))
      world:tick()
      world:restart()
    end
    arena:remove()
    world:tick()
    assert.same(
      { "enter", "leave", "enter arena", "leave arena", "enter arena", "leave" },
      log(world)
    )
  end)

  it("a target is lost, and a guest goes along", function()
    local world = new_world(LOST)
    local hunter, ship =
      world:spawn("army", { at = at(0, 0) }), world:spawn("army", { at = at(6, 2) })
    local guest, arena = world:spawn("army", { at = at(6, 2) }), open(world)
    guest:dock(ship)
    hunter:march("go", ship)
    ship:place(inside(arena, 3, 3))
    world:tick()
    assert.same({ "lost 0" }, log(world))
    assert.same({ arena, ship, 3 }, { guest.instance, guest.host, guest.x })
  end)

  it("a guest goes along with a host that appears at its home", function()
    local world = new_world()
    local arena = open(world)
    local ship = world:spawn("army", { at = inside(arena, 3, 3) })
    local guest = world:spawn("army", { at = ship })
    guest:dock(ship)
    ship:place(nil)
    local source = "local ship = ...; ship:go_home(); return ship.guests[1].instance"
    assert.equal(arena, world:eval(source, ship))
  end)

  it("an order ends, even a paused one", function()
    local world = new_world()
    local army = world:spawn("army", { at = at(0, 0) })
    army:march("go", at(6, 2), { wait = true })
    army:place(inside(open(world), 0, 0))
    assert.is_false(army:resume())
    assert.is_nil(army.target)
  end)

  it("an army cannot walk home, and stops where it would have", function()
    local world = new_world()
    local arena, army = open(world), world:spawn("army", { at = at(0, 0) })
    local mine = world:spawn("mine", { at = inside(arena, 4, 0) })
    army:place(inside(arena, 0, 0))
    assert.equal("other_map", status_of(world, "(...):go_home()", army))
    army:march("go", mine)
    world:advance(1)
    mine:remove()
    world:advance(5)
    assert.same({ arena, "waiting", 1 }, { army.instance, army.state, army.x })
    army:wander("go", 2)
    assert.equal("moving", army.state)
  end)
end)

describe("removing an instance", function()
  it("takes what stood in it off the map, and its marches are lost", function()
    local world = new_world(LOST)
    local arena = open(world)
    local mine = world:spawn("mine", { at = inside(arena, 4, 4) })
    local walker, guest =
      world:spawn("army", { at = inside(arena, 0, 0) }), world:spawn("army", { at = mine })
    walker:march("go", mine)
    guest:march("go", mine, { wait = true })
    guest:dock(mine)
    arena:remove()
    world:advance(10)
    assert.same({ "leave mine 0.1", "lost", "lost" }, log(world))
    for _, entity in ipairs({ mine, walker, guest }) do
      assert.same({ "waiting" }, { entity.state, entity.x, entity.instance })
    end
    assert.gone(arena)
  end)

  it("sends armies with no on_lost home, unless that was in it", function()
    local world = new_world()
    local arena, visitor = open(world), world:spawn("army", { at = at(5, 2) })
    local native = world:spawn("army", { at = inside(arena, 0, 0) })
    visitor:place(native)
    visitor:march("go", at(4, 4))
    native:march("go", at(4, 4))
    arena:remove()
    world:advance(1)
    assert.same({ "home 5 2" }, log(world))
    assert.same({ "waiting" }, { native.state, native.x })
  end)

  it("leaves nothing of it stored", function()
    local world = new_world('ml.tiles({ level = "int" }) ml.on("bell", print)')
    local hash = world:status().state_hash
    local arena = open(world)
    local city = world:spawn("city", { at = inside(arena, 1, 1) })
    world:eval('ml.map.set_terrain(..., "rubble") ml.tile(...).level = 3', inside(arena, 2, 2))
    arena:after(100, "bell")
    arena:remove()
    city:remove()
    assert.equal(hash, world:status().state_hash)
  end)

  it("may happen in the handler that opened it, and is undone with one that fails", function()
    local world = new_world()
    local army = world:spawn("army", { at = at(0, 0) })
    local source = [[
      local army, fails = ...
      local arena = army.instance or ml.instance("arena")
      ml.map.set_terrain({ instance = arena, x = 3, y = 3 }, "rubble")
      ml.spawn("city", { at = { instance = arena, x = 2, y = 2 } })
      army:place({ instance = arena, x = 0, y = 0 })
      arena:remove()
      assert(not fails)
    ]]
    world:eval(source, army)
    assert.is_nil(army.x)
    local arena = open(world)
    army:place(inside(arena, 1, 1))
    assert.error(function()
      world:eval(source, army, true)
    end)
    assert.same({ arena, 1 }, { army.instance, army.x })
  end)

  it("shows no hook a tile of it, and drops a change to one that was not yet stored", function()
    local world = new_world([[
      ml.tiles({ level = "int", loot = "list string" })
      function go.on_lost() log("tiles", #ml.find("tile")) end
    ]])
    local arena = open(world)
    world:eval("ml.tile(...).level = 1", inside(arena, 1, 1))
    world:spawn("army", { at = inside(arena, 0, 0) }):march("go", at(4, 4))
    world:eval('ml.tile(...).loot[1] = "key"; (...).instance:remove()', inside(arena, 2, 2))
    assert.same({ "tiles 0" }, log(world))
    assert.same({}, world:find("tile"))
  end)

  it("undocks a guest that has no home", function()
    local world = new_world()
    local guest, mine = world:spawn("army"), world:spawn("mine", { at = inside(open(world), 1, 1) })
    guest:place(mine)
    guest:dock(mine)
    mine.instance:remove()
    assert.same({ "waiting" }, { guest.state, guest.host, guest.x })
    assert_raises(function()
      guest:go_home()
    end, "has never been on the map")
  end)

  it("fits a handler's budget, however much is in it", function()
    local settings = { terrains = { rubble = 0 }, limits = { instructions = 10000 } }
    local world = field.new(
      MAIN,
      [[
      ml.tiles({ level = "int" })
      ml.command("close", { run = function() ml.find("instance")[1]:remove() end })
    ]],
      { settings = settings, maps = { arena = field.open(20, 20) } }
    )
    local arena = open(world)
    for y = 0, 19 do
      world:eval(
        [[
        local arena, y = ...
        for x = 0, 19 do
          local place = { instance = arena, x = x, y = y }
          ml.map.set_terrain(place, "rubble")
          ml.tile(place).level = 1
        end
      ]],
        arena,
        y
      )
    end
    assert.is_true(world:command(world:login("ann"), "close").ok)
    assert.gone(arena)
  end)

  it("may happen as a guest leaves for its home there", function()
    local world = new_world("function go.on_leave(army) army.instance:remove() end")
    local mine = world:spawn("mine", { at = inside(open(world), 1, 1) })
    local guest = world:spawn("army", { at = mine })
    guest:march("go", mine, { wait = true })
    guest:dock(mine)
    assert.equal("other_map", status_of(world, "(...):go_home()", guest))
    assert.same({ "waiting" }, { guest.state, guest.x })
  end)

  it("is the same by another entity's `remove`", function()
    local world = new_world()
    local arena = open(world)
    local mine = world:spawn("mine", { at = inside(arena, 1, 1) })
    world:eval("local mine, arena = ...; mine.remove(arena)", mine, arena)
    assert.gone(arena)
    assert.is_nil(mine.x)
  end)

  it("makes its places errors, and never places on the main map", function()
    local world = new_world()
    local arena, army = open(world), world:spawn("army", { at = at(0, 0) })
    arena:remove()
    assert_raises(function()
      army:place(inside(arena, 1, 1))
    end, "instance, entity %d+, no longer exists")
  end)
end)

describe("instances", function()
  for source, message in pairs({
    ['ml.instance("arna")'] = 'has no "arna".*Did you mean "arena"',
    ['ml.instance("")'] = 'has no ""',
    ['ml.spawn("instance")'] = "use ml.instance",
    ['ml.spawn("army", { instance = ml.instance("arena") })'] = "instance needs a place in it",
    ['ml.spawn("army", { instance = ml.instance("arena"), x = 6, y = 0 })'] = "is off the map",
    ['ml.spawn("army", { at = { instance = 7, x = 1, y = 0 } })'] = "must be an instance",
    ['ml.spawn("army", { at = { x = 0, y = 0 } }).instance = ml.instance("arena")'] = "use :place",
    ['ml.spawn("army", { at = { x = 0, y = 0 } })["$instance"] = ml.spawn("team")'] = "cannot be set",
    ['ml.instance("arena")["$map"] = "lane"'] = "cannot be set",
    ['ml.spawn("army"):place(ml.instance("arena"))'] = "is a whole map.*instance = ",
    ['ml.spawn("army", { instance = false, at = ml.map.object("door", ml.instance("lane")) })'] = "not on the main map",
    ['ml.spawn("flag", { spot = { instance = 7, x = 1, y = 0 } })'] = "spot.instance must be an instance",
    ['ml.instance("arena", { owner = ml.spawn("team") })'] = "takes only the name",
    ['ml.map.objects(ml.instance("arena"))'] = "ml.map.objects%(nil, instance%)",
    ['ml.map.object("dor", ml.instance("lane"))'] = 'the map "lane" has no object "dor"',
    ['ml.instance("arena"):admit(ml.spawn("army"))'] = "only a player or a team",
    ['ml.map.ring({ instance = ml.instance("reef"), x = 1, y = 1 })'] = "needs a map of tiles",
  }) do
    it("say what is wrong with " .. source, function()
      assert_raises(function()
        new_world('ml.entity("flag", { spot = "tile?" })'):eval(source)
      end, message)
    end)
  end

  it("are named in a place, and not beside it", function()
    local world = new_world('ml.tiles({ level = "int" })')
    local arena = open(world)
    for _, call in ipairs({
      "ml.map.terrain(place, arena)",
      'ml.map.set_terrain(place, "rubble", arena)',
      "ml.map.reset_terrain(place, arena)",
      "ml.map.objects_at(place, arena)",
      "ml.map.ring(place, 1, arena)",
      "ml.map.free_near(place, nil, arena)",
      "ml.map.connected(place, nil, arena)",
      "ml.tile(place, arena)",
      'ml.spawn("army"):place(place, arena)',
    }) do
      assert_raises(function()
        world:eval("local place, arena = ...; " .. call, at(1, 1), arena)
      end, "put the instance in the place")
    end
  end)

  it("are at most limits.instances", function()
    local world = new_world(nil, { settings = { limits = { instances = 2 } } })
    local first = open(world)
    open(world)
    assert_raises(function()
      open(world)
    end, "2 instances are open, which is limits.instances")
    first:remove()
    assert.equal("arena", open(world).map)
  end)

  it("can be given to a running game, and taken away once they are closed", function()
    local world = field.new(MAIN)
    local army = world:spawn("army", { at = at(0, 0) })
    army:march("go", at(6, 2))
    assert_raises(function()
      open(world)
    end, "Give it some")
    assert(world:reload({ maps = { arena = { "..." } } }))
    local arena = open(world)
    local visitor = world:spawn("army", { at = inside(arena, 1, 0) })
    assert.matches(
      "an instance of it is open",
      select(2, world:reload({ maps = { arena = false } }))
    )
    arena:remove()
    assert(world:reload({ maps = { arena = false } }))
    walk(world, army)
    assert.same({ "arrive 6 2" }, log(world))
    assert.is_nil(visitor.instance)
  end)

  local OWN = [[
    local ml = require("marchland")
    ml.entity("instance", { level = "int" })
    ml.entity("hero", { instance = "int", spot = "tile?" })
  ]]

  it("leave a game without maps its own kind and fields of that name", function()
    local world = testing.world({ rules = OWN })
    local own = world:spawn("instance", { level = 3, at = at(1, 1) })
    local hero = world:spawn("hero", { instance = 7, x = 2, y = 2, spot = inside(own, 4, 4) })
    hero:place(inside(own, 3, 3))
    assert.same({ 7, 3, at(4, 4) }, { hero.instance, hero.x, hero.spot })
    assert.same({ hero }, world:find("hero", { instance = 7, near = inside("any", 3, 3) }))
  end)

  it("yield those names in a game with maps too", function()
    local world = testing.world({ rules = OWN })
    local own = world:spawn("instance", { level = 3 })
    assert(world:reload({ maps = { arena = { "..." } } }))
    local arena = open(world)
    local hero = world:spawn("hero", { instance = 7, at = inside(arena, 1, 0) })
    assert.same({ own }, world:find("instance"))
    assert.same({ arena }, world:find("$instance"))
    assert.equal(7, hero.instance)
    assert.same({ hero }, world:find("hero", { near = inside(arena, 0, 0) }))
    assert.same({ "instance", "$instance" }, { own.kind, arena.kind })
    local other = world:spawn("hero", { ["$instance"] = arena, near = at(2, 0) })
    assert.same({ arena, 2 }, { other["$instance"], other.x })
    local filter = { ["$instance"] = arena, near = at(2, 0), within = 0 }
    assert.same({ other }, world:find("hero", filter))
  end)

  it("take the name of a game's own kind once that is renamed", function()
    local world = testing.world({ rules = OWN })
    local own = world:spawn("instance", { level = 3 })
    assert(world:reload({
      maps = { arena = { "..." } },
      rules = OWN:gsub('"instance", (%b{})', '"dungeon", %1, { was = "instance" }'),
    }))
    assert.same({ "dungeon", 3, "instance" }, { own.kind, own.level, open(world).kind })
  end)
end)
