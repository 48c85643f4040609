-- Changing the course or the pace of an army that is already out.
local armies = require("armies")
local battles = require("battles")
local items = require("tables").items
local ml = require("marchland")
local realm = require("realm")

ml.command("recall", {
  about = "Bring an army home.",
  args = { army = "ref army" },
  run = function(player, args)
    battles.check_in_hand(player, args.army)
    if not armies.recall(args.army) then ml.refuse("it is already on its way home") end
  end,
})

ml.command("redirect", {
  about = "Send an army on to a mine, or against a foe.",
  args = { army = "ref army", target = "ref" },
  run = function(player, args)
    local army, target = args.army, args.target
    battles.check_in_hand(player, army)
    if #army.guests > 0 then ml.refuse("a rally keeps to its target") end
    if target.kind == "mine" then return army:march("gather", target) end
    battles.check_target(player, target)
    army:march("attack", target)
  end,
})

-- A refusal undoes the whole command, so an item that has no effect is not spent.
ml.command("use_item", {
  about = "Speed up your own army with a horn, or slow a foe's with caltrops.",
  args = { item = { "enum horn caltrops", default = "horn" }, army = "ref army" },
  run = function(player, args)
    local item, army = items[args.item], args.army
    realm.spend_item(player, args.item)
    if item.used_on == "own" and army.owner ~= player then ml.refuse("that is not your army") end
    if item.used_on == "foe" and realm.are_friends(player, army) then
      ml.refuse("that is a friend")
    end
    if not army:set_speed(armies.speed(army) * item.speed) then ml.refuse("it would do nothing") end
  end,
})
