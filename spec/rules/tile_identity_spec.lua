-- A tile is one value, before and after its first write.
local assert_raises = require("spec.rules.assert_raises")
local testing = require("marchland.testing")

local RULES = [[
  local ml = require("marchland")
  ml.tiles({ level = "int", links = "map ref int" })
  ml.entity("player", { land = "ref tile", lands = "list ref tile", rents = "map ref int", memo = "any" })
  ml.entity("cart", {})
  ml.march("go", { speed = 10, on_arrive = function(_, tile) tile.level = 7 end })
  ml.on("built", function(_, tile, more)
    assert(tile == more.tile and tile == ml.tile(tile))
    tile.level = 7
  end)
  ml.query("look", { run = function(player) return { at = ml.tile({ x = 3, y = 4 }) } end })
]]
local MAP = { "......", "......", "......", "......", "......" }

for _, where in ipairs({ "the main map", "an instance" }) do
  for when, first in pairs({ before = "", after = "tile.level = 1; " }) do
    describe(("a tile on %s, %s its first write,"):format(where, when), function()
      local world, li, arena
      local function run(source)
        local start = "local player, arena = ...; local here = { x = 3, y = 4, instance = arena }; "
        return world:eval(start .. "local tile = ml.tile(here); " .. first .. source, li, arena)
      end
      setup(function()
        world =
          testing.world({ rules = RULES, maps = where == "an instance" and { arena = MAP } or nil })
        li = world:login("li")
        arena = where == "an instance" and world:eval('return ml.instance("arena")') or nil
      end)
      before_each(function()
        world:eval('for _, cart in ipairs(ml.find("cart")) do cart:remove() end')
        world:eval('for _, tile in ipairs(ml.find("tile")) do tile:remove() end')
      end)

      for name, source in pairs({
        ["a timer's argument"] = 'player:after(1, "built", tile, { tile = tile })',
        ["a message's argument"] = 'player:send("built", tile, { tile = tile })',
        ["a march's target"] = [[local cart = ml.spawn("cart", { x = 0, y = 0, instance = arena })
          cart:march("go", tile); assert(cart.target == tile)]],
      }) do
        it("takes the write of whoever gets it as " .. name, function()
          run(source)
          assert.equal(when == "before" and 0 or 1, #world:find("tile"))
          world:restart()
          world:advance(2)
          assert.entity(world:find("tile")[1], { x = 3, y = 4, level = 7, instance = arena })
        end)
      end

      for keep, kept in pairs({
        ["player.land = tile"] = "player.land",
        ["player.lands = { tile }"] = "player.lands[1]",
        ["table.insert(player.lands, tile)"] = "player.lands[1]",
        ["player.rents[tile] = 5"] = "next(player.rents)",
        ["player.memo = {}; player.memo[tile] = 1"] = "next(player.memo)",
        ["ml.tile({ x = 0, y = 0 }).links[tile] = 1"] = "next(ml.tile({ x = 0, y = 0 }).links)",
        ['player.memo = ml.spawn("cart", { owner = tile })'] = "player.memo.owner",
        ['player.memo = ml.spawn("cart", { at = tile }); player.memo:dock(tile)'] = "player.memo.host",
      }) do
        it("is itself after " .. keep, function()
          assert.is_true(run(("%s; return %s == tile"):format(keep, kept)))
          local stored =
            world:find("tile", { near = { x = 3, y = 4, instance = arena }, within = 0 })
          assert.equal(assert(stored[1]), world:read("local player = ...; return " .. kept, li))
        end)
      end

      it("is kept in a letter or data of no type as its id, or else as its place", function()
        run('player.memo = { tile }; ml.mail.send(player, "deed", { tile })')
        assert.equal(when == "before" and 0 or 1, #world:find("tile"))
        local kept = { world:find("tile")[1] or { x = 3, y = 4, ["$instance"] = arena } }
        assert.same({ kept, kept }, { li.memo, world:mail(li)[1].data })
      end)

      it("finds the marches that have it as their target, until they stop", function()
        local counts = run([[
          local cart, counts = ml.spawn("cart", { x = 0, y = 0, instance = arena }), {}
          local function count()
            counts[#counts + 1] = #ml.find("cart", { target = ml.tile(here) })
          end
          cart:march("go", tile); count()
          tile.level = 2; count()
          cart:march("go", { x = 1, y = 0 }); count()
          tile:remove(); cart:march("go", ml.tile(here)); count()
          cart:stop(); count()
          return counts
        ]])
        assert.same({ 1, 1, 0, 1, 0 }, counts)
      end)

      it("takes a spec's write", function()
        local tile = run("return tile")
        tile.level = tile.level + 4
        world:eval("(...):add('level', 1)", tile)
        assert.equal(when == "before" and 5 or 6, world:find("tile")[1].level)
      end)

      it("equals every other handle and what is found, and is the same key", function()
        local same = run([[
          local seen, twin = { [tile] = "seen" }, ml.tile(here)
          twin.level = 2
          local found = ml.find("tile", { level = 2 })[1]
          player.land = found
          return { tile == twin, tile == ml.tile(here), tile == found, tile == ml.get(tile.id),
            seen[found], ml.find("player", { land = tile })[1] == player }
        ]])
        assert.same({ true, true, true, true, "seen", true }, same)
      end)

      it("is a place on its own map", function()
        local found = run([[
          local cart = ml.spawn("cart", { at = tile })
          cart.home = tile
          return { cart.instance == arena, cart.home.x, ml.distance({ x = 3, y = 3 }, tile),
            ml.route(tile, { x = 3, y = 3 }).cost, #ml.map.connected(tile, { limit = 1 }):outside({ tile }) }
        ]])
        assert.same({ true, 3, 1, 1, 0 }, found)
      end)

      it("is sent as its id, or until it has one as its place", function()
        run('ml.notify(player, "n", { at = tile })')
        local place = { x = 3, y = 4, ["$instance"] = arena }
        assert.same({ at = world:find("tile")[1] or place }, table.remove(world.notices).data)
      end)
    end)
  end
end

describe("a tile that is not stored", function()
  local world, li
  before_each(function()
    world = testing.world({ rules = RULES })
    li = world:login("li")
  end)

  it("can be a query's answer", function()
    assert.same({ at = { x = 3, y = 4 } }, world:query(li, "look").value)
  end)

  it("is itself when a parallel step gives it to `finish`", function()
    assert(
      world:reload(
        RULES
          .. [[ml.parallel("survey", { over = "player",
      step = function() return ml.tile({ x = 3, y = 4 }) end,
      finish = function(results) assert(not results[1].value.id); results[1].value.level = 7 end })]]
      )
    )
    world:eval('ml.start("survey")')
    world:advance(2)
    assert.entity(world:find("tile")[1], { x = 3, y = 4, level = 7 })
  end)

  it("matches nothing in a filter", function()
    assert.same({}, world:read('return ml.find("player", { land = ml.tile({ x = 3, y = 4 }) })'))
  end)

  it("is a new one after its removal, and drops out of what kept it", function()
    local source = [[
      local player, tile = ..., ml.tile({ x = 3, y = 4 })
      player.lands = { tile }
      player.lands[1]:remove()
      local count = #player.lands
      tile.level = 5
      return { count, ml.tile(tile).level, #player.lands }
    ]]
    assert.same({ 0, 5, 0 }, world:eval(source, li))
  end)

  it("says so where it needs an id", function()
    for source, pattern in pairs({
      ["ml.snapshot(tile)"] = "tile %(3, 4%), is not stored. Write to it first",
      ['ml.notify(tile, "n")'] = "is not stored",
      ["return { [tile] = 1 }"] = "has no id, so it cannot be the key",
    }) do
      assert_raises(function()
        world:eval("local tile = ml.tile({ x = 3, y = 4 }); " .. source)
      end, pattern)
    end
  end)

  it("gives one hash on any number of workers", function()
    local rules = RULES
      .. [[ml.command("work", { run = function(player)
        local tile = ml.tile({ x = math.random(0, 5), y = math.random(0, 3) })
        local choice = math.random(4)
        if choice == 1 then player:after(0.2, "built", tile, { tile = tile })
        elseif choice == 2 then player.rents[tile] = tile.level
        elseif choice == 3 then table.insert(player.lands, tile)
        else
          for _, land in ipairs(player.lands) do
            land:cancel("built"); land.level = #player.lands
            if math.random(2) == 1 then land:remove(); return #player.lands end
          end
        end
      end })]]
    local function play(workers, shuffle)
      world =
        testing.world({ rules = rules, workers = workers, shuffle = shuffle, allow_faults = true })
      local players = { world:login("a"), world:login("b"), world:login("c") }
      for step = 1, 900 do
        world:queue(players[step % 3 + 1], "work", {}, tostring(step))
        if step % 9 == 0 then world:tick() end
      end
      return world:status().state_hash
    end
    assert.equal(play(1), play(3, 11))
  end)
end)
