-- An admin action on a stopped world. This process holds the world as a paused server would, on the
-- stored rules, so the action is an input like any other: it is in the history, and is audited.
local lfs = require("lfs")
local options = require("marchland.host.options")
local problems = require("marchland.util.problems")
local server = require("marchland.host")
local store = require("marchland.store")
local system = require("marchland.system")

local offline = {}

-- The server's own settings are not known, so no history is folded or dropped.
local HISTORY_SECONDS, CHECKPOINT_KB = 100 * 365 * 86400, 2 ^ 30
local NEEDS_A_SERVER = "no server is running on %s, and this needs one, since %s. "
  .. "`marchland serve --paused` starts it with no player let in"
local INTERRUPTED = "it was interrupted; `marchland audit` will tell whether it was done"

---Raises if the world cannot be opened, or is one that only its server may change.
---@param folder string
---@param place string Where the folder's world is stored.
---@param request table Its `action`, and that action's arguments.
---@return any value
---@return string? problem
function offline.perform(folder, place, request)
  local function refuse_if(condition, why)
    if condition then problems.raise(NEEDS_A_SERVER, folder, why) end
  end
  refuse_if(lfs.attributes(folder .. "/cluster"), "a cluster's other nodes would not hear of it")
  local settings = {
    data = folder,
    store = store.is_url(place) and place or nil,
    cache = options.cache(),
    history = HISTORY_SECONDS,
    checkpoint_kb = CHECKPOINT_KB,
    workers = 1,
    paused = true,
    is_offline = true,
  }
  local value, problem
  server.run_once(settings, function(host)
    host.rules:start_stored(function(candidate)
      refuse_if(candidate.settings.catch_up, "the game's catch_up would lose the time until now")
      refuse_if(candidate.takes_map_in, "the world has not run since Marchland 0.1.0")
    end)
    local caller = { by = system.user_name(), pid = system.usage().pid, is_offline = true }
    value, problem = host:perform(request, caller)
  end)
  system.hand_over(store.resolve(folder .. "/world.db") .. "-reserve", folder) -- after a sudo
  if value == nil and not problem then return nil, INTERRUPTED end
  return value, problem
end

return offline
