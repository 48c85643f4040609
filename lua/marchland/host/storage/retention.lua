-- Where a running server's settings keep data that has left the world, and for how long.
local codec = require("marchland.codec")
local lfs = require("lfs")
local location = require("marchland.host.storage.location")
local store = require("marchland.store")
local system = require("marchland.system")

---@class marchland.host.Retention
---@field history_seconds number --history.
---@field history_until number Unix seconds, by when a running server has dropped today's history.
---@field events_seconds number --keep-events.
---@field calls_seconds? number --keep-calls, if the world has taken service calls or may.
---@field readers integer Webhooks and MySQL, which events have been sent to.
---@field mongodb? string The store's URL, without its secrets.
---@field journal_mb? integer --stream-mb, in a cluster.
---@field replaced string[] What restores have set aside.

local retention = {}

-- The history begins at a checkpoint, and is pruned only when another is written.
local MOST_HISTORIES = 1.5

---@param folder string
---@param found string[]
local function add_replaced(folder, found)
  for name in lfs.dir(folder) do
    if name:find("replaced%-") then found[#found + 1] = folder .. "/" .. name end
  end
end

---@param host marchland.Host
---@return marchland.host.Retention
function retention.of(host)
  local options, replaced = host.options, codec.list()
  add_replaced(options.data, replaced)
  local beside = store.resolve(options.data .. "/world.db"):match("^(.*)/")
  if lfs.symlinkattributes(options.data .. "/world.db", "mode") == "link" then
    add_replaced(beside, replaced)
  end
  table.sort(replaced)
  local takes_calls = options.service_keys or options.support_keys or host.services.key_bytes > 0
  return {
    history_seconds = options.history,
    history_until = math.ceil(system.wall_ms() / 1000 + options.history * MOST_HISTORIES),
    events_seconds = options.keep_events,
    calls_seconds = takes_calls and options.keep_calls or nil,
    readers = #(options.webhook or {}) + (options.events and 1 or 0),
    mongodb = options.store and location.redact(options.store),
    journal_mb = host.term and options.stream_mb,
    replaced = replaced,
  }
end

return retention
