-- `reload --dry-run`: tries the game's folder on copies of the stored world, outside the server.
local admin_socket = require("marchland.host.admin.admin_socket")
local codec = require("marchland.codec")
local lfs = require("lfs")
local need = require("marchland.util.problems").need
local self_invocation = require("marchland.cli.self_invocation")
local reader = require("marchland.host.reload.reader")
local replay = require("marchland.host.storage.replay")
local store = require("marchland.store")
local suggest = require("marchland.util.suggest")
local system = require("marchland.system")

---@class marchland.cli.DryRun
---@field version integer That runs now.
---@field changed string[] Files.
---@field changes string[] In what the rules declare.
---@field maps marchland.MapChanges[]
---@field moved? { count: integer, entities: table[] } As Replay:moved gives them, if there are any.
---@field stranded? string Why the reload would be refused, for want of --displace. It ends the report.
---@field specs? { ok: boolean, output: string } Nil if the game has none.
---@field replay? marchland.host.ReplayReport Nil if these rules have run no tick yet.
---@field unreplayed? string Why the replay could not begin, though the present world fits.
---@field faults table[] The replay's troubles that are failures.

local dry_run = {}

local function is_declared_by_game(name)
  return not name:find("^%$")
end

local function compare_names(changes, noun, before, after)
  before, after = before or {}, after or {}
  for _, name in ipairs(suggest.names(after)) do
    if codec.encode(before[name]) ~= codec.encode(after[name]) then
      local verb = before[name] == nil and "add" or "change"
      changes[#changes + 1] = ("%s %s %s"):format(verb, noun, name)
    end
  end
  for _, name in ipairs(suggest.names(before)) do
    if after[name] == nil then changes[#changes + 1] = ("remove %s %s"):format(noun, name) end
  end
end

---@param entry table|false|nil
---@return string? name As the rules have it: a field that keeps timers is stored under another.
local function name_of(entry)
  return entry and (entry.declared or entry.name) or nil
end

-- Kinds and fields keep their numbers, so the two lists line up.
local function compare_entries(changes, noun, before, after, each_kept)
  for index = 1, math.max(#before, #after) do
    local old, new = before[index], after[index]
    local old_name, name = name_of(old), name_of(new)
    if is_declared_by_game(name or old_name or "$") then
      local typed = new and new.type and (' as "%s"'):format(new.type.text) or ""
      if new and new.keep_last then
        typed = ("%s, with keep_last %d"):format(typed, new.keep_last)
      end
      if not old then changes[#changes + 1] = ("add %s%s%s"):format(noun, name, typed) end
      if not new then changes[#changes + 1] = ("drop %s%s"):format(noun, old_name) end
      if old and new and old_name ~= name then
        changes[#changes + 1] = ("rename %s%s to %s"):format(noun, old_name, name)
      end
      if old and new then each_kept(old, new, index - 1) end
    end
  end
end

local function describe_keep_last(name, old, new, dropped, lists)
  local change = ("change keep_last of %s from %s to %s"):format(name, old or "none", new or "none")
  if dropped == 0 then return change .. ", which drops nothing now" end
  return ("%s, which drops the oldest %d items, from %d of the lists"):format(
    change,
    dropped,
    lists
  )
end

---@param copy marchland.Replay
local function compare_manifests(copy)
  local changes, before, after = codec.list(), copy:manifests()
  compare_entries(changes, "kind ", before.kinds, after.kinds, function(old_kind, kind, kind_number)
    local noun = ("field %s."):format(kind.name)
    compare_entries(changes, noun, old_kind.fields, kind.fields, function(old, new, number)
      if old.keep_last ~= new.keep_last then
        local name = kind.name .. "." .. name_of(new)
        changes[#changes + 1] =
          describe_keep_last(name, old.keep_last, new.keep_last, copy:dropped(kind_number, number))
      end
      if old.type.text == new.type.text and old.see == new.see then return end
      local change = 'change %s%s from "%s", seen by %s, to "%s", seen by %s'
      changes[#changes + 1] =
        change:format(noun, name_of(new), old.type.text, old.see, new.type.text, new.see)
    end)
  end)
  for _, name in ipairs(suggest.names(after.migrations or {})) do
    if not (before.migrations or {})[name] then changes[#changes + 1] = "run migration " .. name end
  end
  compare_names(changes, "command", before.commands, after.commands)
  compare_names(changes, "query", before.queries, after.queries)
  compare_names(changes, "march", before.marches, after.marches)
  compare_names(changes, "handler", before.handlers, after.handlers)
  compare_names(changes, "setting", before.settings, after.settings)
  return changes
end

-- In a process of their own, since busted ends the one that it runs in.
local function run_specs(game)
  if not lfs.attributes(game .. "/spec") then return nil end
  local pipe = assert(io.popen(self_invocation("test", game) .. " 2>&1; echo $?"))
  local output, status = pipe:read("*a"):match("^(.-)(%d+)\n$")
  pipe:close()
  return { ok = status == "0", output = output:gsub("\n$", "") }
end

---The first tick of the last `seconds` that the present rules ran, and that the history reaches.
local function first_recent_tick(database, version, seconds)
  local row = need(database:rows("versions", version))[1]
  local since = math.max(system.wall_ms() - seconds * 1000, row and row.wall_ms or 0)
  local oldest = need(database:span("checkpoints")).first or 0
  return math.max(database:find(since) or 0, oldest, 1) + 1
end

---Loads the bundle into a copy of the newest world, and reports what that changes.
local function try_on_copy(database, last, bundle, request)
  local options = { bundle = bundle, cache = request.cache }
  local copy, refusal = database:replay(last, options)
  options.displace = true
  copy = copy or need(database:replay(last, options))
  local entities, count = copy:moved()
  local report = {
    changes = compare_manifests(copy),
    maps = need(copy:map_changes()),
    moved = count > 0 and { count = count, entities = entities } or nil,
    stranded = not request.displace and refusal or nil,
  }
  copy:close()
  return report
end

---Raises the reason if a reload would be refused even with --displace.
---@param folder string The data folder of a server that is running.
---@param place string Where its world is stored.
---@param request { seconds: number, displace: boolean?, cache: string? } With how much of the past to replay.
---@return marchland.cli.DryRun
function dry_run.run(folder, place, request)
  need(admin_socket.ask(folder, { action = "rehearse" }))
  local status = need(admin_socket.ask(folder, { action = "status" }))
  local game, version = status.game, status.rules_version
  local candidate, _, bundle = reader.read({ game = game, place = place, current = version })
  need(not candidate.problem, candidate.problem)
  local database = need(store.read(place))
  local last = need(database:span("ticks")).last or need(database:summary()).sequence
  local report = try_on_copy(database, last, bundle, request)
  report.version, report.changed, report.faults = version, candidate.changed, codec.list()
  local from = first_recent_tick(database, version, request.seconds)
  database:close()
  if report.stranded then return report end
  report.specs = run_specs(game)
  if from > last then return report end
  report.replay, report.unreplayed = replay.run({
    place = place,
    bundle = bundle,
    from = from,
    to = last,
    workers = 1,
    cache = request.cache,
  })
  for _, trouble in ipairs(report.replay and report.replay.troubles or {}) do
    if trouble.handler then table.insert(report.faults, trouble) end
  end
  return report
end

return dry_run
