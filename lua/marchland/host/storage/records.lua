-- Reads the store's tables of rule versions and of audit entries.
local codec = require("marchland.codec")
local store = require("marchland.store")
local text = require("marchland.host.text")

local records = {}

---@param place string
---@param count integer
---@return table[]? # As `newest` gives them, less what only the server needs.
---@return string? problem
function records.versions(place, count)
  local versions, problem = records.newest(place, "versions", count)
  for _, version in ipairs(versions or {}) do
    version.sources = nil
  end
  return versions, problem
end

---The newest records, oldest first, each with its `number` and the time it was stored `at`.
---@param place string
---@param table_name "versions"|"audit"
---@param count integer
---@param last? integer Leave out those after this one.
---@return table[]?
---@return string? problem
function records.newest(place, table_name, count, last)
  local database, problem = store.read(place)
  if not database then return nil, problem end
  last = last or (database:span(table_name) or {}).last or 0
  local rows, fault = database:rows(table_name, math.max(last - count + 1, 0), last)
  database:close()
  if not rows then return nil, fault end
  local found = codec.list()
  for index, row in ipairs(rows) do
    found[index] = codec.decode(row.bytes)
    found[index].number, found[index].at = row.key, found[index].at or text.moment(row.wall_ms)
  end
  return found
end

---@param place string
---@param table_name "versions"|"audit"
---@param number integer
---@return table?
function records.find(place, table_name, number)
  return (records.newest(place, table_name, 1, number) or {})[1]
end

return records
