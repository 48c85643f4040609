-- A scout rides past a watchtower, which sees 10 units each way.
local aoi = require("marchland.aoi")

local TOWER, SCOUT = 1, 2
local space = aoi.new({ width = 100, height = 100 })
space:enter(TOWER, 50, 50, 10, { role = "watcher" })
space:enter(SCOUT, 30, 50, { role = "marker" })

for x = 30, 75, 15 do
  space:move(SCOUT, x, 50)
  for event, watcher, marker in space:update() do
    print(("at %d: %s %d %d"):format(x, event, watcher, marker))
  end
end
