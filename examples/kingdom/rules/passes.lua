-- Mountain passes, each of which opens on its date in data/passes.csv.
local ml = require("marchland")
local passes = require("tables").passes

local function open(pass)
  local cleared = {}
  for radius = 0, pass.radius do
    for _, tile in ipairs(ml.map.ring(pass, radius)) do
      if ml.map.terrain(tile) == "mountain" then table.insert(cleared, tile) end
    end
  end
  if #cleared == 0 then return end
  ml.map.set_terrain(cleared, "road")
  ml.notify("everyone", "pass", { text = pass.id .. " Pass is open", x = pass.x, y = pass.y })
end

for id, pass in pairs(passes) do
  ml.schedule("pass:" .. id, {
    at = pass.opens,
    run = function()
      open(pass)
    end,
  })
end
