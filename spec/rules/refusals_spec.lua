local testing = require("marchland.testing")

local RULES = [[
  local ml = require("marchland")
  ml.entity("player", { gold = "int" })
  ml.entity("scout", {})
  ml.entity("application", {})
  ml.march("go", { speed = 1 })
  local REFUSALS = {
    troops = { reason = "too_few_troops", need = 500 },
    own = { reason = "closed", message = "The gate is shut", hours = { 9, 17 } },
    bare = { reason = "no" },
    unnamed = { need = 500 },
    listed = { reason = "no", 500 },
    code = { reason = "no", how = print },
    large = { reason = "no", text = ("x"):rep(2000) },
    worded = { reason = "no", message = 7 },
  }
  ml.command("try", { args = { which = "string" }, run = function(player, args)
    player.gold = 1
    ml.refuse(REFUSALS[args.which])
  end })
  ml.command("forge", { run = function()
    error({ code = "mine", message = "as before", reason = "x", params = { print } })
  end })
  ml.command("walk", { args = { to = "tile" }, run = function(player, args)
    ml.spawn("scout", { x = 0, y = 0, owner = player }):march("go", args.to)
  end })
  ml.command("buy", {
    args = { count = "int>0<=9", lots = { list = { record = { name = "string<=2" } }, optional = true } },
    run = function() end,
  })
  ml.command("accept", { args = { one = "ref application?", some = "list ref application?" }, run = function() end })
]]

local function start(more)
  local world =
    testing.world({ rules = RULES .. (more or ""), map = { "..#." }, allow_faults = true })
  return world, world:login("li")
end

describe("ml.refuse with a table", function()
  it("gives a reason, parameters and an English message, and undoes the handler", function()
    local world, li = start()
    local result = world:command(li, "try", { which = "troops" }, "c1")
    assert.same({
      code = "refused",
      message = "too few troops (need: 500)",
      reason = "too_few_troops",
      params = { need = 500 },
    }, result.error)
    assert.refused(result, "too_few_troops")
    assert.equal(0, li.gold)
    world:restart()
    assert.same(result, world:command(li, "try", { which = "bare" }, "c1"))
    assert.same({
      code = "refused",
      message = "The gate is shut",
      reason = "closed",
      params = { hours = { 9, 17 } },
    }, world:command(li, "try", { which = "own" }).error)
    assert.same({}, world:command(li, "try", { which = "bare" }).error.params)
  end)

  for which, cause in pairs({
    unnamed = "needs a reason",
    listed = "parameters with names",
    code = "parameters that are data",
    large = "at most 1000 bytes",
    worded = "message must be text",
    absent = "takes a message or",
  }) do
    it("raises at its line: " .. cause, function()
      local world, li = start()
      local failure = world:command(li, "try", { which = which }).error
      assert.equal("error", failure.code)
      assert.matches("^rules/spec.lua:18: ml.refuse.*" .. cause, failure.message)
    end)
  end

  it("is not confused with a table that the rules raise themselves", function()
    local world, li = start()
    assert.same({ code = "mine", message = "as before" }, world:command(li, "forge").error)
  end)
end)

describe("the runtime's refusals", function()
  it("have reasons and parameters", function()
    local world, li = start()
    for _, case in ipairs({
      { "sell", {}, "unknown_command", { name = "sell" } },
      { "buy", {}, "missing_argument", { argument = "count" } },
      { "buy", { cont = 1 }, "unknown_argument", { argument = "cont" } },
      { "buy", { [("x"):rep(2000)] = 1 }, "unknown_argument", {} },
      {
        "buy",
        { count = 10 },
        "bad_argument",
        { argument = "count", type = "int", min = 0, above = true, max = 9 },
      },
      {
        "buy",
        { count = 1, lots = { { name = "long" } } },
        "bad_argument",
        { argument = "lots", type = "string", max = 2 },
      },
      { "accept", { one = 999 }, "unknown_entity", { argument = "one", kind = "application" } },
      {
        "accept",
        { some = { li } },
        "unknown_entity",
        { argument = "some", kind = "application" },
      },
      { "walk", { to = { x = 3, y = 0 } }, "no_route", { x = 3, y = 0, status = "unreachable" } },
      { "mail.read", { id = 5 }, "no_such_letter", {} },
    }) do
      local failure = world:command(li, case[1], case[2]).error
      assert.same({ case[3], case[4] }, { failure.reason, failure.params })
    end
  end)

  it("say that fog may hide an entity off the map, in the same words for any id", function()
    local world, li = start("ml.sync({ fog = { vision = { scout = 3 } } })")
    local application = world:spawn("application", { owner = world:login("wu") })
    local result = world:command(li, "accept", { one = application })
    assert.refused(result, "fog hides what is out of sight or off the map")
    assert.same(result, world:command(li, "accept", { one = 999 }))
    assert.same(result, world:command(li, "accept", { one = li }))
    assert.refused(world:command(li, "accept", { some = { application } }), "fog.landmarks")

    local cure = 'ml.sync({ fog = { vision = { scout = 3 }, landmarks = { "application" } } })'
    assert(world:reload(RULES .. cure))
    assert.accepted(world:command(li, "accept", { one = application }))
    assert.equal(
      "one must be the id of a application",
      world:command(li, "accept", { one = 999 }).error.message
    )
  end)

  it("say so of a sync rule that hides it", function()
    local world, li = start(
      'ml.sync({ rules = { { kind = "application", relation = "neutral", hidden = true } } })'
    )
    local application = world:spawn("application", { owner = world:login("wu") })
    assert.refused(world:command(li, "accept", { one = application }), "a sync rule hides some")
  end)
end)
