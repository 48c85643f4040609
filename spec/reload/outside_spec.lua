local testing = require("marchland.testing")

local RULES = [[local ml = require("marchland")
  ml.entity("player", { gold = "int>=0" })
  ml.service("grant", {
    args = { account = "string", gold = "int>0" },
    run = function(args)
      ml.emit("granted", { gold = args.gold })
      local player = ml.account(args.account) or ml.refuse("no such account")
      player.gold = player.gold + args.gold
      return player.gold
    end,
  })
]]

describe("a service", function()
  local world

  before_each(function()
    world = testing.world({ rules = RULES })
  end)

  it("finds an account by a whole number, which a token's subject may be", function()
    local player = world:login("9007199254740991")
    assert.equal(player, world:read("return ml.account(2 ^ 53 - 1)"))
    assert.is_nil(world:read("return ml.account(0.5)"))
  end)

  it("runs once for a key, however long ago", function()
    local li = world:login("li")
    assert.equal(5, world:service("grant", { account = "li", gold = 5 }, "order-1").value)
    assert.equal(12, world:service("grant", { account = "li", gold = 7 }).value)
    world:advance(400 * 86400)
    world:restart()
    assert.equal(5, world:service("grant", { account = "li", gold = 5 }, "order-1").value)
    local other = world:service("grant", { account = "li", gold = 6 }, "order-1")
    assert.same({ "key_reused", 12 }, { other.error.code, li.gold })
  end)

  it("that fails uses no key and emits nothing", function()
    local args = { account = "li", gold = 5 }
    assert.equal("no such account", world:service("grant", args, "k").error.message)
    assert.same({}, world:emitted())
    world:login("li")
    assert.equal(5, world:service("grant", args, "k").value)
    local events = world:emitted()
    assert.same({ 1, "granted", { gold = 5 } }, { #events, events[1].name, events[1].data })
  end)

  it("takes no ids, which a restore can give to other entities", function()
    local _, problem =
      world:reload(RULES .. 'ml.service("s", { args = { to = "list ref" }, run = print })')
    assert.matches("to cannot be a ref", problem)
  end)
end)
