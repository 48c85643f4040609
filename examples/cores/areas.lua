-- A crowd along the top of the world splits it into quarters, which merge when the crowd leaves.
local areas = require("marchland.areas")

local CROWD = 120
local tree = areas.new({ width = 128, height = 128, split_above = 100, merge_below = 60 })

local function report(label)
  tree:update()
  for _, area in ipairs(tree:list()) do
    print(("%s: area %d holds %d"):format(label, area.id, area.entities))
  end
end

for id = 1, CROWD do
  tree:insert(id, id, 10)
end
report("crowded")

for id = 11, CROWD do
  tree:remove(id)
end
report("quiet")
