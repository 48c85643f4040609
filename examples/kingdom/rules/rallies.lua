-- A rally: team-mates dock at a waiting army, and attack as one when its countdown ends.
local armies = require("armies")
local battles = require("battles")
local ml = require("marchland")
local tuning = require("tables").tuning

local function is_gathering(army)
  return army.mission == "rally" and army.state == "waiting"
end

ml.command("rally", {
  about = "Call your team to attack together.",
  args = { target = "ref", troops = armies.TROOPS },
  run = function(player, args)
    if not player.team then ml.refuse("a rally needs a team") end
    battles.check_target(player, args.target)
    return armies.send(player, args.troops, "rally", args.target, { wait = true })
  end,
})

armies.march(
  "rally",
  battles.hostile({
    on_start = function(army)
      army:after(tuning.rally_seconds, "launch")
      ml.notify(army.team, "rally", { text = army.owner.name .. " calls a rally", army = army })
    end,
    launch = function(army)
      if #army.guests == 0 then return army:go_home() end
      army:resume()
    end,
  })
)

ml.command("join_rally", {
  about = "Join a team-mate's rally before it leaves.",
  args = { target = "ref army", troops = armies.TROOPS },
  run = function(player, args)
    if ml.relation(player, args.target) ~= "team" or not is_gathering(args.target) then
      ml.refuse("no team-mate's rally is gathering there")
    end
    return armies.send(player, args.troops, "join", args.target)
  end,
})

armies.march("join", {
  on_arrive = function(army, leader)
    if not is_gathering(leader) then return army:go_home() end
    army:dock(leader)
  end,
  on_target_moved = armies.recall, -- it left without us
  on_relation = armies.recall_if_unwelcome,
})
