-- What a player does at home.
local battles = require("battles")
local ml = require("marchland")
local realm = require("realm")
local tables = require("tables")
local troops = require("troops")

ml.command("train", {
  about = "Turn wood and food into troops.",
  args = { unit = { "string", default = "infantry" }, count = { "int>0<=100000", default = 100 } },
  run = function(player, args)
    local unit = tables.units[args.unit] or ml.refuse("there is no such unit")
    for _, resource in ipairs(tables.RESOURCES) do
      realm.grant(player, resource, -unit[resource] * args.count)
    end
    player:after(tables.tuning.train_seconds, "trained", args.unit, args.count)
  end,
})

ml.on("trained", function(player, unit, count)
  troops.add(player.troops, { [unit] = count })
  realm.book("troops", count)
end)

-- The garrison goes with the city. Armies abroad come home to its new place, friends on their way
-- to it follow, and attackers turn back.
ml.command("teleport", {
  about = "Spend a portal to move your city.",
  args = { to = "tile" },
  run = function(player, args)
    realm.spend_item(player, "portal")
    if battles.at(player.city) then ml.refuse("your city is under attack") end
    if not player.city:fits(args.to) then ml.refuse("there is no room there") end
    player.city:place(args.to)
  end,
})
