-- The files that a version's maps were read from. A map whose files are as they were is taken from
-- the store, and is not parsed again.
local codec = require("marchland.codec")
local engine = require("marchland.engine")
local lfs = require("lfs")
local maps = require("marchland.game.maps")
local need = require("marchland.util.problems").need
local servers = require("marchland.server")
local store = require("marchland.store")
local system = require("marchland.system")

---@class marchland.host.MapSource
---@field files string[] The map's own, and then its tilesets and the like.
---@field stamps? number[] Of those files, from before they were last read.
---@field how? string The release and the settings that they were read with.
---@field digest? string Of the map that they gave, unless one may have changed as it was read.

---@alias marchland.host.MapSources table<string, marchland.host.MapSource> By the map's name.

local map_sources = {}

local function stamps_of(files)
  local stamps = {}
  for index, file in ipairs(files) do
    stamps[index] = system.stamp(file)
  end
  return stamps
end

local function same(list, other)
  return codec.encode(list) == codec.encode(other)
end

-- Which other files a map names is known only once it is read. They can be stamped then, if they
-- are too old to have changed meanwhile.
local function are_older(files, time)
  for _, file in ipairs(files) do
    if (lfs.attributes(file, "change") or time) >= time then return false end
  end
  return true
end

-- A map that cannot be read gives no list of its files, but the problem names the one at fault.
local function add_file_at_fault(source, problem)
  for _, kind in ipairs({ "tileset", "template", "navmesh" }) do
    for file in problem:gmatch(kind .. " (.-): ") do
      local index = 1
      while source.files[index] and source.files[index] ~= file do
        index = index + 1
      end
      source.files[index], source.stamps[index] = file, source.stamps[index] or system.stamp(file)
    end
  end
end

---@param source marchland.host.MapSource Updated, even if this raises.
---@return string packed
local function parse(source, dir, settings, name)
  local began = os.time()
  source.stamps, source.digest = stamps_of(source.files), nil
  local map, problem = maps.load(dir, settings, name)
  if not map then add_file_at_fault(source, problem) end
  map = need(map, problem)
  local others, packed = servers.map_files(map), engine.pack(map)
  local files = { source.files[1], unpack(others) }
  if not same(files, source.files) then
    source.files, source.stamps = files, { source.stamps[1], unpack(stamps_of(others)) }
    if not are_older(others, began) then return packed end
  end
  source.digest = store.map_digest(packed)
  return packed
end

---Gives a bundle the maps in the game's folder, or raises. One that is also `held` keeps those
---bytes, which another version of the compressor might not give.
---@param bundle marchland.Bundle
---@param dir string
---@param sources marchland.host.MapSources From the last reading. Updated, even if this raises.
---@param held table<string, string> The packed maps of the version that runs.
function map_sources.attach(bundle, dir, sources, held)
  local settings, by_digest = bundle.settings, {}
  local how = MARCHLAND_VERSION .. codec.to_json(settings.blocking_layers)
  for _, packed in pairs(held) do
    by_digest[store.map_digest(packed)] = packed
  end
  for name in pairs(sources) do
    if name ~= "" and not (settings.maps or {})[name] then sources[name] = nil end
  end
  maps.attach(bundle, dir, function(name)
    local file = maps.file(dir, settings, name)
    if not sources[name] or sources[name].files[1] ~= file then
      sources[name] = { files = { file } }
    end
    local source, known = sources[name], by_digest[sources[name].digest]
    if known and source.how == how and same(source.stamps, stamps_of(source.files)) then
      return known
    end
    source.how = how
    local packed = parse(source, dir, settings, name)
    return by_digest[store.map_digest(packed)] or packed
  end)
end

---For a folder that has not been read, so that a change to it can be seen.
---@param dir string
---@param settings table
---@return marchland.host.MapSources
function map_sources.unread(dir, settings)
  local sources = {}
  for _, name in ipairs(maps.names(settings)) do
    local files = { maps.file(dir, settings, name) }
    sources[name] = { files = files, stamps = stamps_of(files) }
  end
  return sources
end

---@param sources marchland.host.MapSources
---@return string stamp Changes whenever one of their files does.
---@return boolean edited Whether one has changed since it was last read.
function map_sources.poll(sources)
  local all, edited = {}, false
  for name, source in pairs(sources) do
    all[name] = stamps_of(source.files)
    edited = edited or not same(all[name], source.stamps)
  end
  return codec.encode(all), edited
end

return map_sources
