-- Sums on troops, which are counts by unit, as in { infantry = 100, cavalry = 20 }.
local units = require("tables").units

local troops = {}

---@param counts table<string, integer>
---@param column? string Of data/units.csv. Without one, each soldier counts as 1.
---@return number
function troops.total(counts, column)
  local total = 0
  for unit, count in pairs(counts) do
    total = total + count * (column and units[unit][column] or 1)
  end
  return total
end

---@param counts table<string, integer>
---@param share number From 0 to 1.
---@return table<string, integer> part Of each unit, rounded up.
function troops.share(counts, share)
  local part = {}
  for unit, count in pairs(counts) do
    if count > 0 then part[unit] = math.ceil(count * share) end
  end
  return part
end

---Adds to `counts`, or with a sign of -1 takes from them.
---@param counts table<string, integer>
---@param change table<string, integer>
---@param sign? integer
function troops.add(counts, change, sign)
  for unit, count in pairs(change) do
    counts[unit] = (counts[unit] or 0) + count * (sign or 1)
  end
end

return troops
