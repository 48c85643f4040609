-- Routes over a hex map with one pass, which a team then fortifies.
local path = require("marchland.path")

local map = path.from_rows({
  ". . f f .",
  " # # . # #",
  ". . . . .",
})
local router = path.router(map)
local camp, town = { x = 0, y = 0 }, { x = 4, y = 2 }

router:block({ x = 2, y = 1 }, 7)
for team = 7, 8 do
  local route, reason = router:find(camp, town, { team = team })
  local outcome = route and ("%d tiles, cost %g"):format(#route.tiles, route.cost) or reason
  print(("team %d: %s"):format(team, outcome))
end
