-- Stored worlds as files: backups, exports, and putting either in a data folder's place.
-- A `place` is where that folder's world is stored: the folder itself, or a URL. Problems are raised.
local admin_socket = require("marchland.host.admin.admin_socket")
local carry_over = require("marchland.host.storage.carry_over")
local codec = require("marchland.codec")
local lfs = require("lfs")
local location = require("marchland.host.storage.location")
local problems = require("marchland.util.problems")
local store = require("marchland.store")
local system = require("marchland.system")
local text = require("marchland.host.text")
local types = require("marchland.schema.types")
local undone = require("marchland.host.storage.undone")

local archive = {}

local WORLD, INCOMING = "/world.db", "/world.db.incoming"
local SUFFIXES = { "", "-wal", "-shm", "-mark" }

---@class marchland.host.Moment
---@field tick? integer
---@field wall_ms? number The last tick stored by then. With neither, the newest.

local need, raise = problems.need, problems.raise

local function remove_database(path)
  for _, suffix in ipairs(SUFFIXES) do
    os.remove(path .. suffix)
  end
end

-- Runs `build`, and leaves no draft behind if it raises.
local function with_draft(draft, build)
  remove_database(draft)
  local ok, result = pcall(build)
  if ok then return result end
  remove_database(draft)
  error(result, 0)
end

local function first_checkpoint(database)
  local oldest = (database:span("checkpoints") or {}).first
  return oldest and (database:rows("checkpoints", oldest, oldest) or {})[1]
end

local function tick_at(database, moment)
  if not moment.wall_ms then return moment.tick end
  local tick, problem = database:find(moment.wall_ms)
  local first = not tick and first_checkpoint(database)
  return need(tick, first and problem .. ": it begins at " .. text.moment(first.wall_ms) or problem)
end

---Checks every row, and applies the whole history.
---@param path string
---@return marchland.WorldSummary
function archive.verify(path)
  need(store.verify(path))
  local database = need(store.read(path))
  local summary, fault = database:summary()
  local first = first_checkpoint(database)
  database:close()
  summary = need(summary, fault)
  summary.stored_at, summary.wall_ms = text.moment(summary.wall_ms), nil
  summary.history_from = first and { sequence = first.key, stored_at = text.moment(first.wall_ms) }
  return summary
end

-- A write-ahead log that is still there holds rows that did not fit into the file.
local function verify_draft(draft)
  need(not lfs.attributes(draft .. "-wal"), ("cannot finish %s. Is the disk full?"):format(draft))
  return archive.verify(draft)
end

local function copy(source, moment, draft)
  local database = need(store.read(source))
  need(database:copy(tick_at(database, moment), draft))
  database:close()
end

local function parent_of(path)
  return path:match("^(.+)/[^/]") or path:match("^/") or "."
end

local function check_destination(path)
  local folder = parent_of(path)
  need(lfs.attributes(folder, "mode") == "directory", "there is no folder " .. folder)
  need(lfs.attributes(path, "mode") ~= "directory", path .. " is a folder; name a file in it")
  local exists = lfs.symlinkattributes(path)
  need(not exists, path .. " already exists; remove it, or choose another name")
end

local function audit(draft, action, args)
  local entry = { action = action, args = args, by = system.user_name(), ok = true }
  need(store.add_audit(draft, codec.encode(entry)))
end

local function folder_aside(folder)
  return folder .. "/replaced-" .. text.moment(system.wall_ms()):gsub("[:-]", "")
end

-- `file` is where world.db really is. A link to it stays, so the new world is on the same disk.
local function set_aside(folder, file)
  local aside
  for _, suffix in ipairs(SUFFIXES) do
    if lfs.attributes(file .. suffix) then
      aside = aside or folder_aside(parent_of(file))
      lfs.mkdir(aside)
      need(os.rename(file .. suffix, aside .. WORLD .. suffix))
    end
  end
  os.remove(folder .. WORLD .. "-mark")
  return aside
end

-- A store that cannot be read counts as holding one.
local function holds_world(place)
  if not store.is_url(place) then return lfs.attributes(place .. WORLD) ~= nil end
  local database = store.read(place)
  if not database then return true end
  local rows = need(database:span("versions"))
  database:close()
  return rows.last ~= nil
end

