-- Asking to join a team. A player has one application at a time, which its leader answers.
local ml = require("marchland")
local teams = require("teams")

ml.entity("player", { applied_to = "ref team" })

ml.command("apply", { team = "ref team?" }, function(player, args) -- with no team, withdraws
  if args.team and args.team == player.team then ml.refuse({ reason = "already_member" }) end
  player.applied_to = args.team
  if args.team then ml.notify(args.team, "applied", { text = player.name .. " asks to join" }) end
end)

ml.query("applications", { after = "ref player?" }, function(leader, args)
  local team = teams.led_by(leader)
  local page = ml.find("player", { applied_to = team, limit = 50, after = args.after })
  for index, player in ipairs(page) do
    page[index] = { id = player, name = player.name, score = player.score, online = player.online }
  end
  return page
end)

ml.command("answer", { player = "ref player", accept = "bool" }, function(leader, args)
  local player, team = args.player, teams.led_by(leader)
  if player.applied_to ~= team then ml.refuse({ reason = "no_application" }) end
  player.applied_to = nil
  if args.accept then teams.join(player, team) end
  ml.mail.send(player, args.accept and "accepted" or "declined", { text = team.name })
end)
