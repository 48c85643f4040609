-- Reports the fields that a Lua client holds of a board. See tests/e2e/test_patches.py.
-- Usage: lua hold.lua LUA_FOLDER TCP_PORT NAME
package.path = ("%s/?.lua;%s/?/init.lua;%s"):format(arg[1], arg[1], package.path)
local Client = require("marchland.client")
local socket = require("socket")

local client = Client.new({
  layout = Client.Layout.new("hex", "odd_rows"),
  transport = require("marchland.client.tcp")("127.0.0.1", tonumber(arg[2])),
  now = function()
    return socket.gettime() * 1000
  end,
})

local function report(entity)
  if entity.kind ~= "board" then return end
  print(Client.json.encode({ received = client.link.received, fields = entity.fields }))
  io.stdout:flush()
end

client:on("enter", report)
client:on("change", report)
client:login({ name = arg[3] })
client:set_view({ rect = { 0, 0, 9, 9 } })
while true do
  client:update()
  socket.sleep(0.02)
end