-- The old world is copied to an SQLite data folder; or, if it is damaged, is left in the database.
local function replace_at_url(lock, folder, url, summary)
  local draft = folder .. INCOMING
  if holds_world(url) then
    local aside = folder_aside(folder)
    lfs.mkdir(aside)
    local copied, problem = pcall(with_draft, aside .. INCOMING, function()
      copy(url, {}, aside .. INCOMING)
      verify_draft(aside .. INCOMING)
      need(store.publish(aside .. INCOMING, aside .. WORLD))
    end)
    if not copied then lfs.rmdir(aside) end
    summary.replaced, summary.left_behind = copied and aside or nil, problem
  end
  local database = need(store.read(draft))
  os.remove(folder .. WORLD .. "-mark")
  local ok, problem = lock:replace(database, summary.left_behind ~= nil)
  database:close()
  remove_database(draft)
  need(ok, problem)
  location.remember(folder, url)
end

-- `build` writes a database at the path that it is given. `accept` gets that once it is verified.
local function replace_world(folder, place, build, accept)
  local url = store.is_url(place) and place or nil
  if place ~= folder then location.check_url(folder, place) end
  local lock, file = need(store.lock(folder, url)), store.resolve(folder .. WORLD)
  local draft = file .. ".incoming"
  local summary = with_draft(draft, function()
    build(draft)
    local verified = verify_draft(draft)
    if accept then accept(draft, verified) end
    return verified
  end)
  if url then
    replace_at_url(lock, folder, url, summary)
  else
    summary.replaced = set_aside(folder, file)
    system.hand_over(draft, folder) -- or, after a sudo, its server could not write to it
    need(store.publish(draft, file))
  end
  if summary.replaced then system.hand_over(summary.replaced, folder) end
  lock:release()
  return summary
end

---Copies the history as of now into a new file, and verifies that.
---@type fun(folder: string, place: string, path: string): marchland.WorldSummary
function archive.backup(folder, place, path)
  check_destination(path)
  admin_socket.ask(folder, { action = "backup", file = path })
  local draft = path .. ".partial"
  return with_draft(draft, function()
    copy(place, {}, draft)
    local summary = verify_draft(draft)
    need(store.publish(draft, path))
    return summary
  end)
end

---`source` is a backup, a data folder or a URL. The world that was there is kept in a subfolder.
---@type fun(folder: string, place: string, source: string, at: table): table
function archive.restore(folder, place, source, moment)
  need(store.read(source)):close() -- before a mistyped name gets a data folder
  local carried
  local summary = replace_world(folder, place, function(draft)
    copy(source, moment, draft)
    local from = location.redact(source)
    audit(draft, "restore", { from = from, tick = moment.tick, wall_ms = moment.wall_ms })
  end, function(draft, restored)
    local replaces = holds_world(place)
    carried = replaces and carry_over(folder, place, draft) or {}
    -- A copy has its source's whole audit log, also that of the ticks that it leaves out.
    restored.undone = replaces and undone(place, restored.stored_at, carried.calls ~= nil)
      or undone(draft, restored.stored_at, false)
  end)
  summary.lost_calls, summary.calls_unknown = carried.calls, carried.problem
  return summary
end

---With no path, to standard output.
---@type fun(folder: string, place: string, path: string?, at: table): table
function archive.export(folder, place, path, moment)
  if path then check_destination(path) end
  admin_socket.ask(folder, { action = "export", file = path or "-" })
  local database = need(store.read(place))
  local tick = tick_at(database, moment)
  if not path then return need(database:export(tick)) end
  local draft = path .. ".partial"
  return with_draft(draft, function()
    local summary = need(database:export(tick, draft))
    need(store.publish(draft, path))
    return summary
  end)
end

-- A ref may outlive its entity, and then reads as nil, so one to nothing passes as any kind.
local function check_types(world, manifest, name)
  local function fits(expected, value)
    local _, problem = types.check(expected, value, function(entity)
      local kind = world:kind_of(entity) or (expected.item or expected).kind
      return type(entity) == "userdata" and entity, kind
    end)
    return problem
  end
  world:each_value(function(id, kind_number, field_number, value)
    local kind = manifest.kinds[kind_number]
    local field = kind.fields[field_number]
    local problem = field.type and fits(field.type, value)
    if problem then raise("%s: %s %d: %s%s", name, kind.name, id, field.name, problem) end
  end)
end

---With no path, from standard input.
---@type fun(folder: string, place: string, path: string?): marchland.WorldSummary
function archive.import(folder, place, path)
  local world, edited = store.import(path)
  if not world then error(edited, 0) end
  if edited then check_types(world, world:manifest(), path or "standard input") end
  local summary = replace_world(folder, place, function(draft)
    if holds_world(place) then
      local instead = place == folder and "data folder" or "database"
      raise("%s already holds a world; import into a new %s", location.redact(place), instead)
    end
    local version = { action = "import", by = system.user_name(), changed = codec.list() }
    need(world:save(draft, codec.encode(version)))
    audit(draft, "import", { from = path or "-", edited = edited })
  end)
  summary.edited = edited
  return summary
end

return archive
