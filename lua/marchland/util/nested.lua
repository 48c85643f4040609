-- Walks over data of no declared type.
local nested = {}

local MAX_DEPTH = 32 -- the codec's

---@param value any
---@param replace fun(value: any): any
---@param visit_key? fun(key: any)
---@param depth integer
---@return any
local function walk(value, replace, visit_key, depth)
  local replaced = replace(value)
  if type(value) ~= "table" or not rawequal(replaced, value) then return replaced end
  if depth > MAX_DEPTH then
    error(("a table contains itself, or is nested more than %d deep"):format(MAX_DEPTH), 0)
  end
  local copy
  for key, inner in pairs(value) do
    if visit_key then visit_key(key) end
    replaced = walk(inner, replace, visit_key, depth + 1)
    if not (copy or rawequal(replaced, inner)) then
      copy = {}
      for each, original in pairs(value) do
        copy[each] = original
      end
    end
    if copy then copy[key] = replaced end
  end
  return copy or value
end

---The value with parts of it replaced. Only the tables that differ are copied.
---@param value any
---@param replace fun(part: any): any Gives back a part that is to stay.
---@param visit_key? fun(key: any)
---@return any
function nested.replace(value, replace, visit_key)
  return walk(value, replace, visit_key, 0)
end

return nested
