-- World and team chat. A client pages back by skipping the lines that it holds.
local ml = require("marchland")

local ROOM, LINE = "enum world team", { record = { from = "ref player", text = "string" } }
ml.entity("realm", { chat = { list = LINE, keep_last = 4000, see = "none" } })
ml.entity("team", { chat = { list = LINE, keep_last = 1000, see = "none" } })
ml.entity("player", { muted = "timer" })
ml.on("unmuted", function() end) -- `muted` is nil by then

local function room(player, name)
  return name == "world" and ml.find("realm")[1] or player.team or ml.refuse({ reason = "no_team" })
end

ml.command("say", { room = ROOM, text = "string>0" }, function(player, args)
  if player.muted then ml.refuse({ reason = "muted", seconds = player.muted.remaining }) end
  if #args.text > 240 then ml.refuse({ reason = "too_long", bytes = 240 }) end -- 1 MB in all
  local line = { from = player, text = args.text }
  room(player, args.room):append("chat", line)
  ml.notify(args.room == "team" and player.team or "everyone", args.room .. "_chat", line)
end)

ml.query("chat", { room = ROOM, skip = { "int>=0", default = 0 } }, function(player, args)
  return room(player, args.room):slice("chat", -args.skip - 50, -args.skip - 1)
end)

ml.service("mute", { account = "string", seconds = "number>=0<=1e9" }, function(args)
  local player = ml.account(args.account) or ml.refuse({ reason = "unknown_account" })
  player:cancel("unmuted")
  player.muted = player:after(args.seconds, "unmuted")
end)
