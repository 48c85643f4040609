-- The files of queries, blockers and paths. Each is read into one list of numbers for each column.
local columns = require("marchland.data.columns")
local csv = require("marchland.data.csv")
local numbers = require("marchland.data.numbers")
local problems = require("marchland.util.problems")
local raw_rows = require("marchland.data.raw_rows")
local table_files = require("marchland.game.table_files")
local text = require("marchland.data.text")
local whole_files = require("marchland.files")

---@class marchland.cli.Rows
---@field count integer
---@field alliance number[]
---@field [string] number[]

local files = {}

local MAX_BYTES, MAX_COORDINATE, MAX_TEAM = 256 * 2 ^ 20, 2 ^ 24, 1e14 - 1
local QUERY_NAMES, BLOCKER_NAMES = { "sx", "sy", "gx", "gy", "alliance" }, { "x", "y", "alliance" }
local POINT_NAMES = { "x", "y" }

local fail = problems.raise

local function read_bytes(file)
  local bytes, cause = whole_files.read(file, MAX_BYTES)
  if not bytes then fail("%s: %s", file, cause) end
  if #bytes > MAX_BYTES then fail("%s: the file is larger than %d MB", file, MAX_BYTES / 2 ^ 20) end
  return bytes
end

local function new_rows(names)
  local rows = { count = 0 }
  for _, name in ipairs(names) do
    rows[name] = {}
  end
  return rows
end

---@return string? fault
local function check_value(name, value, fractions)
  if name == "alliance" then
    local valid = value % 1 == 0 and value >= 0 and value <= MAX_TEAM
    return not valid and "must be a whole number, and not negative" or nil
  end
  if value ~= value or math.abs(value) > MAX_COORDINATE then return "is out of range" end
  return not fractions and value % 1 ~= 0 and "must be a whole number" or nil
end

-- What programs write: the usual header, then bare whole numbers. A kingdom has 100,000 such rows,
-- which this reads many times faster than the forgiving way. Nil if the file is anything else.
local function read_plain(bytes, names)
  local header = table.concat(names, ",") .. "\n"
  if bytes:sub(1, #header) ~= header then return nil end
  local rows, at = new_rows(names), #header + 1
  while at <= #bytes do
    rows.count = rows.count + 1
    for position, name in ipairs(names) do
      local value, first, byte = 0, at, bytes:byte(at)
      while byte and byte >= 48 and byte <= 57 do
        value, at = value * 10 + byte - 48, at + 1
        byte = bytes:byte(at)
      end
      local ended = byte == (position < #names and 44 or 10)
      if not ended or at == first or check_value(name, value) then return nil end
      rows[name][rows.count], at = value, at + 1
    end
  end
  return rows
end

-- A file that begins with numbers has its columns in the usual order. They are named in a row that
-- is added after the text is split, so that the other rows keep their line numbers.
local function with_header(sheet, names)
  local first = sheet.text and sheet.text:match("^%s*([^\n]*)")
  local separator = first and first:match('^"?%-?[%d.]+"? *([,;\t|]) *"?%-?%d')
  if not separator then return sheet end
  local worksheet, header = csv.split(sheet.text, separator), {}
  for position = 1, select(2, first:gsub(separator, "")) + 1 do
    header[position] = names[position] or ""
  end
  table.insert(worksheet.rows, 1, header)
  table.insert(worksheet.lines, 1, worksheet.lines[1])
  return { file = sheet.file, worksheets = { worksheet } }
end

local function declare_columns(file, names)
  local declared = {}
  for _, name in ipairs(names) do
    declared[name] = name == "alliance" and "number?" or "number"
  end
  local spec = columns.parse(file, declared)
  spec.names, spec.by_fold.team = names, declared.alliance and "alliance"
  return spec
end

local function read_cell(record, name, style, fractions)
  local cell = record.cells[name]
  if cell == nil or cell == "" then return name == "alliance" and 0 or nil, " is empty" end
  local value, problem = cell, nil
  if type(cell) ~= "number" then
    value, problem = numbers.read(style, tostring(cell), not fractions)
  end
  local fault = value and check_value(name, value, fractions)
  if fault then return nil, (" is %s, which %s"):format(text.quote(cell), fault) end
  return value, problem
end

local function read_sheet(sheet, names, fractions)
  local found = raw_rows.read(with_header(sheet, names), declare_columns(sheet.file, names))
  local rows, style = new_rows(names), numbers.style(found.separator)
  for index, record in ipairs(found.records) do
    for _, name in ipairs(names) do
      local value, problem = read_cell(record, name, style, fractions)
      if not value then fail('%s, column "%s"%s', record.place, name, problem) end
      rows[name][index] = value
    end
  end
  rows.count = #found.records
  return rows
end

-- "version 1", then rows of: bucket, map, width, height, sx, sy, gx, gy, optimum.
local function read_scenario(sheet, fractions)
  local rows, line = new_rows(QUERY_NAMES), 0
  local pattern = "^%s*%S+%s+.-%s(%S+)%s+(%S+)%s+(%S+)%s+(%S+)%s+(%S+)%s+(%S+)%s+%S+%s*$"
  for content in sheet.text:gmatch("([^\n]*)\n?") do
    line = line + 1
    if content:find("%S") and not content:find("^%s*[Vv]ersion") then
      local cells = #content < 1000 and { content:gsub("%s+", " "):match(pattern) } or {}
      rows.count = rows.count + 1
      for position = 1, 4 do
        local name, value = QUERY_NAMES[position], tonumber(cells[position + 2] or "")
        if not (value and tonumber(cells[1])) or check_value(name, value, fractions) then
          local expected = "bucket, map, width, height, sx, sy, gx, gy and the optimum"
          fail("%s:%d: a scenario's row must hold %s", sheet.file, line, expected)
        end
        rows[name][rows.count] = value
      end
      rows.alliance[rows.count] = 0
    end
  end
  return rows
end

local function read(file, names, fractions)
  local bytes = read_bytes(file)
  local rows = read_plain(bytes:gsub("\r\n", "\n"), names)
  if rows then return rows end
  local reader = table_files.READERS[file:lower():match("%.(%w+)$")] or table_files.READERS.csv
  -- Only numbers are read, so other columns may be in any encoding.
  local sheet = reader(file, bytes, "ISO-8859-1")
  local scenario = names == QUERY_NAMES and sheet.text and sheet.text:find("^%s*[Vv]ersion%s+%d")
  return scenario and read_scenario(sheet, fractions) or read_sheet(sheet, names, fractions)
end

---A Moving AI scenario, or a table of sx, sy, gx, gy and perhaps alliance. Raises if malformed.
---@param file string
---@param fractions? boolean Whether the ends may lie between whole numbers.
---@return marchland.cli.Rows
function files.queries(file, fractions)
  return read(file, QUERY_NAMES, fractions)
end

---A table of x, y and perhaps alliance. Raises if malformed.
---@param file? string With none, there are no rows.
---@param fractions? boolean
---@return marchland.cli.Rows
function files.blockers(file, fractions)
  return file and read(file, BLOCKER_NAMES, fractions) or new_rows(BLOCKER_NAMES)
end

---A table of x and y. Raises if malformed.
---@param file string
---@param fractions? boolean
---@return marchland.Point[]
function files.points(file, fractions)
  local rows, points = read(file, POINT_NAMES, fractions), {}
  for index = 1, rows.count do
    points[index] = { x = rows.x[index], y = rows.y[index] }
  end
  return points
end

return files
