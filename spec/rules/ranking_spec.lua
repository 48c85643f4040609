-- What docs/finding.md promises, case by case. finding_spec.lua has the random ones.
local engine = require("marchland.engine")
local testing = require("marchland.testing")

local RULES = [[
  local ml = require("marchland")
  ml.entity("player", { power = { "int", index = true }, level = "int", lord = "ref team", seen = "int" })
  ml.entity("guild", {
    power = { "int", index = true }, best = "int?", motto = "string?", roll = "list int", feast = "timer",
    tier = { "enum bronze silver gold", index = true },
  })
  ml.tiles({ use = { "string", default = "wild" }, lord = "ref team" })
  ml.on("feast", function() end)
]]
local ORDER = { "-power", "name" }
local SPAWN_PLAYERS = [[
  local count = ...
  local team = ml.find("team")[1] or ml.spawn("team")
  for i = ml.count("player") + 1, count do
    ml.spawn("player", { name = "player" .. 1e6 - i, power = i % 10 == 0 and i or 0, team = team })
  end
]]

local function each(entities, field)
  local values = {}
  for index, entity in ipairs(entities) do
    values[index] = entity[field] or false
  end
  return values
end

local function with_guilds(field, values)
  local world, guilds = testing.world({ rules = RULES }), {}
  for index, value in ipairs(values) do
    guilds[index] = world:spawn("guild", { [field] = value or nil, x = index, y = 0 })
  end
  return world, guilds
end

describe("a page", function()
  it("continues in the order asked for", function()
    local world = with_guilds("power", { 10, 60, 20, 50, 30, 40 })
    local last = nil
    for _, expected in ipairs({ { 60, 50 }, { 40, 30 }, { 20, 10 }, {} }) do
      local page = world:find("guild", { order_by = "-power", limit = 2, after = last })
      assert.same(expected, each(page, "power"))
      last = page[2]
    end
  end)

  it("continues nearest first", function()
    local world, guilds = with_guilds("power", { 1, 2, 3, 4, 5 })
    local page = world:find("guild", { near = guilds[4], limit = 2, after = guilds[3] })
    assert.same({ 5, 2 }, each(page, "power"))
  end)

  it("continues from where its last entity is now, or by id from one that has gone", function()
    local world, guilds = with_guilds("power", { 10, 60, 20, 50 })
    local id = guilds[2].id
    guilds[2].power = 15
    assert.same({ 10 }, each(world:find("guild", { order_by = "-power", after = id }), "power"))
    assert.equal(4, world:count("guild", { order_by = "-power", after = 0 }))
    guilds[2]:remove()
    assert.same({ 20, 50 }, each(world:find("guild", { after = id }), "power"))
    assert.same({ 10 }, each(world:find("guild", { order_by = "-id", after = id }), "power"))
    assert.error_matches(function()
      world:find("guild", { order_by = "-power", after = id })
    end, "no longer exists, so it has no place in this order")
  end)
end)

describe("an order", function()
  it("has text by code point, and nil last either way", function()
    -- UTF-16 would put the last two the other way round.
    local world = with_guilds("motto", { "😀", "al", false, "ｚ", "Zoe", "é", "" })
    local up = each(world:find("guild", { order_by = "motto" }), "motto")
    assert.same({ "", "Zoe", "al", "é", "ｚ", "😀", false }, up)
    local down = each(world:find("guild", { order_by = "-motto" }), "motto")
    assert.same({ "😀", "ｚ", "é", "al", "Zoe", "", false }, down)
  end)

  it("leaves out what lacks its first number", function()
    local world, guilds = with_guilds("best", { 5, false, 7 })
    assert.same({ 7, 5 }, each(world:find("guild", { order_by = { "-best", "motto" } }), "best"))
    assert.is_nil(world:rank(guilds[2], "-best"))
    assert.equal(3, world:rank(guilds[2], { "motto", "-best" }))
  end)
end)

describe("a ref whose entity has gone", function()
  it("is nil to filters, counts and orders, at once and afterwards", function()
    local world = testing.world({ rules = RULES })
    local li, bo = world:login("li"), world:login("bo")
    li.lord, bo.lord = world:spawn("team"), world:spawn("team")
    world:eval(
      "ml.tile({ x = 1, y = 1 }).lord = (...).lord ml.spawn('guild').owner = (...).lord",
      li
    )
    local ask = [[
      local li = ...
      return {
        ml.find("player", { lord = false })[1] == li, ml.count("player", { lord = false }),
        ml.count("guild", { owner = false }), ml.rank(li, "lord"),
        ml.map.connected({ x = 1, y = 1 }, { lord = false, limit = 1 }).count,
      }
    ]]
    assert.same({ false, 0, 0, 1, 0 }, world:eval(ask, li))
    assert.same({ true, 1, 1, 2, 1 }, world:eval("(...).lord:remove() " .. ask, li))
    assert.same({ true, 1, 1, 2, 1 }, world:eval(ask, li))
  end)

  it("may be a timer", function()
    local world, guilds = with_guilds("power", { 1 })
    world:eval("local guild = ... guild.feast = guild:after(1, 'feast')", guilds[1])
    assert.equal(0, world:count("guild", { feast = false }))
    world:advance(2)
    assert.equal(1, world:count("guild", { feast = false }))
  end)
end)

