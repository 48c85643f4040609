-- Plays through the Lua client over a real connection. See tests/e2e/test_bad_network.py.
-- Usage: lua play.lua TCP_PORT NAME COMMANDS
local Client = require("marchland.client")
local socket = require("socket")
local tcp = require("marchland.client.tcp")
local json = Client.json

local function now()
  return socket.gettime() * 1000
end

local client = Client.new({
  transport = tcp("127.0.0.1", tonumber(arg[1])),
  layout = Client.Layout.new("hex", "odd_rows"),
  now = now,
})
local tally = { connections = 0, shown_at_once = 0, results = json.list(), answers = json.list() }

local function sent()
  local player = client.entities[client.player]
  return player and player.fields.sent
end

local function wait_and_report()
  for _ = 1, 10 do
    client:update()
    socket.sleep(0.01)
  end
  tally.view = json.list()
  for _, entity in pairs(client.entities) do
    table.insert(tally.view, entity)
  end
  print(json.encode(tally))
  io.stdout:flush()
end

client:on("status", function(status)
  if status == "online" then tally.connections = tally.connections + 1 end
end)
client:predict("send", function(draft)
  draft:update(draft.player, { fields = { sent = draft:get(draft.player).fields.sent + 1 } })
end)
client:login({ name = arg[2] })
while not sent() do
  wait_and_report()
end
for step = 1, tonumber(arg[3]) do
  local before = sent()
  client:set_view({ rect = { step % 20, 0, step % 20 + 15, 31 } })
  client:command("send", { step = step }, function(value)
    table.insert(tally.results, value)
  end)
  client:query("since", { step = step }, function(value)
    table.insert(tally.answers, value)
  end)
  if sent() == before + 1 then tally.shown_at_once = tally.shown_at_once + 1 end
  wait_and_report()
end
while true do
  wait_and_report()
end
