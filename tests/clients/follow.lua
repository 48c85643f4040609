-- Reports the maps that the Lua client holds, and looks into the newest instance that it may. See
-- tests/e2e/test_client_maps.py.
-- Usage: lua follow.lua URL NAME TCP_PORT
local Client = require("marchland.client")
local socket = require("socket")
local json = Client.json

local client = Client.new({
  transport = require("marchland.client.tcp")("127.0.0.1", tonumber(arg[3])),
  http = require("marchland.client.http")(arg[1]),
  now = function()
    return socket.gettime() * 1000
  end,
})
local tally, newest = { connections = 0, changed = json.list(), lost = json.list() }, nil

client:on("status", function(status)
  if status == "online" then tally.connections = tally.connections + 1 end
end)
client:on("terrain", function(map, tiles)
  for _, tile in ipairs(map == client.map and tiles or {}) do
    table.insert(tally.changed, { tile.x, tile.y })
  end
end)
client:on("instance", function(instance, state)
  if state == "open" then
    newest = instance.id
  else
    table.insert(tally.lost, { instance.id, state })
  end
end)

---The first letter of each tile's terrain. A navmesh is sampled at the same points.
local function draw(map)
  local rows = { "", "", "" }
  for index = 0, 14 do
    local x, y = index % 5, math.floor(index / 5)
    rows[y + 1] = rows[y + 1] .. (map:terrain(x, y) or { name = "" }).name:sub(1, 1)
  end
  return rows
end

local function report(map)
  local route = map:route({ x = 0, y = 0 }, { x = 4, y = 0 })
  tally.main, tally.objects, tally.cost = draw(map), json.list(), route and route.cost
  tally.inside = client.instance_map and draw(client.instance_map)
  for index, object in ipairs(map.objects) do
    tally.objects[index] = object.name
  end
  for _, entity in pairs(client.entities) do
    if entity.kind == "army" and entity.owner == client.player then
      local x, y = client.motion:position(entity)
      tally.army = client:instance_of(entity)
      tally.position = x and { math.floor(x * 100 + 0.5), math.floor(y * 100 + 0.5) }
    end
  end
  print(json.encode(tally))
  io.stdout:flush()
end

client:login({ name = arg[2] })
while true do
  client:set_view({ instance = client.instances[newest] and newest, rect = { 0, 0, 9, 9 } })
  client:update()
  if client.map then report(client.map) end
  socket.sleep(0.05)
end
