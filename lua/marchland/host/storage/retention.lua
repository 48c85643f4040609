-- Where a server's settings keep data that has left the world, and for how long.
local codec = require("marchland.codec")
local lfs = require("lfs")
local location = require("marchland.host.storage.location")
local store = require("marchland.store")
local system = require("marchland.system")

---@class marchland.host.Retention
---@field history_seconds? number --history. This and the next four need a running server.
---@field history_until? number Unix seconds, by when a running server has dropped today's history.
---@field events_seconds? number --keep-events.
---@field calls_seconds? number --keep-calls, if the world has taken service calls or may.
---@field readers? integer Webhooks and MySQL, which events have been sent to.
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

---All that a folder shows, with no server to say what its settings are.
---@param folder string
---@param place string Where its world is stored.
---@return marchland.host.Retention
function retention.of_folder(folder, place)
  local replaced = codec.list()
  add_replaced(folder, replaced)
  if lfs.symlinkattributes(folder .. "/world.db", "mode") == "link" then
    add_replaced(store.resolve(folder .. "/world.db"):match("^(.*)/"), replaced)
  end
  table.sort(replaced)
  return { mongodb = store.is_url(place) and location.redact(place) or nil, replaced = replaced }
end

---@param host marchland.Host
---@return marchland.host.Retention
function retention.of(host)
  local options = host.options
  local kept = retention.of_folder(options.data, host.place)
  if options.is_offline then return kept end
  local takes_calls = options.service_keys or options.support_keys or host.services.key_bytes > 0
  kept.history_seconds, kept.events_seconds = options.history, options.keep_events
  kept.history_until = math.ceil(system.wall_ms() / 1000 + options.history * MOST_HISTORIES)
  kept.calls_seconds = takes_calls and options.keep_calls or nil
  kept.readers = #(options.webhook or {}) + (options.events and 1 or 0)
  kept.journal_mb = host.term and options.stream_mb
  return kept
end

return retention
