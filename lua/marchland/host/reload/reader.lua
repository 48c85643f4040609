-- Reads a candidate for the rules, from the game's folder or from the store. It is slow, so the
-- server calls it on another thread.
local codec = require("marchland.codec")
local first_map = require("marchland.host.storage.first_map")
local game = require("marchland.game")
local map_sources = require("marchland.host.reload.map_sources")
local maps = require("marchland.game.maps")
local problems = require("marchland.util.problems")
local script_diff = require("marchland.host.reload.script_diff")
local store = require("marchland.store")

---@class marchland.host.Reading
---@field game string
---@field place string Of the store.
---@field current integer The version that the world runs, or 0.
---@field version? integer Fetch this stored version, and not the game's folder.
---@field sources? marchland.host.MapSources As the game's folder was last read.
---@field began_on? string The fingerprint of the world's map, which it may not hold yet.
---@field rejected? integer Say whether the candidate is this version again.

---@class marchland.host.Candidate
---@field settings table
---@field changed string[] The files that differ from the current version's.
---@field rewritten marchland.host.Rewritten
---@field rejected boolean It is that version, and the current one is not.
---@field takes_map_in? boolean It is the current version, with the map that that does not hold.
---@field sources? marchland.host.MapSources
---@field problem? string Why there is no candidate. Then it has nothing else but `sources`.
---@field slot? integer Which of the server's bundle slots has its bundle.

local reader = {}

local OTHER_MAP = "%s: the map has changed since this world began, and a world that Marchland 0.1.0 "
  .. "stored does not hold its map yet. Start it once on the old map, and then reload the new one"
local need = problems.need

---@return marchland.Bundle?
local function stored_bundle(database, version)
  local row = version and need(database:rows("bundles", version, version))[1]
  return row and codec.decode(row.bytes)
end

local function contents(bundle, with_maps)
  local by_file = { ["game.lua"] = codec.encode(bundle.settings) }
  for path, source in pairs(bundle.files) do
    by_file[path] = source
  end
  for _, sheet in pairs(bundle.tables) do
    by_file[sheet.file] = codec.encode(sheet)
  end
  for name, packed in pairs(with_maps and bundle.maps or {}) do
    by_file[maps.setting(bundle.settings, name)] = store.map_digest(packed)
  end
  return by_file
end

local function changed_files(before, after)
  local with_maps = before.maps ~= nil
  local changed, old, new = codec.list(), contents(before, with_maps), contents(after, with_maps)
  for path, source in pairs(new) do
    if old[path] ~= source then changed[#changed + 1] = path end
  end
  for path in pairs(old) do
    if not new[path] then changed[#changed + 1] = path end
  end
  table.sort(changed)
  return changed
end

local function from_folder(reading, current)
  local bundle = need(game.read(reading.game))
  map_sources.attach(bundle, reading.game, reading.sources, current and current.maps or {})
  return bundle
end

local function from_store(database, reading)
  local bundle = stored_bundle(database, reading.version)
    or problems.raise("there is no version %d. `marchland versions` lists them", reading.version)
  bundle.maps = bundle.maps or { [""] = first_map.find(database, reading.game, bundle.settings) }
  return bundle
end

local function is_version(database, bundle, version)
  local stored = stored_bundle(database, version)
  if not stored then return false end
  stored.maps = stored.maps or { [""] = first_map.stored(database) or bundle.maps[""] }
  return #changed_files(stored, bundle) == 0
end

local function read(database, reading)
  local current = stored_bundle(database, reading.current)
  local bundle = reading.version and from_store(database, reading) or from_folder(reading, current)
  local changed = current and changed_files(current, bundle) or codec.list()
  local candidate = {
    settings = bundle.settings,
    changed = changed,
    rewritten = current and script_diff.between(current.files, bundle.files) or {},
    rejected = #changed > 0 and is_version(database, bundle, reading.rejected),
  }
  if current and not current.maps then
    if reading.began_on and reading.began_on ~= store.map_fingerprint(bundle.maps[""]) then
      problems.raise(OTHER_MAP, bundle.settings.map)
    end
    candidate.takes_map_in = #changed == 0
    table.insert(changed, bundle.settings.map)
  end
  return { candidate, codec.encode(bundle) }
end

---@param reading marchland.host.Reading
---@return marchland.host.Candidate
---@return nil
---@return string? bundle Encoded. It is third, so that Host:call keeps it off the tick thread.
function reader.read(reading)
  reading.sources = reading.sources or {}
  local database = need(store.read(reading.place))
  local found, problem = problems.try(read, database, reading)
  database:close()
  local candidate, bytes = unpack(found or { { problem = problem } })
  candidate.sources = reading.sources
  return candidate, nil, bytes
end

---A world that release 0.1.0 stored can run only with its map from the game's folder.
---@param place string
---@param dir string
---@return string? problem Nil too if the store cannot be read just now.
function reader.why_mapless(place, dir)
  local database = store.read(place)
  if not database then return nil end
  local reading = problems.try(function()
    local version = need(database:span("bundles")).last
    if need(stored_bundle(database, version)).maps then return nil end
    local began_on = need(database:map_fingerprint())
    return { game = dir, place = place, current = version, version = version, began_on = began_on }
  end)
  database:close()
  return reading and reader.read(reading).problem
end

return reader
