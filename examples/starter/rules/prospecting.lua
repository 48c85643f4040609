-- Spent mines go, and new ones turn up.
local ml = require("marchland")

ml.every(300, "prospecting", function()
  for _, mine in ipairs(ml.find("mine", { stock = 0 })) do
    mine:remove()
  end
  for _ = #ml.find("mine") + 1, 12 do
    local spot = { x = math.random(0, ml.map.width - 1), y = math.random(0, ml.map.height - 1) }
    ml.spawn("mine", { near = spot, stock = 1000 * math.random(5, 50) })
  end
end)
