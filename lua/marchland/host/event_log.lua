-- The event log's folder: a file of JSON Lines for each day, and a bookmark for each webhook,
-- and for the table in MySQL.
local codec = require("marchland.codec")
local files = require("marchland.util.files")
local lfs = require("lfs")

---@class marchland.host.Bookmark
---@field file string
---@field bytes integer

local event_log = {}

local STRETCH_BYTES = 1024 * 1024 -- an event's 64 KB can swell elevenfold in JSON

---@param folder string
---@return string[] names Oldest first.
function event_log.files(folder)
  local names = {}
  if lfs.attributes(folder, "mode") ~= "directory" then return names end
  for name in lfs.dir(folder) do
    if name:find("^%d+%-%d+%-%d+%.jsonl$") then names[#names + 1] = name end
  end
  table.sort(names)
  return names
end

---@param wall_ms number
---@return string
function event_log.file_for(wall_ms)
  return os.date("!%Y-%m-%d.jsonl", math.floor(math.max(wall_ms, 0) / 1000)) --[[@as string]]
end

-- Named by a hash, since a URL may hold a secret.
local function bookmark_path(folder, url)
  local hash = 0
  for index = 1, #url do
    hash = (hash * 257 + url:byte(index)) % 17592186044399
  end
  return ("%s/%s-%.0f.json"):format(folder, url:match("^mysql") or "webhook", hash)
end

---@param folder string
---@param url string
---@return marchland.host.Bookmark # Before all that is kept, if it has none.
function event_log.bookmark(folder, url)
  local mark = codec.from_json(files.read(bookmark_path(folder, url)) or "null")
  local sound = type(mark) == "table"
    and type(mark.file) == "string"
    and type(mark.bytes) == "number"
  return sound and mark or { file = "", bytes = 0 }
end

-- Not synced: a bookmark that is lost only has events sent again.
local function save_bookmark(folder, url, mark)
  local path = bookmark_path(folder, url)
  assert(files.save(path .. ".new", codec.to_json(mark)))
  assert(os.rename(path .. ".new", path))
end

---@param folder string
---@param mark marchland.host.Bookmark
---@return integer bytes That follow it.
function event_log.backlog(folder, mark)
  local bytes = 0
  for _, name in ipairs(event_log.files(folder)) do
    local size = name >= mark.file and lfs.attributes(folder .. "/" .. name, "size") or 0
    bytes = bytes + size - (name == mark.file and mark.bytes <= size and mark.bytes or 0)
  end
  return bytes
end

---The next stretch of whole lines after a bookmark.
---@param folder string
---@param mark marchland.host.Bookmark
---@return string? lines Nil if there are none.
---@return marchland.host.Bookmark? next
local function read(folder, mark)
  for _, name in ipairs(event_log.files(folder)) do
    if name >= mark.file then
      local file = assert(io.open(folder .. "/" .. name, "rb"))
      local start = name == mark.file and mark.bytes <= file:seek("end") and mark.bytes or 0
      file:seek("set", start)
      local lines = (file:read(STRETCH_BYTES) or ""):match("^.*\n")
      file:close()
      if lines then return lines, { file = name, bytes = start + #lines } end
    end
  end
  return nil
end

---Hands a reader its next stretch of the log, and moves its bookmark on unless `take` raises.
---@param folder string
---@param url string
---@param take fun(lines: string)
---@return boolean taken False if it has had everything.
function event_log.deliver(folder, url, take)
  local lines, mark = read(folder, event_log.bookmark(folder, url))
  if not lines then return false end
  take(lines)
  save_bookmark(folder, url, mark)
  return true
end

return event_log
