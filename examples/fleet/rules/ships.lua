-- Each player has three ships, which sail where they are told and set others alight.
local ml = require("marchland")
local shared = require("shared")

local SHIPS_EACH, FLAMES = 3, 25

ml.component("guns", { charge = { "number>=0<=100", default = 100 } })
ml.component("hull", {
  hull = { "number>=0", default = 100, see = "all" },
  flames = { "number>=0", see = "all" },
})
ml.entity("ship", { gunner = { "ref player", see = "none" } }, { components = { "guns", "hull" } })
ml.entity("player", { prizes = "int>=0" })

ml.system("reload", shared.reload)
ml.system("burn", shared.burn)
ml.march("sail", {
  speed = 4,
  on_region = function(ship, region)
    if region.name == "Harbour" then
      ship.hull, ship.flames = 100, 0
    end
  end,
})

local function check_own(player, ship)
  if ship.owner ~= player then ml.refuse("that is not your ship") end
end

ml.on("player_created", function(player)
  for number = 1, SHIPS_EACH do
    ml.spawn("ship", { near = { x = 42 + 2 * number, y = 36 + math.random() * 4 }, owner = player })
  end
end)

ml.command("sail", {
  args = { ship = "ref ship", to = "tile" },
  run = function(player, args)
    check_own(player, args.ship)
    args.ship:march("sail", args.to)
  end,
})

-- A client may name a tick for it a little ahead, and run out the guns in the meantime.
ml.command("broadside", {
  about = "Sets a ship nearby alight.",
  args = { ship = "ref ship", target = "ref ship" },
  run = function(player, args)
    local ship, target = args.ship, args.target
    check_own(player, ship)
    if target.owner == player then ml.refuse("that ship is yours") end
    if ml.distance(ship, target) > shared.RANGE then ml.refuse("out of range") end
    if ship.charge < shared.BROADSIDE_CHARGE then ml.refuse("the guns are not loaded") end
    ship.charge = ship.charge - shared.BROADSIDE_CHARGE
    target.flames, target.gunner = target.flames + FLAMES, player
  end,
})

-- The sea never empties: a wreck is towed in and refitted.
ml.on("sunk", function(ship)
  ship.gunner.prizes = ship.gunner.prizes + 1
  ml.notify(ship.gunner, "prize", { text = "You sank a ship." })
  ship.hull, ship.flames, ship.gunner = 100, 0, nil
  ship:place(ship.home)
  if not ship.owner then ship:send("roam") end
end)
