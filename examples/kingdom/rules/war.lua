-- Attacking and defending. The fighting itself is in lib/battles.lua.
local armies = require("armies")
local battles = require("battles")
local ml = require("marchland")
local realm = require("realm")

ml.command("attack", {
  about = "Plunder a city, take a gate, or run down an army.",
  args = { target = "ref", troops = armies.TROOPS },
  run = function(player, args)
    battles.check_target(player, args.target)
    return armies.send(player, args.troops, "attack", args.target)
  end,
})

armies.march("attack", battles.hostile({}))

ml.command("reinforce", {
  about = "Garrison a friend's city or gate until recalled.",
  args = { target = "ref", troops = armies.TROOPS },
  run = function(player, args)
    local target = args.target
    if target.kind ~= "city" and target.kind ~= "gate" or not realm.are_friends(player, target) then
      ml.refuse("only a friend's city or gate can be garrisoned")
    end
    return armies.send(player, args.troops, "reinforce", target)
  end,
})

armies.march("reinforce", {
  on_arrive = function(army, place)
    army:dock(place)
  end,
  on_relation = armies.recall_if_unwelcome,
})
