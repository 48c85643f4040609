local Mirror = require("marchland.testing.mirror")
local cjson = require("cjson")
local field = require("spec.march.field")
local maps = require("spec.sync.maps")
local testing = require("marchland.testing")
local view = require("marchland.view")

local SETTINGS = { terrains = { bridge = 1, rubble = 0 } }
local FILL = [[
local instance, name, width, from, to, step = ...
local places = {}
for tile = from, to, step or 1 do
  places[#places + 1] = { instance = instance, x = tile % width, y = math.floor(tile / width) }
end
if name then ml.map.set_terrain(places, name) else ml.map.reset_terrain(places) end
]]

local function start(map, arena)
  local world =
    testing.world({ rules = "", map = map, maps = { arena = arena or map }, settings = SETTINGS })
  local li = world:login("li")
  return world, li, world:eval('local it = ml.instance("arena"); it:admit(...) return it', li)
end

local function of_maps(messages)
  local found = {}
  for _, message in ipairs(messages) do
    if message.op == "map" or message.op == "terrain" then found[#found + 1] = message end
  end
  return found
end

local function region(name, x, width)
  return { name = name, class = "region", x = x, y = 0, width = width, height = 2 }
end

describe("a client's terrain", function()
  it("is sent as runs of the tiles that changed", function()
    local world, li = start({ "....", "~~~~", "~~~~" })
    local watcher = world:watch(li)
    assert.same({}, of_maps(watcher:catch_up()))
    world:eval(FILL, false, "bridge", 4, 6, 9)
    local sent = of_maps(watcher:catch_up())
    local bridge = sent[1].tiles[4]
    assert.same({ { op = "terrain", tiles = { 2, 1, 2, bridge, 0, 2, 2, bridge } } }, sent)
    assert.same({ "bridge", 1 }, { watcher:terrain({ x = 3, y = 1 }) })
    assert.equal("bridge", world:watch(li):terrain({ x = 3, y = 1 }))
    world:eval(FILL, false, "plain", 4, 0, 3)
    assert.same({}, of_maps(watcher:catch_up()))
    world:eval(FILL, false, false, 4, 7, 7)
    assert.same({ "water", 0 }, { watcher:terrain({ x = 3, y = 1 }) })
  end)

  it("of an instance goes only to those who look into it", function()
    local world, li, arena = start(field.open(100, 100))
    local idle, other = world:watch(li), world:eval('return ml.instance("arena")')
    other:admit(li)
    world:eval(FILL, arena, "rubble", 100, 0, 9998, 2)
    assert.same({}, of_maps(idle:catch_up()))
    local sent = of_maps(idle:look({ instance = arena }))
    assert.same({ "arena", true, nil }, { sent[1].name, sent[2].more, sent[3].more })
    assert.equal("rubble", idle:terrain({ x = 98, y = 99 }))
    assert.equal(1, #of_maps(idle:look({ instance = other })))
    assert.equal("plain", idle:terrain({ x = 98, y = 99 }))
  end)

  it("goes by face on a navmesh", function()
    local world, li = start(maps.mesh(20, 2))
    local watcher = world:watch(li)
    world:eval('ml.map.set_terrain({ x = 3, y = 15 }, "rubble")')
    assert.same({ 2, 0, 1 }, { unpack(of_maps(watcher:catch_up())[1].tiles, 1, 3) })
    assert.equal("rubble", watcher:terrain({ x = 8, y = 11 }))
    assert.equal("ground", watcher:terrain({ x = 12, y = 11 }))
  end)

  it("follows an edit of the map, with only the objects that changed", function()
    local rows = { "....", "....", objects = { region("Wei", 0, 1), region("Shu", 1, 1) } }
    local world, li = start(rows)
    local watcher = world:watch(li)
    world:eval(FILL, false, "bridge", 4, 0, 0)
    watcher:catch_up()
    assert(world:reload({
      map = { "f..f", "...." },
      objects = { region("Wu", 2, 2), region("Shu", 1, 1) },
    }))
    local sent = of_maps(watcher:catch_up())
    assert.same({ 1, "terrain" }, { #sent, sent[1].op })
    assert.same({ "Wu", 1 }, { sent[1].objects[1].name, sent[1].objects[2] })
    assert.equal("bridge", watcher:terrain({ x = 0, y = 0 }))
    assert.equal("forest", watcher:terrain({ x = 3, y = 0 }))
    assert(world:reload("local _ = 1"))
    assert.same({}, of_maps(watcher:catch_up()))
  end)

  it("is fetched again in place of too many changes, however they came", function()
    local world, li = start(field.open(64, 64))
    local watcher = world:watch(li)
    local function ops()
      local sent = of_maps(watcher:catch_up())
      return #sent == 1 and sent[1].op
    end
    world:eval(FILL, false, "bridge", 64, 0, 1023)
    assert.equal("terrain", ops())
    world:eval(FILL, false, "bridge", 64, 1024, 2048)
    assert.equal("map", ops())
    for from = 0, 1999, 100 do
      world:eval(FILL, false, false, 64, from, from + 99)
    end
    assert.equal("map", ops())
    local forest = field.open(64, 64)
    for y = 1, 32 do
      forest[y] = ("f"):rep(64)
    end
    assert(world:reload({ map = forest }))
    assert.equal("map", ops())
    assert.same(
      { "forest", "bridge" },
      { watcher:terrain({ x = 0, y = 0 }), (watcher:terrain({ x = 0, y = 32 })) }
    )
  end)

  it("is fetched again in place of an edit that reaches very many instances", function()
    local world, li, arena = start({ "." }, field.open(32, 32))
    local watcher = world:watch(li)
    watcher:look({ instance = arena, rect = { 0, 0, 9, 9 } })
    local function edit(symbol, terrain)
      local rows = field.open(32, 32)
      for y = 2, 32 do
        rows[y] = symbol:rep(32)
      end
      assert(world:reload({ maps = { arena = rows } }))
      local sent = of_maps(watcher:catch_up())
      assert.equal(terrain, (watcher:terrain({ x = 5, y = 5 })))
      return sent[1].op
    end
    assert.equal("terrain", edit("f", "forest"))
    world:eval('for _ = 1, 300 do ml.instance("arena") end')
    assert.equal("map", edit(".", "plain"))
  end)
end)

describe("a client that fetches maps late, and reads its messages later", function()
  local SIDE = 12
  local TRUTH = [[
    local instance, side, names = ...
    names = {}
    for tile = 0, side * side - 1 do
      local place = { instance = instance, x = tile % side, y = math.floor(tile / side) }
      names[#names + 1] = table.concat({ ml.map.terrain(place) }, ":")
    end
    for _, object in ipairs(ml.map.objects(nil, instance or nil)) do names[#names + 1] = object.name end
    return names
  ]]

  local function random_map()
    local rows, symbols = { objects = {} }, ({ ".f", "f.=", "=s.", "." })[math.random(4)]
    for y = 1, SIDE do
      rows[y] = ("."):rep(SIDE):gsub(".", function()
        local which = math.random(#symbols)
        return math.random(9) == 1 and symbols:sub(which, which) or nil
      end)
    end
    for x = 0, 3 do
      if math.random(3) > 1 then table.insert(rows.objects, region("r" .. x, x, 1)) end
    end
    return rows
  end

  local function known(copy)
    local names = {}
    for tile = 0, SIDE * SIDE - 1 do
      names[#names + 1] = table.concat({ copy:terrain(tile % SIDE, math.floor(tile / SIDE)) }, ":")
    end
    for _, object in ipairs(copy:description().objects) do
      names[#names + 1] = object.name
    end
    return names
  end

  it("ends with the maps that the rules have", function()
    math.randomseed(3)
    local world, li, arena = start(random_map())
    local scene, clock, edits = view.scene(), 0, 0
    scene:step(0, 0, world.engine:snapshot())
    table.insert(world.on_tick, function()
      clock = clock + 1000
      scene:step(0, clock, (world.engine:changes()))
    end)
    for _ = 1, 14 do
      local viewer, mirror, unread = scene:viewer(li.id), nil, {}
      assert(viewer:look({ instance = arena.id }))
      for step = 1, 12 do
        local tile = math.random(0, SIDE * SIDE - 9)
        if math.random(8) == 1 then
          local main = random_map()
          assert(
            world:reload({ map = main, objects = main.objects, maps = { arena = random_map() } })
          )
        else
          local name = ({ "bridge", "rubble", false })[math.random(3)]
          world:eval(FILL, math.random(2) == 1 and arena, name, SIDE, tile, tile + math.random(8))
        end
        if step == 12 or math.random(2) == 1 then viewer:update(true) end
        for _, text in ipairs((viewer:take())) do
          unread[#unread + 1] = text
          edits = edits + (cjson.decode(text).objects and 1 or 0)
        end
        mirror = mirror or (step == 12 or math.random(4) == 1) and Mirror.new(scene) or nil
        while mirror and unread[1] and (step == 12 or math.random(2) == 1) do
          mirror:receive(table.remove(unread, 1))
        end
      end
      assert.same(world:read(TRUTH, false, SIDE), known(assert(mirror).maps[0]))
      assert.same(world:read(TRUTH, arena, SIDE), known(assert(mirror).maps[arena.id]))
    end
    assert.is_true(edits > 10)
  end)
end)
