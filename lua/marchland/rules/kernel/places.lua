-- Places, and the maps that they are on. In here a place is x, y and an instance, which is nil on
-- the main map.
local codec = require("marchland.codec")
local fields = require("marchland.rules.kernel.fields")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local registry = require("marchland.rules.kernel.registry")
local suggest = require("marchland.util.suggest")
local types = require("marchland.schema.types")

---With no `instance` it is bare, and is on whichever map the call is about. False is the main map.
---@alias marchland.Place marchland.Entity|{ x: number, y: number, instance?: marchland.Entity|false }

---@class marchland.HeldMap
---@field name string "" for the main map.
---@field fingerprint string
---@field objects integer A hash of them.
---@field object_count integer
---@field revision? integer How many times its objects have been edited, if they have.
---@field left number
---@field top number
---@field width number
---@field height number
---@field dearest number
---@field tiled boolean
---@field is_free boolean Units can stand between its tiles, if it has any.
---@field shape? integer
---@field stagger? integer

local places = { maps = native.maps() }

local fail, abs, rawget, type = registry.fail, math.abs, rawget, type
local instance_of, locate = native.instance, native.locate
local FAR, EXAMPLE = 1e8, "{ instance = arena, x = 3, y = 4 }"
local maps, main, has_instances = places.maps, places.maps[""], false
for name, map in pairs(maps) do
  map.name, map.is_free = name, not map.tiled or map.stagger == 0
  has_instances = has_instances or name ~= ""
end

---@param kind marchland.Kind
---@return boolean
function places.may_be_in_instance(kind)
  return has_instances and kind.placed
end

---@param instance? marchland.Entity
---@return marchland.HeldMap
function places.map_of(instance)
  return instance and maps[instance["$map"]] or main
end

---Raises unless the value is an instance that exists.
---@param value any
---@param what string How the message names it.
---@return marchland.Entity
function places.instance(value, what)
  if type(value) ~= "userdata" or fields.expect(value, what) ~= kinds.instances then
    fail("%s must be an instance, from ml.instance, not %s", what, types.show(value))
  end
  return value
end

---Raises if an argument too many is an instance, or the call would act on another map unnoticed.
---@param what string
---@param stray any
function places.refuse_stray(what, stray)
  if not has_instances or type(stray) ~= "userdata" then return end
  if fields.kind_of(stray) ~= kinds.instances then return end
  fail("%s: put the instance in the place, as in %s", what, EXAMPLE)
end

---Only for a game with `maps`. In any other, a table's `instance` is the game's own business.
---@param place table
---@return any instance Nil for a bare place.
local function named_in(place)
  local instance = rawget(place, "$instance")
  if instance == nil then return rawget(place, "instance") end
  return instance
end

---@param entity marchland.Entity
---@param what string
local function refuse_unplaced(entity, what)
  if fields.expect(entity, what) == kinds.instances then
    fail("%s, %s, is a whole map. A place on it is %s", what, entity, EXAMPLE)
  end
  fail("%s, %s, is not on the map", what, entity)
end

---@param place any
---@param what string How the message names it.
---@param bare_in? marchland.Entity The instance that a bare place is in.
---@return number x
---@return number y
---@return marchland.Entity? instance
function places.locate(place, what, bare_in)
  if type(place) == "userdata" then
    local x, y, instance = locate(place)
    if x then return x, y, instance end
    if not native.tile_place(place) then refuse_unplaced(place, what) end
    place = places.plain(place)
  end
  local x, y
  if type(place) == "table" then
    x, y = place.x, place.y
  end
  if not (type(x) == "number" and type(y) == "number" and abs(x) < FAR and abs(y) < FAR) then
    local wanted = "an entity or a place such as { x = 3, y = 4 }"
    error(("%s must be %s, not %s"):format(what, wanted, types.show(place)), 0)
  end
  if not has_instances then return x, y, nil end
  local instance = named_in(place)
  if instance == nil then return x, y, bare_in end
  return x, y, instance and places.instance(instance, what .. "'s instance") or nil
end

---Where a bare place is, in a call that has another place too.
---@param other any
---@param who? any Whose map it is, if the other is bare as well.
---@return marchland.Entity? instance
function places.bare_in(other, who)
  if not has_instances then return nil end
  other = places.plain(other)
  if type(other) == "userdata" then return instance_of(other) end
  if type(other) ~= "table" then return nil end -- which `locate` will refuse
  local instance = named_in(other)
  if instance == nil then return instance_of(who) end
  return instance and places.instance(instance, "the place's instance") or nil
end

---Whether a place is on another map than an entity.
---@param place marchland.Place
---@param entity marchland.Entity
---@return boolean
function places.is_elsewhere(place, entity)
  if not has_instances then return false end
  if type(place) == "userdata" then return native.is_elsewhere(place, entity) end
  local instance = named_in(place --[[@as table]])
  return instance ~= nil and (instance or nil) ~= instance_of(entity)
end

---A place to give the rules. In a game with instances it is never bare, so it keeps its map.
---@param x number
---@param y number
---@param instance? marchland.Entity
---@return marchland.Place
function places.at(x, y, instance)
  if not has_instances then return { x = x, y = y } end
  return { x = x, y = y, instance = instance or false }
end

