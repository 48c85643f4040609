-- Teams, their relations, and who passes their gates. Marches and garrisons that a change concerns
-- hear of it through their own `on_relation` and `on_blocked`.
local ml = require("marchland")
local teams = require("teams")

ml.command("leave_team", {
  about = "Leave your team. Its gates close to you, and your garrisons come home.",
  run = function(player)
    if not player.team then ml.refuse("you are in no team") end
    teams.leave(player)
  end,
})

ml.command("join_team", {
  about = "Join a team, leaving your own.",
  args = { team = "ref team" },
  run = function(player, args)
    if player.team == args.team then ml.refuse("you are in it already") end
    if args.team.closed then ml.refuse("it takes only those who apply") end
    teams.join(player, args.team)
  end,
})

ml.command("close_team", {
  about = "As leader, take only those who apply, or anyone again.",
  args = { closed = { "bool", default = true } },
  run = function(player, args)
    teams.led_by(player).closed = args.closed
  end,
})

---Takes back the team's offer of alliance, and tells whether there was one.
local function withdraw_offer(team, other)
  for index, offered in ipairs(team.offers) do
    if offered == other then return table.remove(team.offers, index) end
  end
end

ml.command("set_relation", {
  about = "As leader, declare war or peace, or offer an alliance, which both must want.",
  args = { team = "ref team", relation = "enum ally neutral enemy" },
  run = function(player, args)
    local ours, theirs, allied = teams.led_by(player), args.team, args.relation == "ally"
    if ours == theirs then ml.refuse("that is your own team") end
    withdraw_offer(ours, theirs)
    if allied and not withdraw_offer(theirs, ours) then
      table.insert(ours.offers, theirs)
      return ml.mail.send(theirs, "offer", { text = ours.name .. " offers an alliance" })
    end
    ours:set_relation(theirs, args.relation)
    ours:let_pass(theirs, allied)
    theirs:let_pass(ours, allied)
    local text = ("%s and %s: %s"):format(ours.name, theirs.name, args.relation)
    ml.notify({ ours, theirs }, "relation", { text = text })
  end,
})

ml.command("set_gate", {
  about = "Open your team's gate to all who pay its toll, or close it to all but friends.",
  args = { gate = "ref gate", open = { "bool", default = true } },
  run = function(player, args)
    if ml.relation(player, args.gate) ~= "team" then ml.refuse("it is not your team's") end
    args.gate.open = args.open
  end,
})
