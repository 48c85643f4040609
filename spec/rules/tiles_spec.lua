local testing = require("marchland.testing")

local RULES = [[
  local ml = require("marchland")
  ml.tiles({ level = { "int>=0", default = 1, see = "all" }, flags = "list string" })
  ml.entity("army", {})
  ml.march("go", { speed = 10, on_arrive = function(army, place)
    ml.tile(place).owner = army.owner
  end })
  ml.command("occupy", {
    args = { at = "tile" },
    run = function(player, args)
      local tile = ml.tile(args.at)
      if tile.owner then ml.refuse("taken") end
      if #ml.find("tile", { team = player.team }) >= 3 then ml.refuse("at the cap") end
      tile.owner = player
    end,
  })
]]

describe("ml.tile", function()
  local world
  local function on_tile(source, ...)
    return world:eval("local tile = ml.tile({ x = 3, y = 4 }); " .. source, ...)
  end
  before_each(function()
    world = testing.world({ rules = RULES, workers = 2 })
  end)

  it("stores nothing for a read, or for a write of the default", function()
    local before = world:status().entities
    assert.same(
      { 1, 0, "tile", 3 },
      on_tile([[
        tile.level, tile.owner = 1, nil
        tile:remove()
        return { tile.level, #tile.flags, tile.kind, tile.x, tile.id, tile.team }
      ]])
    )
    assert.equal(before, world:status().entities)
  end)

  it("becomes one entity, however many hold it", function()
    assert.equal(
      7,
      on_tile("local twin = ml.tile(tile); tile.level = 5; twin:add('level', 2); return tile.level")
    )
    world:restart()
    local stored = world:find("tile")
    assert.same({ 1, 3, 4, 7 }, { #stored, stored[1].x, stored[1].y, stored[1].level })
    assert.equal(stored[1], on_tile("return tile"))
  end)

  it("is stored by a change to a list in place", function()
    on_tile("table.insert(tile.flags, 'a')")
    assert.same({ "a" }, on_tile("return tile.flags"))
    on_tile("tile:remove()")
    on_tile(
      "local flags = tile.flags; flags[1] = 'b'; tile.level = 2; table.insert(tile.flags, 'c')"
    )
    assert.same({ "b", "c" }, on_tile("return tile.flags"))
  end)

  it("is free again once removed", function()
    on_tile("tile.level = 5; tile:remove()")
    assert.same({ 1, 0 }, { on_tile("return tile.level"), #world:find("tile") })
  end)

  it("takes up no room", function()
    on_tile("tile.level = 5")
    local army = on_tile("return ml.spawn('army', { near = tile })")
    assert.same({ 3, 4 }, { army.x, army.y })
  end)

  it("can be marched to before it is stored", function()
    local li = world:login("li")
    on_tile("ml.spawn('army', { x = 0, y = 0, owner = ... }):march('go', tile)", li)
    world:advance(5)
    assert.equal(li, on_tile("return tile.owner"))
  end)

  it("holds a team to its cap, and a tile to one owner, within a tick", function()
    local team, results = world:spawn("team"), {}
    local players = { world:login("li"), world:login("wu") }
    players[1].team, players[2].team = team, team
    for x = 1, 4 do
      for _, player in ipairs(players) do
        table.insert(results, world:queue(player, "occupy", { at = { x = x * 15, y = 1 } }))
      end
    end
    world:tick()
    local granted = 0
    for _, result in ipairs(results) do
      granted = granted + (result().ok and 1 or 0)
    end
    assert.same({ 3, 3 }, { granted, #world:find("tile", { team = team }) })
  end)

  for source, message in pairs({
    ["tile.levle = 2"] = 'tile (3, 4) has no field "levle". Did you mean "level"?',
    ["tile.level = -1"] = "level must be at least 0",
    ["ml.tile({ x = 64, y = 0 })"] = "(64, 0), is off the map",
    ["ml.spawn('tile', { at = tile })"] = "write to ml.tile(place)",
    ["tile.level = 2; ml.tile(tile):place({ x = 1, y = 1 })"] = "cannot move",
  }) do
    it("refuses " .. source, function()
      assert.matches(message, select(2, pcall(on_tile, source)), 1, true)
      assert.same({}, world:find("tile"))
    end)
  end
end)