it("a prefix bounds a territory, of tiles written or not", function()
  local world = testing.world({ rules = RULES, map = { "...." } })
  world:eval("ml.tile({ x = 1, y = 0 }).use = 'wilderness' ml.tile({ x = 2, y = 0 }).use = 'farm'")
  local ask = "return ml.map.connected({ x = 1, y = 0 }, { use = { prefix = ... } }).count"
  assert.same({ 2, 1 }, { world:eval(ask, "wi"), world:eval(ask, "wilde") })
end)

describe("an index", function()
  local COSTS = [[
    local ORDER = { "-power", "name" }
    ml.command("board", { run = function(player)
      local page = ml.find("player", { order_by = ORDER, limit = 5, after = player })
      local named = { name = { prefix = "player9" }, limit = 5 }
      return {
        #page, ml.rank(player, ORDER), ml.rank(page[1], ORDER, { team = page[1].team }),
        ml.count("player", { power = { max = 0 } }), ml.count("player", { online = false }),
        #ml.find("player", named),
      }
    end })
    ml.command("levels", { run = function(player)
      for _ = 1, 10 do ml.rank(player, { "-level", "name" }) end
    end })
    ml.command("mixed", { run = function(player)
      for _ = 1, 10 do ml.rank(player, "name", { power = { min = 0 } }) end
    end })
  ]]
  local function crowded(count)
    local world = testing.world({
      rules = RULES .. COSTS,
      settings = { limits = { instructions = 20000 } },
      allow_faults = true,
    })
    local li = world:login("li")
    for total = 200, count, 200 do
      world:eval(SPAWN_PLAYERS, total)
    end
    return world, li
  end
  local function charge(world, player)
    local function so_far()
      for _, handler in ipairs(world:status().handlers) do
        if handler.name == "command board" then return handler.instructions end
      end
      return 0
    end
    local before = so_far()
    local value = world:value_of(world:command(player, "board"))
    return so_far() - before, value
  end

  it("charges a logarithm, and the same whether it had to be built or not", function()
    local few = charge(crowded(400))
    local world, li = crowded(4000)
    local first, value = charge(world, li)
    assert.same({ 5, 401, 401, 3600, 3999, 5 }, value)
    assert.is_true(first > few and first < few * 1.2)
    assert.equal(first, (charge(world, li)))
    world:restart()
    assert.same({ first, value }, { charge(world, li) })
  end)

  it("is named when its lack uses up the budget, and comes and goes with reloads", function()
    local world, li = crowded(3000)
    local advice = "give player.level `index = true`"
    local indexed = (RULES .. COSTS):gsub('level = "int"', 'level = { "int", index = true }')
    assert.matches(advice, world:command(li, "levels").error.message, 1, true)
    assert.matches("no index serves", world:command(li, "mixed").error.message)
    assert(world:reload(indexed))
    assert.is_true(world:command(li, "levels").ok)
    assert(world:reload(RULES .. COSTS))
    li.level = -1
    assert.matches(advice, world:command(li, "levels").error.message, 1, true)
    assert(world:reload(indexed))
    assert.equal(3000, world:rank(li, { "-level", "name" }))
  end)

  it("is named for an order by a number too, and not for a long list", function()
    local world = crowded(3000)
    assert.error_matches(function()
      world:eval("while true do ml.find('player', { order_by = '-level', limit = 1 }) end")
    end, "give player.level `index = true`", 1, true)
    assert.error_matches(function()
      world:eval("while true do ml.find('player', { level = 0 }) end")
    end, "Does a loop never end?", 1, true)
  end)

  it("follows an enum that a reload reorders", function()
    local world = testing.world({ rules = RULES })
    world:eval("for _ = 1, 50 do ml.spawn('guild') end")
    local gold = world:spawn("guild", { tier = "gold" })
    assert.equal(51, world:rank(gold, "tier"))
    assert(world:reload((RULES:gsub("bronze silver gold", "gold silver bronze"))))
    assert.equal(1, world:rank(gold, "tier"))
  end)
end)

describe("a handler that writes thousands stays within the default budget", function()
  local function run(source, ...)
    local rules = RULES .. ('ml.command("run", { run = function(player) %s end })'):format(source)
    local world = testing.world({ rules = rules })
    local li = world:login("li")
    world:eval(SPAWN_PLAYERS, ... or 0)
    return world:value_of(world:command(li, "run"))
  end

  it("if it counts after each spawn", function()
    assert.equal(
      4000,
      run([[
      while ml.count("guild") < 4000 do ml.spawn("guild") end
      return #ml.find("guild")
    ]])
    )
  end)

  it("if it counts what each of them owns, by an index or not", function()
    assert.equal(
      2 * 3000,
      run(
        [[
      local total = 0
      for _, owner in ipairs(ml.find("player")) do
        ml.spawn("guild", { owner = owner, motto = owner.name })
        total = total + ml.count("guild", { owner = owner })
        total = total + ml.count("guild", { owner = owner, motto = owner.name })
      end
      return total
    ]],
        3000
      )
    )
  end)

  it("if it gives each its rank", function()
    assert.is_true(run(
      [[
      for _, other in ipairs(ml.find("player")) do other.power = other.id * 7919 % 100 end
      for _, other in ipairs(ml.find("player")) do other.seen = ml.rank(other, { "-power", "name" }) end
      for place, other in ipairs(ml.find("player", { order_by = { "-power", "name" } })) do
        if other.seen ~= place then return place end
      end
      return true
    ]],
      3000
    ))
  end)
end)

