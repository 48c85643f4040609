-- Stored worlds as files: backups, exports, and putting either in a data folder's place.
local channel = require("marchland.host.channel")
local codec = require("marchland.codec")
local lfs = require("lfs")
local store = require("marchland.store")
local system = require("marchland.system")
local text = require("marchland.host.text")
local types = require("marchland.schema.types")

local archive = {}

local WORLD, INCOMING = "/world.db", "/world.db.incoming"
local COMPANIONS = { "", "-wal", "-shm", "-mark" }

---@class marchland.host.Moment
---@field tick? integer
---@field wall_ms? number The last tick stored by then. With neither, the newest.

local function need(value, problem)
  return value or error(problem, 0)
end

local function remove_database(path)
  for _, suffix in ipairs(COMPANIONS) do
    os.remove(path .. suffix)
  end
end

-- Runs `build`, and leaves no draft behind if it raises.
local function drafting(draft, build)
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

---@return marchland.WorldSummary
local function verify(path)
  need(store.verify(path))
  local database = need(store.read(path))
  local summary, fault = database:summary()
  local first = first_checkpoint(database)
  database:close()
  need(summary, fault)
  summary.stored_at, summary.wall_ms = text.moment(summary.wall_ms), nil
  summary.history_from = first and { sequence = first.key, stored_at = text.moment(first.wall_ms) }
  return summary
end

-- A log that is still there holds rows that did not fit into the file.
local function verify_draft(draft)
  need(not lfs.attributes(draft .. "-wal"), ("cannot finish %s. Is the disk full?"):format(draft))
  return verify(draft)
end

local function copy(source, moment, draft)
  local database = need(store.read(source))
  need(database:copy(tick_at(database, moment), draft))
  database:close()
end

local function check_destination(path)
  local folder = path:match("^(.+)/[^/]") or "."
  need(lfs.attributes(folder, "mode") == "directory", "there is no folder " .. folder)
  need(lfs.attributes(path, "mode") ~= "directory", path .. " is a folder; name a file in it")
  need(
    not lfs.symlinkattributes(path),
    path .. " already exists; remove it, or choose another name"
  )
end

local function audit(draft, action, args)
  local database = need(store.read(draft))
  local number = (need(database:span("audit")).last or 0) + 1
  database:close()
  local entry = { action = action, args = args, by = system.user_name(), ok = true }
  need(store.put(draft, "audit", number, codec.encode(entry)))
end

local function set_aside(folder)
  local aside
  for _, suffix in ipairs(COMPANIONS) do
    local name = WORLD .. suffix
    if lfs.attributes(folder .. name) then
      aside = aside or (folder .. "/replaced-" .. text.moment(system.wall_ms()):gsub("[:-]", ""))
      lfs.mkdir(aside)
      need(os.rename(folder .. name, aside .. name))
    end
  end
  return aside
end

-- `build` writes a database at the path that it is given.
local function replace_world(folder, build)
  local lock, draft = need(store.lock(folder)), folder .. INCOMING
  local summary = drafting(draft, function()
    build(draft)
    return verify_draft(draft)
  end)
  summary.replaced = set_aside(folder)
  need(store.publish(draft, folder .. WORLD))
  lock:release()
  return summary
end

local function backup(folder, path)
  check_destination(path)
  channel.ask(folder, { action = "backup", file = path })
  local draft = path .. ".partial"
  return drafting(draft, function()
    copy(folder, {}, draft)
    local summary = verify_draft(draft)
    need(store.publish(draft, path))
    return summary
  end)
end

local function restore(folder, source, moment)
  need(store.read(source)):close() -- before a mistyped name gets a data folder
  return replace_world(folder, function(draft)
    copy(source, moment, draft)
    audit(draft, "restore", { from = source, tick = moment.tick, wall_ms = moment.wall_ms })
  end)
end

local function export(folder, path, moment)
  if path then check_destination(path) end
  channel.ask(folder, { action = "export", file = path or "-" })
  local database = need(store.read(folder))
  local tick = tick_at(database, moment)
  if not path then return need(database:export(tick)) end
  local draft = path .. ".partial"
  return drafting(draft, function()
    local summary = need(database:export(tick, draft))
    need(store.publish(draft, path))
    return summary
  end)
end

-- A ref may outlive its entity, and then reads as nil, so one to nothing passes as any kind.
local function check_types(world, manifest, name)
  local function fits(expected, value)
    return select(
      2,
      types.check(expected, value, function(entity)
        return type(entity) == "userdata" and entity,
          world:kind_of(entity) or (expected.item or expected).kind
      end)
    )
  end
  world:each_value(function(id, kind_number, field_number, value)
    local kind = manifest.kinds[kind_number]
    local field = kind.fields[field_number]
    local problem = field.type and fits(field.type, value)
    if problem then
      error(("%s: %s %d: %s%s"):format(name, kind.name, id, field.name, problem), 0)
    end
  end)
end

local function import(folder, path)
  if lfs.attributes(folder .. WORLD) then
    error(("%s already holds a world; import into a new data folder"):format(folder), 0)
  end
  local world, edited = store.import(path)
  if not world then error(edited, 0) end
  local head, manifest, bundle = world:describe()
  if edited then check_types(world, manifest, path or "standard input") end
  local summary = replace_world(folder, function(draft)
    local version = { action = "import", by = system.user_name(), changed = codec.list() }
    need(world:save(draft))
    need(store.put(draft, "versions", head.rules_version, codec.encode(version)))
    need(store.put(draft, "bundles", head.rules_version, bundle))
    audit(draft, "import", { from = path or "-", edited = edited })
  end)
  summary.edited = edited
  return summary
end

local function protect(run)
  return function(...)
    local ok, result = pcall(run, ...)
    if ok then return result end
    return nil, tostring(result)
  end
end

---Checks every row, and applies the whole history.
---@type fun(folder_or_backup: string): marchland.WorldSummary?, string?
archive.verify = protect(verify)

---Copies the history as of now into a new file, and verifies that.
---@type fun(folder: string, path: string): marchland.WorldSummary?, string?
archive.backup = protect(backup)

---`source` is a backup, or a data folder. The world that was there is kept in a subfolder.
---@type fun(folder: string, source: string, at: marchland.host.Moment): table?, string?
archive.restore = protect(restore)

---With no path, to standard output.
---@type fun(folder: string, path: string?, at: marchland.host.Moment): table?, string?
archive.export = protect(export)

---With no path, from standard input.
---@type fun(folder: string, path: string?): marchland.WorldSummary?, string?
archive.import = protect(import)

return archive
