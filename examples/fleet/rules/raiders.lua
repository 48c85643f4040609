-- A thousand ships in four fleets, each of which keeps to its own quarter of the bay.
local ml = require("marchland")

local SHIPS_A_FLEET = 250
local FLEETS = {
  { name = "Red Wake", waters = { x = 0, y = 0 } },
  { name = "Gulls", waters = { x = 56, y = 0 } },
  { name = "Saltmen", waters = { x = 0, y = 38 } },
  { name = "Tide Lords", waters = { x = 56, y = 38 } },
}

ml.entity("team", { waters = "tile?" })

local function somewhere(team)
  local x, y = team.waters.x + math.random() * 70, team.waters.y + math.random() * 45
  return ml.map.free_near({ x = x, y = y })
end

local function roam(ship)
  ship:march("roam", somewhere(ship.team))
end

ml.on("roam", roam)
ml.march("roam", { speed = 1.5, on_arrive = roam })

ml.on("world_created", function()
  for _, fleet in ipairs(FLEETS) do
    local team = ml.spawn("team", fleet)
    for _ = 1, SHIPS_A_FLEET do
      roam(ml.spawn("ship", { at = somewhere(team), team = team }))
    end
  end
end)
