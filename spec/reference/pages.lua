-- Reads the manual's tables, and compares their names with the code's.
local assert = require("luassert")

local pages = {}

---@param path string
---@return string
function pages.read(path)
  local file = assert(io.open(path))
  local text = file:read("*a")
  file:close()
  return text
end

---@param text string
---@param pattern string
---@return string[] captures
function pages.all(text, pattern)
  local found = {}
  for capture in text:gmatch(pattern) do
    found[#found + 1] = capture
  end
  return found
end

---@param map table
---@return string[]
function pages.keys(map)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  return keys
end

---The names that the rows under some headings begin with, each with its "Options" cell.
---@param page string
---@param ... string Headings.
---@return table<string, string[]> options By name.
function pages.rows(page, ...)
  local text, rows = pages.read("docs/" .. page .. ".md") .. "\n## ", {}
  for _, heading in ipairs({ ... }) do
    local section = assert(text:match("\n## " .. heading .. "\n(.-)\n## "), heading)
    for first, rest in section:gmatch("\n| (`[^|]*)|[^|\n]*|([^\n]*)") do
      for name in first:gmatch("`([%w_.:]+)[^`]*`") do
        rows[name] = pages.all(rest, "`([%w_]+)`")
      end
    end
  end
  return rows
end

---@param names string[]
---@param others string[]
---@return string[] names Those that are not among the others, in order.
function pages.without(names, others)
  local kept = {}
  for _, name in ipairs(names) do
    kept[name] = true
  end
  for _, name in ipairs(others) do
    kept[name] = nil
  end
  kept = pages.keys(kept)
  table.sort(kept)
  return kept
end

---@param real string[]
---@param documented string[]
function pages.assert_in_step(real, documented)
  assert.is_true(#real > 0, "the code gave no names")
  local faults = {}
  for _, name in ipairs(pages.without(real, documented)) do
    faults[#faults + 1] = name .. " is not documented"
  end
  for _, name in ipairs(pages.without(documented, real)) do
    faults[#faults + 1] = name .. " is documented, but does not exist"
  end
  assert.is_true(#faults == 0, table.concat(faults, "\n"))
end

return pages
