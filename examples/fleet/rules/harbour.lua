-- A boom closes the harbour to all but the player who last seized it.
local ml = require("marchland")
local shared = require("shared")

ml.entity("boom", {}, { blocks = true })

ml.command("seize", {
  about = "Takes the harbour's boom, with a ship nearby.",
  args = { ship = "ref ship" },
  run = function(player, args)
    local gate = ml.map.object("Boom")
    if args.ship.owner ~= player then ml.refuse("that is not your ship") end
    if ml.distance(args.ship, gate) > shared.RANGE then ml.refuse("out of range") end
    local boom = ml.find("boom")[1] or ml.spawn("boom", { at = gate })
    boom.owner = player
  end,
})
