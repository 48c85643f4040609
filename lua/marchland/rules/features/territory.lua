-- `ml.map.connected`: what is joined to a place through tiles that match a filter.
local codec = require("marchland.codec")
local fields = require("marchland.rules.kernel.fields")
local find = require("marchland.rules.kernel.find")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local places = require("marchland.rules.kernel.places")
local registry = require("marchland.rules.kernel.registry")
local suggest = require("marchland.util.suggest")
local types = require("marchland.schema.types")

local territory = {}

local fail, floor, position = registry.fail, math.floor, native.locate
local WHAT, COUNT = "ml.map.connected", types.parse("int>=0")
local add_term, checked = find.filter_readers(WHAT)
local terrains = {} ---@type table<string, table<string, true>> The names of each map's.
for name in pairs(places.maps) do
  terrains[name] = {}
  for _, terrain in ipairs(native.terrains(name)) do
    terrains[name][terrain.name] = true
  end
end

---@param value any
---@return any[] list The value if it is one, and otherwise a list of it.
local function as_list(value)
  local is_list = type(value) == "table" and (#value > 0 or not next(value))
  return is_list and value or { value or false }
end

---@param from marchland.Place|marchland.Place[]
---@param instance? marchland.Entity That a bare place is in.
---@return number[] starts Each x and y in turn.
---@return marchland.Entity? instance That they are in.
local function read_starts(from, instance)
  local starts, bare_in = {}, instance
  for index, place in ipairs(as_list(from)) do
    local x, y, on = places.locate(place, WHAT .. ": the place", bare_in)
    if on ~= instance and (index > 1 or bare_in) then
      fail("%s: the places must all be on one map", WHAT)
    end
    starts[2 * index - 1], starts[2 * index], instance = x, y, on
  end
  return starts, instance
end

---@param wanted any
---@param known table<string, true>
---@return table<string, true>
local function read_terrains(wanted, known)
  local names = {}
  for _, name in ipairs(as_list(wanted)) do
    if not known[name] then
      local hint = suggest.hint(name, known)
      fail("%s: %s is not a terrain of this map.%s", WHAT, types.show(name), hint)
    end
    names[name] = true
  end
  return names
end

---Adds a condition on a field, and notes whether a tile that was never written meets it.
---@param search marchland.Search
---@param field marchland.Field
---@param name string
---@param wanted any
local function add_condition(search, field, name, wanted)
  local options, default, count = search.options, types.initial(field.type), search.count
  add_term(search, field, name, wanted)
  local meets = default == search.terms[search.count]
  if search.count == count and field.type.base == "string" then
    local prefix = wanted.prefix or ""
    meets = default ~= nil and default:sub(1, #prefix) == prefix
  elseif search.count == count then
    meets = default ~= nil
      and default >= (wanted.min or default)
      and default <= (wanted.max or default)
  end
  options.unwritten_matches = options.unwritten_matches and meets
end

---@param search marchland.Search
---@param name any
---@param wanted any
local function add_filter(search, name, wanted)
  local kind, options = search.kind, search.options
  local field = kind and name ~= "x" and name ~= "y" and (kind.fields[name] or kind.aliases[name])
  if field then
    add_condition(search, field, name, wanted)
  elseif name == "terrain" then
    options.terrains = read_terrains(wanted, options.terrains)
  elseif name == "limit" then
    options.limit = checked(COUNT, name, wanted)
  elseif kind then
    fail("%s cannot filter by %s.%s", WHAT, types.show(name), fields.hint(kind, name))
  else
    local message = "%s: with no ml.tiles, a filter has only terrain and limit, and not %s"
    fail(message, WHAT, types.show(name))
  end
end

---@param found integer[] Tiles in order, each as y * width + x.
---@param is_found table<integer, boolean>
---@param partial boolean
---@param instance? marchland.Entity
---@return marchland.Territory
local function new_territory(found, is_found, partial, instance)
  local width = places.map_of(instance).width

  ---Tiles that are joined, as they were when it was found.
  ---@class marchland.Territory
  ---@field count integer
  ---@field partial boolean Whether `limit` left some out.
  local land = { count = #found, partial = partial }

  ---@param place marchland.Place
  ---@return boolean
  function land.contains(_, place)
    local x, y, on = places.locate(place, "contains: the place", instance)
    x = floor(x + 0.5)
    return on == instance and x >= 0 and x < width and is_found[floor(y + 0.5) * width + x] == true
  end

  ---Those of a list that it does not contain.
  ---@generic T: marchland.Place
  ---@param list T[]
  ---@return T[]
  function land.outside(_, list)
    if type(list) ~= "table" or as_list(list) ~= list then
      fail("outside takes a list of places, as in land:outside(list), not %s", types.show(list))
    end
    local others = codec.list()
    for _, place in ipairs(list) do
      local x, y, on -- most are stored tiles, and this way takes a third of the instructions
      if type(place) == "userdata" then
        x, y, on = position(place)
      end
      local is_in = x and y % 1 == 0 and on == instance and is_found[y * width + x]
      is_in = is_in or land:contains(place --[[@as marchland.Place]])
      if not is_in then others[#others + 1] = place end
    end
    return others
  end

  ---Its places, by the fewest steps through it from the start.
  ---@return marchland.Place[]
  function land.tiles()
    local tiles = codec.list()
    for index, number in ipairs(found) do
      local x = number % width
      tiles[index] = { x = x, y = (number - x) / width }
    end
    return places.all_in(tiles, instance)
  end

  return land
end

---`ml.map.connected`
---@param from marchland.Place|marchland.Place[] Those that do not match are passed over.
---@param filter? table Fields of the tiles as for `ml.find`, `terrain` and `limit`.
---@param stray? nil
---@return marchland.Territory
function territory.connected(from, filter, stray)
  if stray then places.refuse_stray(WHAT, stray) end
  if filter == nil then filter = {} end
  if type(filter) ~= "table" then
    fail("%s takes a filter such as { team = team }, not %s", WHAT, types.show(filter))
  end
  ---@cast filter table
  local kind = (kinds.by_name.tile or {}).ground and kinds.by_name.tile or nil
  local names_map = kinds.instances and not (kind and kind.fields.instance)
  local bare_in = names_map
    and filter.instance
    and places.instance(filter.instance, WHAT .. ": instance")
  local starts, instance = read_starts(from, bare_in or nil)
  local map = places.map_of(instance)
  if #starts == 0 then return new_territory({}, {}, false, instance) end
  places.need_tiles(WHAT, map)
  local options = {
    starts = starts,
    instance = instance,
    terrains = terrains[map.name],
    key_field = kind and kind.fields["$tile"].number,
    unwritten_matches = true,
  }
  local search = { kind = kind, options = options, terms = {}, count = 0 }
  for name, wanted in pairs(filter) do
    if not (names_map and name == "instance") then add_filter(search, name, wanted) end
  end
  if search.count / 2 + #(options.ranges or "") / 3 > find.MAX_TERMS then
    fail("%s takes at most %d conditions on fields", WHAT, find.MAX_TERMS)
  end
  local found, is_found, partial =
    native.connected(kind and kind.number, options, unpack(search.terms, 1, search.count))
  return new_territory(found, is_found, partial, instance)
end

return territory
