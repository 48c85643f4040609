-- Finding out what others keep private.
local armies = require("armies")
local ml = require("marchland")
local realm = require("realm")
local tuning = require("tables").tuning

ml.command("scout", {
  about = "Send a hero alone to count a city's troops and stores.",
  args = { target = "ref city" },
  run = function(player, args)
    local army = armies.muster(player, {})
    army:march("scout", args.target)
    return { army = army.id }
  end,
})

armies.march("scout", {
  on_arrive = function(army, city)
    local report = ml.snapshot(city.owner, { "name", "troops", "wood", "food" })
    report.text, report.garrison = "Scouted " .. report.name, 0
    for _, guest in ipairs(city.guests) do
      if guest.mission == "reinforce" then report.garrison = report.garrison + guest.size end
    end
    ml.mail.send(army.owner, "scouting", report, { keep = 3600 })
    ml.notify(city.owner, "scouted", { text = army.owner.name .. " has scouted your city" })
    army:go_home()
  end,
})

ml.command("patrol", {
  about = "March to a tile and back, by way of others if you like, and report foes near each.",
  args = { to = "tile", via = "list<=16 tile?", troops = armies.TROOPS },
  run = function(player, args)
    return armies.send(player, args.troops, "patrol", args.to, { via = args.via })
  end,
})

local function look_around(army)
  local foes = {}
  for _, other in ipairs(ml.find("army", { near = army, within = tuning.sight })) do
    if not realm.are_friends(army, other) then
      table.insert(foes, ml.snapshot(other, { "hero", "troops" }))
    end
  end
  if #foes > 0 then ml.notify(army.owner, "sighting", { text = "Foes sighted", foes = foes }) end
end

armies.march("patrol", {
  on_waypoint = look_around,
  on_arrive = function(army)
    look_around(army)
    army:go_home()
  end,
})
