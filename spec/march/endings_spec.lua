-- However an order ends, it leaves no mission or target.
local testing = require("marchland.testing")

local KINDS = [[
  local ml = require("marchland")
  ml.entity("army", { log = "list string" })
  ml.entity("inn", {})
]]
local RULES = KINDS
  .. [[
  ml.march("visit", {
    speed = 2,
    on_arrive = function(army, inn) army:dock(inn) end,
    on_lost = function(army) table.insert(army.log, "lost on " .. army.mission) end,
    on_home = function(army) table.insert(army.log, "home") end,
  })
]]

describe("an order", function()
  local world, army, inn
  before_each(function()
    world = testing.world({ rules = RULES })
    army = world:spawn("army", { at = { x = 0, y = 1 } })
    inn = world:spawn("inn", { at = { x = 20, y = 1 } })
    army:march("visit", inn)
    world:advance(2)
  end)

  for how, case in pairs({
    ["stop"] = { "army:stop()" },
    ["stop, on the way to a place"] = { 'army:march("visit", { x = 9, y = 9 }); army:stop()' },
    ["stop, on the way home"] = { "army:go_home(); army:stop()" },
    ["stop, while paused"] = { 'army.state = "fighting"; army:stop()' },
    ["being placed"] = { "army:place({ x = 5, y = 5 })" },
    ["docking on the way"] = { 'army:dock(ml.spawn("inn", { at = { x = 4, y = 1 } }))' },
    ["losing its target"] = { "inn:place(nil)", log = "lost on visit" },
    ["stop, while docked"] = { "army:stop()", after = 20 },
    ["leave"] = { "army:leave()", after = 20 },
    ["losing its host"] = { "inn:remove()", after = 20, log = "lost on visit" },
  }) do
    it("that ends by " .. how .. " leaves nothing, and its march can be retired", function()
      world:advance(case.after or 0)
      assert.same({ "visit", inn }, { army.mission, army.target })
      world:eval("local army, inn = ...; " .. case[1], army, inn)
      world:advance(1)
      assert.same({}, { mission = army.mission, target = army.target })
      assert.same({}, world:find("army", { mission = "visit" }))
      assert.same({ case.log }, army.log)
      assert(world:reload(KINDS))
      army:go_home()
      world:advance(60)
      assert.at(army, { x = 0, y = 1 })
    end)
  end

  it("that has ended still gives the way home its march", function()
    army:stop()
    world:restart()
    army:go_home()
    assert.army(army, { mission = "visit", speed = 2 })
    world:advance(10)
    assert.same({ { "home" } }, { army.log, army.mission })
  end)
end)
