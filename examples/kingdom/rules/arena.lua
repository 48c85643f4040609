-- A timed match between two teams, on a map of its own. Whoever has more troops on the hill at the
-- end wins. Armies fight there as anywhere, by `redirect`.
local armies = require("armies")
local battles = require("battles")
local ml = require("marchland")
local realm = require("realm")
local tuning = require("tables").tuning

ml.command("challenge", {
  about = "Open an arena, for your team and another to fight in.",
  args = { team = "ref team" },
  run = function(player, args)
    local ours, theirs = player.team, args.team
    if not ours then ml.refuse("a match needs a team") end
    if realm.are_friends(ours, theirs) then ml.refuse("they are your friends") end
    if ours.match or theirs.match then ml.refuse("one of you is in a match already") end
    local arena = ml.instance("arena")
    local match = ml.spawn("match", { arena = arena, teams = { ours, theirs } })
    for _, team in ipairs(match.teams) do
      team.match = match
      arena:admit(team)
    end
    match:after(tuning.match_seconds, "match_over")
    local text = "%s challenges %s. Hold the hill when the match ends, in %g minutes"
    text = text:format(ours.name, theirs.name, tuning.match_seconds / 60)
    ml.notify(match.teams, "challenge", { text = text, instance = arena })
  end,
})

ml.command("enter_arena", {
  about = "Send an army to your team's camp in the arena, until the match ends.",
  args = { troops = armies.TROOPS },
  run = function(player, args)
    local match = player.team and player.team.match or ml.refuse("your team is in no match")
    local camps = ml.map.objects("spawn", match.arena)
    local camp = camps[match.teams[1] == player.team and 1 or 2]
    local army = armies.muster(player, args.troops)
    army:place(ml.map.free_near(camp) or ml.refuse("the arena is full"))
    army.home = { x = army.x, y = army.y }
    return { army = army.id }
  end,
})

ml.command("advance", {
  about = "Move an army in the arena, and have it hold that tile.",
  args = { army = "ref army", to = "tile" },
  run = function(player, args)
    battles.check_in_hand(player, args.army)
    if not args.army.instance then ml.refuse("it is not in an arena") end
    args.army:march("advance", args.to)
  end,
})

armies.march("advance", {
  on_arrive = function(army, place)
    army.home = place -- so it comes back here after a battle
  end,
})

local function on_hill(match, team)
  local holders, size = {}, 0
  for _, army in ipairs(ml.find("army", { instance = match.arena, team = team })) do
    if army.size > 0 and ml.map.terrain(army) == "hill" then
      table.insert(holders, army)
      size = size + army.size
    end
  end
  return { team = team, holders = holders, size = size }
end

ml.on("match_over", function(match)
  local first, second = on_hill(match, match.teams[1]), on_hill(match, match.teams[2])
  local best = first.size > second.size and first or second.size > first.size and second
  for _, army in ipairs(best and best.holders or {}) do
    army.owner.score = army.owner.score + tuning.match_score
  end
  local text = best and best.team.name .. " holds the hill" or "The match is drawn"
  ml.mail.send(match.teams, "match", { text = text })
  for _, army in ipairs(ml.find("army", { instance = match.arena })) do
    armies.disband(army)
  end
  match.arena:remove()
  match:remove()
end)