---The place of a tile that is not stored. Anything else stays as it is.
---@generic T
---@param place T
---@return T
function places.plain(place)
  if type(place) ~= "userdata" or native.kind(place) then return place end
  local x, y, instance = native.tile_place(place)
  return x and places.at(x, y, instance) or place
end

---Does the same for each of a list of places, and returns it.
---@generic T: table
---@param list T
---@param instance? marchland.Entity
---@return T
function places.all_in(list, instance)
  for index = 1, has_instances and #list or 0 do
    list[index].instance = instance or false
  end
  return list
end

---Like `locate`, for where something is to stand.
---@param place any
---@param what string
---@param bare_in? marchland.Entity
---@return number x
---@return number y
---@return marchland.Entity? instance
function places.on_map(place, what, bare_in)
  local x, y, instance = places.locate(place, what, bare_in)
  if (x % 1 ~= 0 or y % 1 ~= 0) and not places.map_of(instance).is_free then
    fail("%s, (%g, %g), is not a whole tile", what, x, y)
  end
  if not native.terrain(x, y, instance) then fail("%s, (%g, %g), is off the map", what, x, y) end
  return x, y, instance
end

---What needs room.
---@class marchland.Footprint
---@field radius? integer
---@field blocks? boolean If so, its place must not enclose free tiles.
---@field within? integer The farthest to look.
---@field class? string Whose costs say what blocks it.
---@field mover? marchland.Entity Where this stands now counts as free.

---@param x number
---@param y number
---@param instance? marchland.Entity
---@param footprint marchland.Footprint|marchland.Kind
---@return number? x
---@return number? y
function places.nearest_free(x, y, instance, footprint)
  local map, own_x, own_y, own_instance = places.map_of(instance), nil, nil, nil
  if not map.tiled then
    return native.free_point(x, y, instance, footprint.within, footprint.class)
  end
  if footprint.mover then
    own_x, own_y, own_instance = native.position(footprint.mover)
  end
  x = math.max(0, math.min(math.floor(x + 0.5), map.width - 1))
  y = math.max(0, math.min(math.floor(y + 0.5), map.height - 1))
  local radius, blocks, within = footprint.radius or 0, footprint.blocks, footprint.within
  local class = footprint.class
  return native.free_tile(x, y, instance, radius, blocks, within, class, own_x, own_y, own_instance)
end

---`entity:fits`
---@param entity marchland.Entity
---@param place marchland.Place
---@return boolean
function places.fits(entity, place)
  local radius = fields.expect(entity, "the entity").radius
  local x, y, instance = places.locate(place, "the place", native.instance(entity))
  local terrain, cost = native.terrain(x, y, instance)
  if not terrain then return false end
  if not places.map_of(instance).tiled then return cost > 0 end
  return places.nearest_free(x, y, instance, { radius = radius, within = 0, mover = entity }) ~= nil
end

---@param property "tiled"|"is_free"
---@param map? marchland.HeldMap
---@return boolean
local function holds(property, map)
  for _, each in pairs(map and { map } or maps) do
    if each[property] then return true end
  end
  return false
end

---@param what string
---@param map? marchland.HeldMap By default, any of the game's will do.
function places.need_tiles(what, map)
  if map and map.tiled or holds("tiled", map) then return end
  fail("%s needs a map of tiles, and this one is a navmesh", what)
end

---Any of the game's maps will do.
---@param what string
function places.need_free_movement(what)
  if main.is_free or holds("is_free") then return end
  fail("%s needs a navmesh or a map of plain squares, where units can stand between tiles", what)
end

---`ml.distance`: in steps on tiles, and in a straight line on a navmesh. It is infinite between
---two maps.
---@param a marchland.Place
---@param b marchland.Place
---@return number
function places.distance(a, b)
  local bare_in = has_instances and type(a) == "table" and places.bare_in(b) or nil
  local x, y, instance = places.locate(a, "the first place", bare_in)
  local to_x, to_y, to_instance = places.locate(b, "the second place", instance)
  return instance == to_instance and native.distance(x, y, to_x, to_y, instance) or math.huge
end

---@param number integer
---@param instance? marchland.Entity
---@return table? object
function places.object_numbered(number, instance)
  local object = native.map_object(number, instance)
  if not (object and has_instances) then return object end
  object.instance = instance or false
  places.all_in(object.points or {}, instance)
  return object
end

---Turns a list of objects' numbers into one of the objects.
---@param numbers any[]
---@param instance? marchland.Entity
---@return table[]
function places.objects_numbered(numbers, instance)
  for index, number in ipairs(numbers) do
    numbers[index] = places.object_numbered(number, instance)
  end
  return codec.list(numbers)
end

---Raises if there is none of that name.
---@param name string
---@param instance? marchland.Entity
---@return table
function places.object(name, instance)
  local found = native.object_named(name, instance)
  if found then
    return places.object_numbered(found, instance) --[[@as table]]
  end
  local map, names = places.map_of(instance), {}
  for number = 1, map.object_count do
    names[number] = native.map_object(number, instance).name
  end
  local which = instance and ('map "%s"'):format(map.name) or has_instances and "main map" or "map"
  error(
    ("the %s has no object %s.%s"):format(which, types.show(name), suggest.hint(name, names)),
    0
  )
end

return places
