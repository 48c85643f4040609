local assert_raises = require("spec.rules.assert_raises")
local testing = require("marchland.testing")

local RULES = [[
  local ml = require("marchland")
  ml.entity("player", { wood = "int>=0", log = "list string", broken = "bool", alarm = "ref" })
  ml.entity("mine", {})
  ml.entity("city", {})
  ml.command("chop", {
    args = { amount = "int>0", mine = "ref mine?", note = { "string", default = "none" } },
    run = function(player, args)
      player.wood = player.wood + args.amount
      if args.amount > 100 then ml.refuse("at most %d", 100) end
      if args.amount == 13 then error("unlucky") end
      return { wood = player.wood, note = args.note, list = ml.list() }
    end,
  })
  ml.command("sign", { args = { text = "string" }, run = function(player, args)
    table.insert(ml.find("player")[1].log, player.name .. args.text)
  end })
  ml.command("spin", { run = function()
    while true do pcall(function() while true do end end) end
  end })
  ml.command("hog", { run = function()
    local kept = {}
    for i = 1, 1e6 do kept[i] = ("x"):rep(1000) .. i end
  end })
  ml.on("ring", function(player, ...)
    table.insert(player.log, ("%s@%.3f"):format(table.concat({ ... }, "+"), ml.now()))
    assert(not player.broken, "the bell is broken")
  end)
  ml.on("chain", function(player) player:after(0.01, "ring", "second") end)
  ml.on("count", function(player, ...) player.wood = select("#", ...) end)
]]

local world, li

local function start(options)
  options.rules = options.rules or RULES
  world = testing.world(options)
  li = world:login("li")
end

describe("a command", function()
  before_each(function()
    start({ allow_faults = true })
  end)

  it("answers with its value", function()
    assert.same(
      { ok = true, value = { wood = 5, note = "none", list = {} } },
      world:command(li, "chop", { amount = 5 })
    )
  end)

  it("changes nothing when it refuses or raises", function()
    assert.same(
      { code = "refused", message = "at most 100" },
      world:command(li, "chop", { amount = 101 }).error
    )
    assert.same(
      { code = "error", message = "rules/spec.lua:10: unlucky" },
      world:command(li, "chop", { amount = 13 }).error
    )
    assert.equal(0, li.wood)
    assert.same(
      { { handler = "command chop", message = "rules/spec.lua:10: unlucky", parked = false } },
      world.faults
    )
  end)

  it("refuses a bad argument by name", function()
    local city = world:spawn("city")
    for pattern, args in pairs({
      ["^amount must be above 0, not %-1000"] = { amount = -1000 },
      ["^amount must be a whole number, not 1.5"] = { amount = 1.5 },
      ["^amount is missing"] = {},
      ["^mine must be the id of a mine$"] = { amount = 1, mine = city },
      ["^mine must be the id"] = { amount = 1, mine = 2 ^ 52 },
      ['"ammount". Did you mean "amount"'] = { ammount = 1 },
    }) do
      local problem = world:command(li, "chop", args).error
      assert.equal("bad_argument", problem.code)
      assert.matches(pattern, problem.message)
    end
    assert.equal("unknown_command", world:command(li, "chopp").error.code)
    assert.same({ 0, {} }, { li.wood, world.faults })
  end)

  it("is stopped by its budgets, and the next one runs", function()
    assert.matches("^rules/spec.lua:18: .*instructions", world:command(li, "spin").error.message)
    assert.is_false(world:command(li, "hog").ok)
    assert.is_true(world:command(li, "chop", { amount = 1 }).ok)
  end)

  it("runs once for one id, within a tick and after a restart", function()
    local first, again =
      world:queue(li, "chop", { amount = 5 }, "a"), world:queue(li, "chop", { amount = 5 }, "a")
    local refused = world:command(li, "chop", { amount = 101 }, "b")
    world:restart()
    assert.same(first(), again())
    assert.same(first(), world:command(li, "chop", { amount = 7 }, "a"))
    assert.same(refused, world:command(li, "chop", { amount = 1 }, "b"))
    assert.equal(1, world:command(world:login("bo"), "chop", { amount = 1 }, "a").value.wood)
    assert.equal(5, li.wood)
  end)

  it("forgets only ids that are both old and far back", function()
    for id = 1, 400 do
      world:queue(li, "chop", { amount = 1 }, "c" .. id)
    end
    assert.equal(1, world:command(li, "chop", { amount = 1 }, "c1").value.wood)
    world:advance(16 * 60)
    world:command(li, "chop", { amount = 1 }, "later")
    assert.equal(300, world:command(li, "chop", { amount = 1 }, "c300").value.wood)
    assert.equal(402, world:command(li, "chop", { amount = 1 }, "c1").value.wood)
  end)

  it("remembers that it ran, but not its value, once a player's large values fill up", function()
    local args = { amount = 1, note = ("x"):rep(60000) }
    for id = 1, 40 do
      world:queue(li, "chop", args, "c" .. id)
    end
    assert.equal(args.note, world:command(li, "chop", args, "c34").value.note)
    assert.same({ ok = true }, world:command(li, "chop", args, "c35"))
    assert.equal(40, li.wood)
  end)

  it("keeps each player's order, and lets players take turns going first", function()
    local bo, firsts = world:login("bo"), {}
    for _ = 1, 20 do
      li.log = {}
      for _, sender in ipairs({ { li, "1" }, { li, "2" }, { bo, "1" }, { bo, "2" } }) do
        world:queue(sender[1], "sign", { text = sender[2] })
      end
      world:tick()
      firsts[table.concat(li.log, " ")] = true
    end
    assert.same({ ["li1 bo1 li2 bo2"] = true, ["bo1 li1 bo2 li2"] = true }, firsts)
  end)
end)

