-- "Did you mean" for a misspelt name.
local suggest = {}

local LONGEST_NAME, MOST_LISTED = 64, 24

---Edits between two names, a swap of neighbours counting as one.
---@param a string
---@param b string
---@return integer
local function distance(a, b)
  local older, old, row = {}, {}, {}
  for j = 0, #b do
    row[j] = j
  end
  for i = 1, #a do
    older, old, row = old, row, older
    row[0] = i
    for j = 1, #b do
      local change = a:byte(i) == b:byte(j) and 0 or 1
      row[j] = math.min(old[j] + 1, row[j - 1] + 1, old[j - 1] + change)
      if i > 1 and j > 1 and a:byte(i) == b:byte(j - 1) and a:byte(i - 1) == b:byte(j) then
        row[j] = math.min(row[j], older[j - 2] + 1)
      end
    end
  end
  return row[#b]
end

---A list's strings or a map's string keys, sorted. Names that begin with `$` are the runtime's.
---@param choices table
---@return string[]
function suggest.names(choices)
  local names = {}
  for key, value in pairs(choices) do
    local name = type(key) == "number" and value or key
    if type(name) == "string" and name:sub(1, 1) ~= "$" then names[#names + 1] = name end
  end
  table.sort(names)
  return names
end

---@param name any
---@param choices table A list of names, or a map keyed by them.
---@param most_edits? integer By default, a third of the name.
---@return string?
function suggest.nearest(name, choices, most_edits)
  if type(name) ~= "string" or #name > LONGEST_NAME then return nil end
  local best, least = nil, (most_edits or math.max(1, math.floor(#name / 3))) + 1
  for _, choice in ipairs(suggest.names(choices)) do
    if math.abs(#choice - #name) < least then
      local edits = distance(name:lower(), choice:lower())
      if edits < least then
        best, least = choice, edits
      end
    end
  end
  return best
end

---The end of an error message: ` Did you mean "x"?`, or else the choices.
---@param name any
---@param choices table A list of names, or a map keyed by them.
---@return string
function suggest.hint(name, choices)
  local nearest = suggest.nearest(name, choices)
  if nearest then return (' Did you mean "%s"?'):format(nearest) end
  local names = suggest.names(choices)
  if #names == 0 then return "" end
  local listed = table.concat(names, ", ", 1, math.min(#names, MOST_LISTED))
  return (" Choose from: %s%s."):format(listed, #names > MOST_LISTED and " and more" or "")
end

return suggest
