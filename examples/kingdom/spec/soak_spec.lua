local field = require("spec.field")
local path = require("marchland.path")
local soak = require("spec.soak")

describe("a soak", function()
  it("loses no troop, wood or food, and leaves no army stuck", function()
    local crowded = assert(path.kingdom({ size = 160, seed = 3, free_gates = 100 })).map
    local report = soak.run({ map = crowded, seed = 1, bots = 150, minutes = 18, failures = 0.02 })
    assert.same({ 0, 0 }, { report.armies_left, report.parked })
    assert.is_true(report.retried > 100 and report.restarts > 0)
  end)

  it("would notice either", function()
    local world, wei = field.new()
    local li = field.lord(world, "li", wei, 5, 5)
    local army = field.send(world, li, "patrol", { to = { x = 30, y = 5 } })
    assert.equal("", soak.audit(world))
    army:stop()
    li.wood = li.wood + 1
    assert.matches("is stuck, waiting on nil; there is 5001 of wood, not 5000", soak.audit(world))
  end)
end)
