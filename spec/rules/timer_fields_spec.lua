-- Fields that keep timers, as rules read them and as clients are sent them.
local assert_raises = require("spec.rules.assert_raises")
local testing = require("marchland.testing")

local RULES = [[
  local ml = require("marchland")
  ml.entity("player", {
    baking = "timer",
    loaves = "int",
    broken = "bool",
    orders = { list = { record = { name = "string", done = "timer" } } },
    ovens = "map string timer",
    alarms = "list timer",
    secret = { "timer", see = "none" },
    slow = { "timer", aspect = "cellar" },
    old = "ref",
  })
  ml.entity("cart", { due = { "timer", see = "all" } })
  ml.march("deliver", { speed = 1, unloaded = function() end })
  ml.on("baked", function(player)
    assert(not player.broken, "the oven is broken")
    player.loaves = player.loaves + 1
  end)
  ml.on("rung", function() end)
  ml.command("bake", { args = { seconds = "number" }, run = function(player, args)
    player.baking = player:after(args.seconds, "baked")
    return { done = { player.baking }, same = "text" }
  end })
  ml.query("baking", { run = function(player) return player.baking end })
]]

describe("a timer field", function()
  local world, li, client

  local function run(source, ...)
    return world:eval("local player, other = ...; " .. source, li, ...)
  end
  local function sent()
    return client:sees(li).fields
  end
  ---@return integer deadline
  local function bake(seconds)
    assert.accepted(world:command(li, "bake", { seconds = seconds }))
    return world.time + seconds * 1000
  end

  before_each(function()
    world = testing.world({ rules = RULES, allow_faults = true })
    li = world:login("li")
    client = world:watch(li, { rect = { 0, 0, 20, 20 } })
  end)

  it("is the timer to rules and its deadline to clients, until it runs", function()
    local deadline = bake(60)
    assert.equal(deadline, sent().baking)
    assert.equal(60, li.baking.remaining)
    assert.same({}, world:find("player", { baking = false }))
    assert.same({ li }, world:find("player", { baking = li.baking }))
    world:restart()
    world:advance(60)
    assert.entity(li, { loaves = 1 })
    assert.is_nil(li.baking)
    assert.is_nil(world:watch(li):sees(li).fields.baking)
    assert.same({ li }, world:find("player", { baking = false }))
  end)

  it("follows shorten, lengthen and cancel", function()
    local deadline = bake(60)
    li.baking:shorten(20.5)
    assert.equal(deadline - 20500, sent().baking)
    li.baking:lengthen(100)
    assert.equal(deadline + 79500, sent().baking)
    world:advance_until(function()
      return li.loaves == 1
    end)
    assert.equal(deadline + 79500, world.time)
    assert.is_nil(sent().baking)
    bake(60)
    li.baking:cancel()
    assert.is_nil(sent().baking)
  end)

  it("runs in the next tick when shortened past now", function()
    bake(60)
    li.baking:shorten(1e6)
    assert.equal(world.time + 1, sent().baking)
    world:tick()
    assert.entity(li, { loaves = 1 })
  end)

  it("works inside records, lists and maps, assigned or changed in place", function()
    run([[
      table.insert(player.orders, { name = "rye", done = player:after(10, "baked") })
      table.insert(player.orders, { name = "bun", done = player:after(20, "baked") })
      player.orders[2].done:shorten(5)
      player.ovens = { left = player.orders[1].done, right = player.orders[2].done }
      player.alarms = { player.ovens.left, player.ovens.right }
    ]])
    local first, second = world.time + 10000, world.time + 15000
    assert.same({ { name = "rye", done = first }, { name = "bun", done = second } }, sent().orders)
    assert.same({ left = first, right = second }, sent().ovens)
    world:advance(10)
    li.orders[2].done:lengthen(1)
    assert.same({ { name = "rye" }, { name = "bun", done = second + 1000 } }, sent().orders)
    assert.same({ right = second + 1000 }, sent().ovens)
    assert.same({ second + 1000 }, sent().alarms)
    assert.same({ li.ovens.right }, li.alarms)
    run("local t = player.alarms[1]; t:cancel(); player.alarms, player.baking = { t }, t")
    assert.same({}, li.alarms)
  end)

  it("may be appended to a list that keeps its last items", function()
    assert(world:reload((RULES:gsub('"list timer"', '{ "list timer", keep_last = 2 }'))))
    run('for seconds = 1, 3 do player:append("alarms", player:after(seconds, "rung")) end')
    assert.same({ world.time + 2000, world.time + 3000 }, sent().alarms)
  end)

  it("may be kept by another entity, and goes with its own or with its order", function()
    local cart = world:spawn("cart", { at = { x = 1, y = 1 } })
    run('player.baking = other:after(30, "rung"); other.due = player.baking', cart)
    local deadline = world.time + 30000
    cart.due:shorten(1)
    assert.same(
      { deadline - 1000, deadline - 1000 },
      { sent().baking, client:sees(cart).fields.due }
    )
    cart:march("deliver", { x = 9, y = 1 })
    run('player.alarms = { other:after(30, "unloaded") }', cart)
    assert.equal(1, #sent().alarms)
    cart:stop()
    assert.same({}, sent().alarms or {})
    cart:remove()
    assert.is_nil(sent().baking)
  end)

  it("does not follow a timer that it no longer keeps", function()
    bake(10)
    local first, deadline = li.baking, bake(50)
    first:lengthen(1)
    world:advance(20)
    assert.entity(li, { loaves = 1 })
    assert.equal(deadline, sent().baking)
  end)

  it("is seen as its options say, and a pull's version follows its deadline", function()
    run('player.secret = player:after(9, "rung"); player.slow = player.secret')
    local deadline, pulled = world.time + 9000, client:pull(li, "cellar")
    assert.same({}, { sent().secret, sent().slow })
    assert.same({ slow = deadline }, pulled.fields)
    assert.is_nil(client:pull(li, "cellar", pulled.version).fields)
    li.secret:lengthen(1)
    assert.same({ slow = deadline + 1000 }, client:pull(li, "cellar", pulled.version).fields)
  end)

  it(
    "keeps its deadline while parked, and gets another when retried or none if discarded",
    function()
      li.broken = true
      local deadline = bake(5)
      world:advance(10)
      run("player.alarms = { player.baking }")
      assert.same({ deadline, deadline }, { sent().baking, sent().alarms[1] })
      assert_raises(function()
        li.baking:shorten(1)
      end, "is parked")
      run("ml.retry()")
      assert.equal(world.time + 1, sent().baking)
      world:tick()
      world:submit("parked", { act = "discard" })
      world:tick()
      assert.is_nil(sent().baking)
    end
  )

  it("keeps its deadline while its handler is held back, until it is lengthened", function()
    local deadline = bake(5)
    world:submit("disable", { name = "baked", disabled = true })
    world:advance(10)
    li.baking:shorten(1)
    assert.same({ deadline, 0 }, { sent().baking, li.baking.remaining })
    li.baking:lengthen(30)
    assert.equal(world.time + 30000, sent().baking)
    world:submit("disable", { name = "baked", disabled = false })
    world:advance(29)
    assert.entity(li, { loaves = 0 })
    world:advance(1)
    assert.entity(li, { loaves = 1 })
  end)

  it("is a deadline in answers, notices, letters, snapshots and eval", function()
    local result = world:command(li, "bake", { seconds = 7 })
    local deadline = world.time + 7000
    assert.same({ done = { deadline }, same = "text" }, result.value)
    assert.equal(deadline, world:query(li, "baking").value)
    run('ml.notify(player, "n", { player.baking }); ml.mail.send(player, "m", player.baking)')
    assert.same({ deadline }, world.notices[1].data)
    assert.equal(deadline, world:mail(li)[1].data)
    assert.equal(deadline, run("return ml.snapshot(player)").baking)
    assert.equal(deadline, world:peek("eval", { source = 'ml.account("li")' }).baking)
    assert_raises(function()
      run('local loop = {}; loop.a, loop.b = loop, loop; ml.notify(player, "n", loop)')
    end, "contains itself")
  end)

  it("takes over the timers of a ref field, and gives them back", function()
    run('player.old = player:after(40, "rung")')
    local deadline, timer = world.time + 40000, li.old
    assert.equal(timer.id, sent().old)
    assert(world:reload((RULES:gsub('old = "ref"', 'new = { "timer", was = "old" }'))))
    timer:shorten(1)
    assert.same({ timer, deadline - 1000 }, { li.new, sent().new })
    assert(world:reload(RULES))
    assert.same({ timer, timer.id }, { li.old, sent().old })
    li.old = li
    local _, problem = world:reload((RULES:gsub('old = "ref"', 'old = "timer"')))
    assert.matches('player.old is now "timer", but .* must be a timer', problem)
  end)

  it("can be migrated, and is not dropped unasked", function()
    local deadline = bake(60)
    local without = RULES:gsub('baking = "timer",', "")
    assert.matches("player.baking is no longer declared", select(2, world:reload(without)))
    assert(world:reload(without .. [[
      ml.migrate("m", "player", function(player, old) player.ovens.main = old.baking end)
    ]]))
    assert.same({ main = deadline }, sent().ovens)
  end)

  it("bounds how many entities keep one timer", function()
    bake(60)
    run('for _ = 1, 255 do ml.spawn("cart", { due = player.baking }) end')
    assert_raises(function()
      world:spawn("cart", { due = li.baking })
    end, "at most 256 entities may keep one timer")
    world:find("cart")[1].due = nil
    world:spawn("cart", { due = li.baking })
  end)

  it("names a designer's mistakes", function()
    bake(60)
    for source, pattern in pairs({
      ["player.baking = 60"] = "baking must be a timer, as `after` gives, not 60",
      ["player.orders = { { done = player } }"] = "orders%[1%].done must be a timer",
      ["player.baking:shorten(-1)"] = "shorten takes from 0 to .* seconds, not %-1",
      ["player.baking:lengthen(0 / 0)"] = "lengthen takes from 0",
      ["player.baking.shorten(1)"] = "with a colon",
    }) do
      assert_raises(function()
        run(source)
      end, pattern)
    end
    local _, problem =
      world:reload(RULES .. 'ml.command("a", { args = { t = "timer" }, run = print })')
    assert.matches("t cannot be a timer", problem)
  end)
end)

describe("timer fields under random play", function()
  local GAME = [[
    local ml = require("marchland")
    ml.entity("player", { one = "timer", many = { list = { record = { t = "timer" } } } })
    ml.component("clock", { tock = { "timer", see = "all" } })
    ml.entity("player", {}, { components = { "clock" } })
    ml.system("wind", { every = 0.5, writes = { "clock" }, run = function(player)
      player.tock = player.tock or player:after(1.3, "act")
    end })
    local function act(player)
      local all = ml.find("player")
      local other, choice = all[math.random(#all)], math.random(6)
      local timer = other.one or (other.many[1] or {}).t or other.tock
      if choice == 1 or not timer then
        player.one = player:after(math.random() * 2, "act")
      elseif choice == 2 then
        table.insert(player.many, { t = timer })
        if #player.many > 3 then table.remove(player.many, 1) end
      elseif choice == 3 then timer:shorten(math.random())
      elseif choice == 4 then timer:lengthen(math.random() / 4)
      elseif choice == 5 then player.one = timer
      else timer:cancel() end
    end
    ml.on("act", act)
    ml.command("act", { run = act })
  ]]
  local EXPECTED = [[
    local player = ...
    local function due(timer) return timer and math.floor((ml.now() + timer.remaining) * 1000 + 0.5) end
    local many = {}
    for index, item in ipairs(player.many) do many[index] = { t = due(item.t) } end
    return { one = due(player.one), tock = due(player.tock), many = many }
  ]]

  local function play(options)
    options.rules = GAME
    local world, players, hashes = testing.world(options), {}, {}
    for index = 1, 6 do
      players[index] = world:login("p" .. index)
    end
    local client = world:watch(players[1])
    for tick = 1, 100 do
      for _, player in ipairs(players) do
        world:queue(player, "act")
      end
      world:tick()
      local seen = client:sees(players[1]).fields
      local sent = { one = seen.one, tock = seen.tock, many = seen.many or {} }
      assert.same(world:read(EXPECTED, players[1]), sent)
      hashes[tick] = world:status().state_hash
    end
    world:close()
    return hashes
  end

  it("show the timers' own times, and give one hash on any number of workers", function()
    assert.same(play({ workers = 1 }), play({ workers = 3, shuffle = 7 }))
  end)
end)