describe("in a replay of release 0.1.0", function()
  local world, guilds

  before_each(function()
    world = testing.world({
      rules = RULES
        .. [[
        ml.command("best", { run = function()
          for _ = 1, 25 do ml.find("guild", { tier = "bronze", order_by = "-power", limit = 1 }) end
        end })
      ]],
      settings = { limits = { instructions = 20000 } },
      allow_faults = true,
    })
    world.bundle.maps = nil -- which is how its rules are known
    local snapshot = world.engine:snapshot()
    world.engine:close()
    world.engine = assert(engine.new(world.map, { snapshot = snapshot }))
    assert(world.engine:adopt(world.bundle))
    guilds = {}
    for index, power in ipairs({ 10, 60, 20, 50 }) do
      guilds[index] = world:spawn("guild", { power = power })
    end
  end)

  it("`after` compares ids in any order", function()
    local filter = { order_by = "-power", after = guilds[2].id }
    assert.same({ 50, 20 }, each(world:find("guild", filter), "power"))
    guilds[2]:remove()
    assert.same({ 50, 20 }, each(world:find("guild", filter), "power"))
  end)

  it("a ref whose entity has gone is not false", function()
    world:eval("local guild = ... guild.owner = ml.spawn('team') guild.owner:remove()", guilds[1])
    assert.equal(3, #world:find("guild", { owner = false }))
  end)

  it("the best few with a value cost a scan, whose error has no advice", function()
    for _ = 1, 10 do
      world:eval("for _ = 1, 100 do ml.spawn('guild') end")
    end
    local reply = world:submit("login", { name = "li" })
    world:tick()
    local refusal = world:command(world:get(reply().value.player), "best").error
    assert.matches("Does a loop never end?", refusal.message, 1, true)
  end)
end)

describe("on several workers, a rank", function()
  local function reruns(change)
    local world = testing.world({
      workers = 2,
      shuffle = 1,
      rules = RULES
        .. [[
        ml.on("change", function(player, power) player.power = power end)
        ml.on("look", function(player) player.seen = ml.rank(player, { "-power", "name" }) end)
      ]],
    })
    world:eval(SPAWN_PLAYERS, 200)
    local players = world:find("player", { order_by = ORDER })
    world:eval(
      [[
      local players, change = ...
      players[1]:after(0.01, "change", change)
      for index = 101, 200 do players[index]:after(0.02, "look") end
    ]],
      players,
      change
    )
    local before = world:status()
    world:tick()
    local after = world:status()
    assert.equal(101, after.speculated - before.speculated)
    return after.reruns - before.reruns, players[200].seen
  end

  it("is not rerun for a change that leaves it as it was", function()
    assert.same({ 0, 200 }, { reruns(1) })
  end)

  it("is rerun for one that does not", function()
    assert.same({ 100, 199 }, { reruns(-1) })
  end)
end)

describe("a mistake gets the message", function()
  for message, source in pairs({
    ['ml.rank needs an order, such as "-power"'] = "ml.rank(guild)",
    ["ml.rank: the entity must be an entity"] = "ml.rank('guild', '-power')",
    ["its filter takes no order_by"] = "ml.rank(guild, '-power', { order_by = 'best' })",
    ["ml.rank: an order is a list of 1 to 6 fields"] = "ml.rank(guild, { power = 'desc' })",
    ["ml.find: an order is a list"] = "ml.find('guild', { order_by = { 'power', desc = true } })",
    ["an order names fields"] = "ml.rank(guild, function() end)",
    ["cannot order by roll, which is a list"] = "ml.rank(guild, 'roll')",
    ["cannot order by feast, which is a timer"] = "ml.rank(guild, 'feast')",
    ["after, tile (1, 1), is not stored"] = "ml.find('tile', { after = ml.tile({ x = 1, y = 1 }) })",
    ["to order by place, use near"] = "ml.rank(guild, 'x')",
    ['ml.count: guild has no field "powr"'] = "ml.count('guild', { powr = 1 })",
    ["ml.count takes a table"] = "ml.count('guild', 'power')",
    ['motto has no field "prefx"'] = "ml.count('guild', { motto = { prefx = 'a' } })",
    ["motto.prefix must be text"] = "ml.count('guild', { motto = { prefix = ('李'):sub(1, 1) } })",
    ["after must be an entity of kind player, not guild"] = "ml.find('player', { order_by = 'name', after = guild })",
  }) do
    it(message, function()
      local world = testing.world({ rules = RULES })
      assert.error_matches(function()
        world:eval("local guild = ml.spawn('guild') " .. source)
      end, message, 1, true)
    end)
  end
end)
