-- What the server and the Lua client both run, so it uses nothing but its arguments.
local shared = {}

shared.BROADSIDE_CHARGE = 40
shared.RANGE = 12

shared.reload = {
  every = 0.5,
  writes = { "guns" },
  run = function(ship, seconds)
    if ship.charge < 100 then ship.charge = math.min(100, ship.charge + 10 * seconds) end
  end,
}

shared.burn = {
  every = 0.5,
  writes = { "hull" },
  run = function(ship, seconds)
    if ship.flames == 0 or ship.hull == 0 then return end
    ship.hull = math.max(0, ship.hull - ship.flames * seconds)
    ship.flames = math.max(0, ship.flames - 5 * seconds)
    if ship.hull == 0 then ship:send("sunk") end
  end,
}

return shared
