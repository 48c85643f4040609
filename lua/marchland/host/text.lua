-- Text for operators' terminals and logs.
local civil = require("marchland.util.civil")
local codec = require("marchland.codec")

local text = {}

local ESCAPES = { ["\n"] = "\\n", ["\r"] = "\\r", ["\t"] = "\\t" }
local UNIT_SECONDS = { ms = 0.001, s = 1, m = 60, h = 3600, d = 86400 }

local function escape(bytes)
  return ESCAPES[bytes]
    or bytes:gsub(".", function(byte)
      return ("\\x%02x"):format(byte:byte())
    end)
end

---One line, with nothing in it that a terminal would obey.
---@param untrusted string
---@return string
function text.plain(untrusted)
  local line = untrusted:gsub("%c", escape)
  if not codec.is_utf8(line) then return (line:gsub("[\128-\255]", escape)) end
  -- C1 controls, and Unicode's line separators and changes of direction.
  return (line:gsub("\194[\128-\159]", escape):gsub("\226\128[\168-\174]", escape))
end

---Cuts between two characters, and marks the cut.
---@param long string
---@param max_bytes integer
---@return string
function text.shorten(long, max_bytes)
  if #long <= max_bytes then return long end
  return long
    :sub(1, max_bytes - 2)
    :gsub("[^\128-\191]?[\128-\191]?[\128-\191]?[\128-\191]?$", "", 1) .. "..."
end

---@param wall_ms number
---@return string # Such as 2025-03-01T08:30:00.250Z.
function text.moment(wall_ms)
  return os.date("!%Y-%m-%dT%H:%M:%S", math.floor(wall_ms / 1000))
    .. (".%03dZ"):format(wall_ms % 1000)
end

local function offset_seconds(zone)
  if zone == "Z" or zone == "UTC" then return 0 end
  local sign, hours, minutes = zone:match("^([+-])(%d%d):?(%d?%d?)$")
  if not sign or tonumber(hours) > 14 then return nil end
  return (sign == "-" and -60 or 60) * (hours * 60 + (tonumber(minutes) or 0))
end

---@param written string Such as 2025-03-01T08:30:00.250Z or "2025-03-01 16:30 +08:00".
---@return number? wall_ms
function text.parse_moment(written)
  local date, hour, minute, second, zone =
    written:upper():match("^(%d%d%d%d%-%d%d%-%d%d)[T ](%d%d):(%d%d):?([%d.]*) ?(.+)$")
  local offset = date and offset_seconds(zone)
  second = second == "" and 0 or tonumber(second)
  if not offset or not second or second >= 61 then return nil end
  local year, month, day = date:match("(%d+)%-(%d+)%-(%d+)")
  local whole = civil.days(year + 0, month + 0, day + 0) * civil.DAY + hour * 3600 + minute * 60
  if os.date("!%Y-%m-%d %H:%M", whole) ~= ("%s %s:%s"):format(date, hour, minute) then
    return nil
  end
  return (whole - offset) * 1000 + math.floor(second * 1000 + 0.5)
end

---@param written string Such as 90, 90s, 15m, 2h or 7d.
---@return number? seconds
function text.parse_duration(written)
  local number, unit = written:match("^(%d+%.?%d*) ?(%a*)$")
  local each = number and UNIT_SECONDS[unit == "" and "s" or unit]
  return each and tonumber(number) * each
end

---@param seconds number
---@return string
function text.duration(seconds)
  if seconds < 60 then return ("%.1fs"):format(seconds) end
  if seconds < 3600 then return ("%dm %02ds"):format(seconds / 60, seconds % 60) end
  if seconds < 86400 then return ("%dh %02dm"):format(seconds / 3600, seconds % 3600 / 60) end
  return ("%dd %02dh"):format(seconds / 86400, seconds % 86400 / 3600)
end

---@param count number
---@param one string
---@param many? string
---@return string
function text.count(count, one, many)
  return ("%d %s"):format(count, count == 1 and one or many or one .. "s")
end

---Lines of aligned columns. A heading that begins with ">" puts its column to the right.
---@param headings string[]
---@param rows any[][]
---@return string
function text.columns(headings, rows)
  local cells, widths = { {} }, {}
  for column, heading in ipairs(headings) do
    cells[1][column] = heading:gsub("^>", "")
    widths[column] = #cells[1][column]
    for index, row in ipairs(rows) do
      cells[index + 1] = cells[index + 1] or {}
      cells[index + 1][column] = text.plain(tostring(row[column] or ""))
      widths[column] = math.max(widths[column], #cells[index + 1][column])
    end
  end
  local lines = {}
  for index, line in ipairs(cells) do
    for column, cell in ipairs(line) do
      local padding = (" "):rep(widths[column] - #cell)
      line[column] = headings[column]:find("^>") and padding .. cell or cell .. padding
    end
    lines[index] = table.concat(line, "  "):gsub(" +$", "")
  end
  return table.concat(lines, "\n")
end

return text
