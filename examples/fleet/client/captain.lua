-- A captain who plays through the Lua client, until three broadsides have landed.
-- Usage, from the root of the checkout: lua examples/fleet/client/captain.lua TCP_PORT
package.path = "lua/?.lua;lua/?/init.lua;examples/fleet/lib/?.lua;" .. package.path
local Client = require("marchland.client")
local shared = require("shared")
local socket = require("socket")
local tcp = require("marchland.client.tcp")

local WINDUP_MS = 300

local client = Client.new({
  transport = tcp("127.0.0.1", assert(tonumber(arg[1]), "give the server's TCP port")),
  layout = Client.Layout.new("mesh"),
  now = function()
    return socket.gettime() * 1000
  end,
})
local landed, firing = 0, false

-- The guns reload here by the server's own code, and a broadside spends its charge at once.
client:system(shared.reload)
client:predict("broadside", function(draft, args)
  local charge = draft:get(args.ship).fields.charge - shared.BROADSIDE_CHARGE
  draft:update(args.ship, { fields = { charge = charge } })
end)
client:on("windup", function(command)
  local charge = client.entities[command.args.ship].fields.charge
  print(("Run out the guns for tick %d. Charge: %g"):format(command.tick, charge))
end)
client:on("result", function(command, problem)
  print(problem and problem.message or ("Fired in tick %d"):format(command.tick))
  landed, firing = landed + (problem and 0 or 1), false
end)

local function find_ship(fits)
  for _, entity in pairs(client.entities) do
    if entity.kind == "ship" and fits(entity) then return entity end
  end
end

local function fire_at_will()
  local ship = find_ship(function(ship)
    return ship.owner == client.player and ship.fields.charge >= shared.BROADSIDE_CHARGE
  end)
  if not ship then return end
  local x, y = client.motion:position(ship)
  client:set_view({ rect = { x - 15, y - 15, x + 15, y + 15 } })
  local target = find_ship(function(other)
    local other_x, other_y = client.motion:position(other)
    return not other.owner and (other_x - x) ^ 2 + (other_y - y) ^ 2 < (shared.RANGE / 2) ^ 2
  end)
  if not target then return end
  firing = true
  client:command(
    "broadside",
    { ship = ship.id, target = target.id },
    nil,
    { tick = client:tick_after(WINDUP_MS) }
  )
end

client:login({ name = "Captain" }, function(_, problem)
  if problem then print(problem.message) end
end)
while landed < 3 do
  if client.status == "closed" then os.exit(1) end
  client:update()
  if not firing then fire_at_will() end
  socket.sleep(1 / 60)
end
