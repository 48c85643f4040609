-- The server's log, on stderr: one line an entry, as text or JSON. If nobody reads it, entries are
-- dropped and counted, and the world goes on.
local codec = require("marchland.codec")
local system = require("marchland.system")
local text = require("marchland.host.text")

local LINE_BYTES = 4095 -- with its newline, what a pipe takes whole

---@class marchland.host.Log
---@field private json boolean
---@field private dropped integer
local Log = {}
Log.__index = Log

---@param format "text"|"json"
---@return marchland.host.Log
function Log.new(format)
  return setmetatable({ json = format == "json", dropped = 0 }, Log)
end

local function as_json(entry)
  local line = codec.to_json(entry)
  while #line > LINE_BYTES do
    for key, value in pairs(entry) do
      if type(value) == "string" and #value > 64 then
        entry[key] = text.shorten(value, math.floor(#value * 0.75))
      end
    end
    line = codec.to_json(entry)
  end
  return line
end

local function as_text(entry)
  local message = text.plain(text.shorten(entry.message, LINE_BYTES))
  return text.shorten(("%s %s: %s"):format(entry.time, entry.level, message), LINE_BYTES)
end

---@private
function Log:try(level, event, message, details)
  local entry = details or {}
  entry.time, entry.level = text.moment(system.wall_ms()), level
  entry.event, entry.message = event, message
  return system.try_log((self.json and as_json or as_text)(entry) .. "\n")
end

---@param level "info"|"warning"|"error"
---@param event string What kind of entry it is, for programs.
---@param message string
---@param details? table Further keys of the JSON form.
function Log:write(level, event, message, details)
  if self.dropped > 0 then
    local notice = text.count(self.dropped, "line") .. " of log could not be written"
    if self:try("warning", "log", notice) then self.dropped = 0 end
  end
  if not self:try(level, event, message, details) then self.dropped = self.dropped + 1 end
end

return Log
