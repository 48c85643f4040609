-- The bans, unbans and erasures that a restore undoes, by the audit log.
local codec = require("marchland.codec")
local records = require("marchland.host.storage.records")

local WHOLE_LOG = 2 ^ 31
local SUBJECTS = { ["support.ban"] = "ban", ["support.unban"] = "ban", ["support.erase"] = "erase" }

---@param entry table
---@return boolean
local function is_service_call(entry)
  return not entry.pid and (entry.by .. ","):find("^service,") ~= nil
end

---@param place string A world whose history the restore cuts short.
---@param stored_at string When the restored world's last tick was stored.
---@param redoes_calls boolean Its next start will run the service calls that it lacks.
---@return table[]? entries Oldest first, and for each account only its last word on a ban. Nil if
---the log cannot be read.
return function(place, stored_at, redoes_calls)
  local entries = records.newest(place, "audit", WHOLE_LOG)
  if not entries then return nil end
  local last, undone = {}, codec.list()
  for _, entry in ipairs(entries) do
    local subject, args = SUBJECTS[entry.action], entry.args
    if subject and entry.at > stored_at and entry.ok ~= false and not args.dry_run then
      last[subject .. codec.to_json(args.account or args.player)] = entry
    end
  end
  for _, entry in pairs(last) do
    if not (redoes_calls and is_service_call(entry)) then undone[#undone + 1] = entry end
  end
  table.sort(undone, function(a, b)
    return a.number < b.number
  end)
  return undone
end
