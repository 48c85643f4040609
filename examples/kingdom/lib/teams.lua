-- Joining, leaving and leading a team.
local ml = require("marchland")

local teams = {}

---@param player marchland.Entity Who is in a team.
function teams.leave(player)
  local team = player.team
  player.team = nil
  if team.leader == player then team.leader = ml.find("player", { team = team, limit = 1 })[1] end
  for _, gate in ipairs(ml.find("gate", { keeper = player })) do
    gate.keeper = team.leader
  end
end

---@param player marchland.Entity
---@param team marchland.Entity
function teams.join(player, team)
  if player.team == team then return end
  if player.team then teams.leave(player) end
  player.team = team
  team.leader = team.leader or player
end

---Refuses unless the player leads a team.
---@param player marchland.Entity
---@return marchland.Entity team
function teams.led_by(player)
  if player.team and player.team.leader == player then return player.team end
  return ml.refuse({ reason = "not_leader", message = "only a leader may" })
end

return teams
