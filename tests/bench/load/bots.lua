-- Half of a raider's owner's commands go to it, so the crowd gets a tenth of all commands.
return function(bot)
  local raider = math.random(2) == 1 and bot:pick("raider", true)
  if raider then return "raid", { army = raider } end
  return "roam", { army = bot:pick("army", true) }
end