describe("a timer", function()
  before_each(function()
    start({ allow_faults = true })
  end)

  it("runs at its own time, not its tick's, and in order with those it sets", function()
    world:eval("local li = ...; li:after(1.05, 'ring', 'third'); li:after(1.012, 'chain')", li)
    local began = world:now()
    world:advance(2)
    assert.same(
      { ("second@%.3f"):format(began + 1.022), ("third@%.3f"):format(began + 1.05) },
      li.log
    )
  end)

  it("passes nil for a hole, and for an entity that has gone", function()
    world:eval(
      "local li = ...; local m = ml.spawn('mine'); li:send('count', nil, 2, m); m:remove()",
      li
    )
    world:tick()
    assert.equal(3, li.wood)
  end)

  it("can be cancelled by its handle, by name, or by removing its entity", function()
    world:eval("local li = ...; li.alarm = li:after(5, 'ring', 'a'); li:after(5, 'chain')", li)
    assert.equal(5, li.alarm.remaining)
    li.alarm:cancel()
    assert.equal(1, li:cancel("chain"))
    world:eval("local m = ml.spawn('mine'); m:after(5, 'ring'); m:remove()")
    assert.same({ 0 }, { world:status().timers, li.alarm })
  end)

  it("is parked when it fails, stays so, and runs once when retried", function()
    li.broken = true
    li:after(1, "ring", "a")
    world:advance(60)
    world:restart()
    local parked = world:read("return ml.parked()")
    assert.same(
      { 1, "on ring", li, "rules/spec.lua:26: the bell is broken (for player 1)" },
      { #parked, parked[1].handler, parked[1].entity, parked[1].message }
    )
    assert.same({ {}, 1, true }, { li.log, world:status().parked, world.faults[1].parked })
    li.broken = false
    assert.equal(1, world:eval("return ml.retry()"))
    world:advance(60)
    assert.same({ 1, 0 }, { #li.log, world:status().parked })
  end)

  it("runs the new code once after a reload", function()
    li:after(5, "count")
    assert.is_true(world:reload((RULES:gsub('select%("#", %.%.%.%)', "player.wood + 42"))))
    world:advance(60)
    assert.equal(42, li.wood)
  end)

  it("fires once a period through a hundred reloads", function()
    local periodic = RULES
      .. 'ml.every(1, "income", function() ml.find("player")[1]:add("wood", 1) end)'
    for version = 1, 101 do
      assert.is_true(world:reload(periodic .. "--" .. version))
    end
    assert.same({ 10, 1 }, { li.wood, world:status().timers })
  end)

  it("cannot multiply past the world's limit", function()
    start({
      allow_faults = true,
      settings = { limits = { entities = 500 } },
      rules = RULES .. 'ml.on("fork", function() ml.send("fork"); ml.send("fork") end)',
    })
    world:eval("ml.send('fork')")
    world:advance(5)
    assert.matches("the world is full", world.faults[1].message)
    assert.is_true(world:status().parked <= 1024)
  end)

  it("names the handler that was meant", function()
    assert_raises(function()
      li:after(1, "rign")
    end, 'Did you mean "ring"')
    assert.matches(
      'Did you mean "world_created"',
      select(2, world:reload(RULES .. 'ml.on("world_craeted", print)'))
    )
  end)
end)

describe("a tick with more than it has time for", function()
  for _, workers in ipairs({ 1, 2 }) do
    it(("runs timers late and answers busy, on %d workers"):format(workers), function()
      start({
        allow_faults = true,
        workers = workers,
        settings = { limits = { instructions = 50000, instructions_per_tick = 150000 } },
        rules = RULES .. 'ml.on("stall", function() while true do end end)',
      })
      world:eval("for _ = 1, 7 do ml.spawn('mine'):send('stall') end")
      local results, codes = {}, {}
      for index = 1, 5 do
        results[index] = world:queue(li, "spin", {}, "s" .. index)
      end
      world:tick()
      for index, result in ipairs(results) do
        codes[index] = result().error.code
      end
      assert.same({ "error", "error", "error", "busy", "busy" }, codes)
      assert.equal(3, world:status().parked)
      assert.is_true(world:command(li, "chop", { amount = 1 }, "s5").ok)
      world:tick()
      assert.equal(7, world:status().parked)
    end)
  end
end)

describe("broken rules", function()
  for source, pattern in pairs({
    ["local = 1"] = "^rules/z.lua:2: ",
    ["error('no')"] = "^rules/z.lua:2: no",
    ["while true do end"] = "^rules/z.lua:2: .*instructions",
    ["ml.spawn('mine')"] = "^rules/z.lua:2: there is no world while the rules load",
    ["ml.entity('player', { wood = 'int' })"] = "^rules/z.lua:2: .*declared at rules/spec.lua:2",
    ["ml.entity('a', { b = 'itn' })"] = '^rules/z.lua:2: a.b: .*Did you mean "int"',
    ["ml.entity('a', { b = 'ref mien' })"] = '^rules/z.lua:2: a.b: .*Did you mean "mine"',
    ["ml.entity('a', {}, { block = true })"] = '^rules/z.lua:2: .*Did you mean "blocks"',
    ["ml.command('a', { args = {} })"] = "^rules/z.lua:2: .*needs `run`",
    ["ml.command('a', { run = 1 })"] = 'ml.command "a": run must be a function, not 1',
    ["ml.command('a', 'run')"] = 'ml.command "a" needs a table, not "run"',
    ["ml.command('a', { run = print, args = { f = 'lua function' } })"] = "is not a type",
    ["ml.march('a', {})"] = "needs `speed`, a number or function",
    ["ml.march('a', { speed = 1, on_arive = print })"] = '^rules/z.lua:2: .*Did you mean "on_arrive"',
  }) do
    it("are refused with their line, and the old ones go on: " .. source, function()
      start({})
      local ok, problem = world:reload({
        rules = { ["rules/z.lua"] = 'local ml = require("marchland")\n' .. source },
      })
      assert.is_nil(ok)
      assert.matches(pattern, problem)
      assert.is_true(world:command(li, "chop", { amount = 1 }).ok)
    end)
  end
end)

describe("an option that is never stored", function()
  it("takes any value of its Lua type", function()
    start({ rules = RULES .. [[ml.command("a", { about = ("木"):sub(1, 2), run = print })]] })
    local near = "return ml.map.free_near({ x = 1, y = 1 }, { within = math.huge })"
    assert.same({ x = 1, y = 1 }, world:read(near))
  end)
end)

describe("hidden state", function()
  it("fails a spec, with its file and line", function()
    start({
      rules = RULES
        .. 'local calls = 0\nml.command("tally", { run = function() calls = calls + 1 end })',
    })
    assert_raises(function()
      world:command(li, "tally")
    end, "hidden state: rules/spec.lua:%d+: .*calls")
  end)
end)
