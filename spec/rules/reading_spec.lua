local assert_raises = require("spec.rules.assert_raises")
local testing = require("marchland.testing")

local MAP = {}
for y = 1, 24 do
  MAP[y] = ("."):rep(24)
end

local HARBOUR = [[
local ml = require("marchland")
ml.entity("player", { coins = "int", log = "list string", boat = "ref boat?" })
ml.entity("boat", { cargo = "map string int", sightings = "int" })
ml.tiles({ depth = "int", wrecks = "list string" })
ml.march("sail", { speed = 1 })
ml.on("tide", function() end)
ml.on("player_created", function(player)
  player.boat = ml.spawn("boat", { owner = player, at = { x = player.id % 20, y = 1 } })
  player.log = { "b", "a" }
end)
ml.command("sail", { args = { to = "tile" }, run = function(player, args)
  player.boat:march("sail", args.to)
  player.boat.sightings = #ml.find("boat", { near = player.boat, within = 6 })
  player.coins = player.coins + math.random(100)
  ml.after(math.random(5), "tide")
end })
ml.query("purse", { args = { times = "int>0?" }, about = "Your coins", run = function(player, args)
  return { coins = player.coins * (args.times or 1), log = player.log, boat = player.boat }
end })
ml.query("lookout", { run = function(player)
  local route = ml.route(player.boat, { x = 23, y = 23 })
  local near = ml.find("boat", { near = player.boat, within = 6 })
  return { now = ml.now(), y = player.boat.y, near = #near, far = route ~= nil, luck = math.random() }
end })
ml.query("cargo", { args = { boat = "ref boat" }, run = function(_, args) return args.boat.id end })
]]

local function harbour(more, options)
  options = options or {}
  options.map, options.rules = MAP, { ["rules/a.lua"] = HARBOUR, ["rules/b.lua"] = more }
  local world = testing.world(options)
  return world, world:login("li")
end

---A file with one query, whose body is on line 3.
local function probe(body)
  local source = 'local ml = require("marchland")\nml.query("probe", { run = function(player)\n'
  return source .. body .. "\nend })"
end

describe("ml.query", function()
  it("answers from the world as it is, and takes no time", function()
    local world, li = harbour()
    li.coins = 21
    local before = world:status()
    assert.same(
      { ok = true, value = { coins = 42, log = { "b", "a" }, boat = li.boat } },
      world:query(li, "purse", { times = 2 })
    )
    local after = world:status()
    for _, key in ipairs({ "sequence", "state_hash", "time", "events", "receipts" }) do
      assert.equal(before[key], after[key])
    end
  end)

  it("sees the time pass, and marches move, while no tick is stored", function()
    local world, li = harbour()
    world:eval('(...):march("sail", { x = (...).x, y = 21 })', li.boat)
    world:advance(10)
    local seen = world:query(li, "lookout").value
    assert.equal(world:now(), seen.now)
    assert.near(11, seen.y, 0.001)
  end)

  it("checks its arguments as a command does", function()
    local world, li = harbour()
    for _, args in ipairs({ { times = 0 }, { times = "2" }, { tims = 2 } }) do
      assert.equal("bad_argument", world:query(li, "purse", args).error.code)
    end
    assert.equal("bad_argument", world:query(li, "cargo", { boat = li }).error.code)
  end)

  it("does not let an argument name what fog hides", function()
    local world, li = harbour('require("marchland").sync({ fog = { vision = { boat = 2 } } })')
    local wu = world:login("wu")
    wu.boat:place({ x = 22, y = 22 })
    assert.equal(li.boat.id, world:query(li, "cargo", { boat = li.boat }).value)
    assert.equal("bad_argument", world:query(li, "cargo", { boat = wu.boat }).error.code)
  end)

  it("is no command, and a command is no query", function()
    local world, li = harbour()
    assert.equal("unknown_command", world:command(li, "purse").error.code)
    assert.equal("unknown_query", world:query(li, "sail").error.code)
    assert.matches("is a command", world:query(li, "sail").error.message)
    assert.matches('Did you mean "purse"', world:query(li, "prse").error.message)
  end)

  it("may refuse, and print", function()
    local world, li = harbour(probe('print("asked") ml.refuse("not %s", "now")'))
    assert.refused(world:query(li, "probe"), "not now")
    assert.same({ "rules/b.lua:3: asked" }, world.printed)
  end)

  it("names a mistake in its declaration", function()
    local function declaring(definition)
      return function()
        harbour('require("marchland").query(' .. definition .. ")")
      end
    end
    assert_raises(declaring('"purse", { run = print }'), "already declared, at rules/a.lua:17")
    assert_raises(declaring('"q", {}'), 'b.lua:1: ml.query "q".*run')
    assert_raises(declaring('"q", { args = { a = "ref bot" }, run = print }'), 'b.lua:1: .*"boat"')
  end)

  it("leaves the name `query` to a game", function()
    local world, li = harbour([[
      local ml = require("marchland")
      ml.entity("query", { query = "int" })
      ml.on("query", function(query) query.query = 7 end)
      ml.command("query", { run = function()
        local query = ml.spawn("query")
        query:send("query")
        return query
      end })
      ml.query("query", { run = function() return ml.find("query")[1].query end })
    ]])
    assert.accepted(world:command(li, "query"))
    world:tick()
    assert.equal(7, world:query(li, "query").value)
  end)

  it("follows reloads and restarts, and can be disabled", function()
    local world, li = harbour(probe("return 1"))
    assert(world:reload({ rules = { ["rules/b.lua"] = probe("return 2") } }))
    world:restart()
    assert.equal(2, world:query(li, "probe").value)
    for _, disabled in ipairs({ true, false }) do
      local reply = world:submit("disable", { name = "probe", disabled = disabled })
      world:tick()
      assert.equal("query probe", reply().value.name)
      assert.equal(disabled and "disabled" or nil, (world:query(li, "probe").error or {}).code)
    end
  end)

  it("changes no tick, on any number of workers", function()
    local function play(options, asks)
      local world, players, ticks = harbour(nil, options), {}, {}
      table.insert(world.on_tick, function()
        ticks[#ticks + 1] = world.engine:changes()
      end)
      for index = 1, 8 do
        players[index] = world:login("p" .. index)
      end
      for round = 1, 12 do
        for index, player in ipairs(players) do
          world:queue(player, "sail", { to = { x = round * index % 24, y = round * 7 % 24 } })
        end
        for _ = 1, 3 do
          world:advance(round / 3)
          for _, player in ipairs(asks and players or {}) do
            assert.is_true(world:query(player, "lookout").value.far)
          end
        end
      end
      world:close()
      return ticks
    end
    local expected = play({ workers = 1 }, false)
    assert.is_true(#expected > 20)
    assert.same(expected, play({ workers = 1 }, true))
    assert.same(expected, play({ workers = 3, shuffle = 5 }, true))
  end)
end)

describe("a query that goes too far", function()
  local CHANGES = {
    { "player.coins = 1", "set coins of player %d+" },
    { 'player:add("coins", 1)', "set coins of player %d+" },
    { "table.sort(player.log)", "change log of player %d+" },
    { "player.boat.cargo.tea = 1", "change cargo of boat %d+" },
    { 'ml.spawn("boat")', 'spawn a "boat"' },
    { "player.boat:remove()", 'remove a "boat"' },
    { "player.boat:place({ x = 3, y = 3 })", "move boat %d+" },
    { 'player.boat:march("sail", { x = 9, y = 9 })', "boat %d+" },
    { 'ml.after(1, "tide")', "set or change a timer" },
    { 'ml.send("tide")', "set or change a timer" },
    { 'ml.notify(player, "hello")', "send a notice" },
    { 'ml.mail.send(player, "hello")', "send or change a letter" },
    { 'ml.emit("hello")', "emit an event" },
    { 'ml.map.set_terrain({ x = 1, y = 1 }, "reef")', "change the terrain" },
    { "ml.tile({ x = 1, y = 1 }).depth = 3", "tile" },
    { 'table.insert(ml.tile({ x = 1, y = 1 }).wrecks, "junk")', "tile" },
  }

  it("is told what it would change, and where", function()
    local source = { 'local ml = require("marchland")' }
    for index, change in ipairs(CHANGES) do
      local form = 'ml.query("q%d", { run = function(player)\n%s\nreturn 1 end })'
      source[index + 1] = form:format(index, change[1])
    end
    local options = { allow_faults = true, settings = { terrains = { reef = 3 } } }
    local world, li = harbour(table.concat(source, "\n"), options)
    local before = world.engine:snapshot()
    for index, change in ipairs(CHANGES) do
      local problem = assert(world:query(li, "q" .. index).error, change[1])
      local expected = "^rules/b.lua:%d: a query cannot change anything, and this would .*%s"
      assert.matches(expected:format(3 * index, change[2]), problem.message)
      assert.same({ "error", "query q" .. index }, { problem.code, world.faults[index].handler })
    end
    assert.equal(before, world.engine:snapshot())
    assert.same({}, world.notices)
  end)

  it("changes nothing by catching that error", function()
    local world, li = harbour(probe("pcall(function() player.coins = 5 end) return player.coins"))
    assert.equal(0, world:query(li, "probe").value)
  end)

  it("is stopped by each budget, and the next one runs", function()
    local settings = { limits = { instructions = 2000000, memory_mb = 2 } }
    for body, expected in pairs({
      ["while true do end"] = "b.lua:3: .*2000000 instructions",
      ['local t = {} for i = 1, 1e5 do t[i] = ("x"):rep(99) .. i end'] = "b.lua:3: .*memory",
      ['return ("x"):rep(1100000)'] = "b.lua:2: .*larger than",
    }) do
      local world, li = harbour(probe(body), { allow_faults = true, settings = settings })
      assert.matches(expected, world:query(li, "probe").error.message)
      assert.is_true(world:query(li, "purse").ok)
    end
  end)

  it("is caught keeping a cache in the script", function()
    local source = 'local seen = {}\nrequire("marchland").query("probe", { run = function(player)\n'
    assert_raises(function()
      local world, li = harbour(source .. "rawset(seen, 1, player) end })")
      world:query(li, "probe")
    end, "seen")
  end)
end)
