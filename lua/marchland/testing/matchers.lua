-- Assertions about armies, routes, results and what players see. Each works with `assert.is_not`,
-- and says what it found when it fails.
local proxies = require("marchland.testing.proxies")

local matchers = {}

local MOST_TILES_SHOWN, VIEW_TILES = 24, 8

---Each gives whether it holds, what was expected of whom ("army 6", "be at (3, 4)") and the facts.
---@type table<string, fun(...): boolean, string, string, string>
local CHECKS = {}

---@param value any
---@return string
local function show(value)
  if type(value) == "string" then return ("%q"):format(value) end
  if type(value) ~= "table" then return tostring(value) end
  local parts = {}
  for key, inner in pairs(value) do
    local is_item = type(key) == "number" and key >= 1 and key <= #value
    parts[#parts + 1] = is_item and show(inner) or ("%s = %s"):format(tostring(key), show(inner))
  end
  if #value == 0 then table.sort(parts) end
  return #parts == 0 and "{}" or "{ " .. table.concat(parts, ", ") .. " }"
end

---@param place marchland.Place
---@return string
local function show_place(place)
  return place.x and ("(%g, %g)"):format(place.x, place.y) or "no place"
end

---`false` stands for nil too, which a table cannot hold; and a client is sent entities as ids.
local function same(expected, actual)
  if proxies.world_of(expected) and type(actual) == "number" then return expected.id == actual end
  if type(expected) ~= "table" or type(actual) ~= "table" then
    return expected == actual or (expected == false and actual == nil)
  end
  for _, keys in ipairs({ expected, actual }) do
    for key in pairs(keys) do
      if not same(expected[key], actual[key]) then return false end
    end
  end
  return true
end

---@param expected table
---@param read fun(name: string): any
---@return boolean holds
---@return string found
local function compare(expected, read)
  local found, holds = {}, true
  for name, value in pairs(expected) do
    local actual = read(name)
    holds = holds and same(value, actual)
    found[#found + 1] = ("%s = %s"):format(name, show(actual))
  end
  table.sort(found)
  return holds, "{ " .. table.concat(found, ", ") .. " }"
end

---@param entity any
---@return marchland.TestWorld
local function world_of(entity)
  return proxies.world_of(entity) or error("expected an entity, not " .. show(entity), 0)
end

function CHECKS.entity(entity, expected)
  local wanted = "have " .. show(expected)
  if not world_of(entity):get(entity) then return false, tostring(entity), wanted, "it is gone" end
  local holds, found = compare(expected, function(name)
    return entity[name]
  end)
  return holds, tostring(entity), wanted, "it has " .. found
end
CHECKS.army = CHECKS.entity

function CHECKS.gone(entity)
  local gone = not world_of(entity):get(entity)
  return gone, tostring(entity), "be gone", gone and "it is" or "it is still there"
end

function CHECKS.at(entity, place)
  world_of(entity)
  local holds = entity.x ~= nil and entity.x == place.x and entity.y == place.y
  return holds, tostring(entity), "be at " .. show_place(place), "it is at " .. show_place(entity)
end

function CHECKS.arrives_in(army, seconds, tolerance)
  local actual = army.arrives_in
  tolerance = tolerance or world_of(army):tick_seconds()
  local holds = actual ~= nil and math.abs(actual - seconds) <= tolerance + 1e-9
  local found = actual and ("it arrives in %g s"):format(actual) or "it is " .. army.state
  return holds, tostring(army), ("arrive in %g s"):format(seconds), found
end

function CHECKS.passes(subject, place)
  local is_route = type(subject) == "table"
  local tiles = is_route and subject.tiles or world_of(subject):peek("trace", { entity = subject })
  local holds, shown = false, {}
  for index, tile in ipairs(tiles) do
    holds = holds or (tile.x == place.x and tile.y == place.y)
    shown[math.min(index, MOST_TILES_SHOWN)] = (index > MOST_TILES_SHOWN and "... " or "")
      .. show_place(tile)
  end
  local found = #tiles > 0 and "it goes " .. table.concat(shown, " ") or "it is not under way"
  return holds, is_route and "the route" or tostring(subject), "pass " .. show_place(place), found
end

---@param result table
---@return string
local function show_result(result)
  if type(result) ~= "table" or result.ok == nil then
    error("expected the result of world:command, not " .. show(result), 0)
  end
  if result.ok then return "it was accepted" end
  return ("it got %s: %s"):format(result.error.code, result.error.message)
end

function CHECKS.accepted(result)
  local found = show_result(result)
  return result.ok, "the command", "be accepted", found
end

function CHECKS.refused(result, text)
  local found = show_result(result)
  local holds = not result.ok
    and (result.error.code == "refused" or result.error.code == "bad_argument")
    and (result.error.message:find(text or "", 1, true) ~= nil or result.error.reason == text)
  return holds, "the command", "be refused" .. (text and " with " .. show(text) or ""), found
end

---What a player is sent of an entity with the camera on it.
---@return marchland.Seen?
local function seen_by(player, entity)
  local world = world_of(player)
  local place = world:get(entity) and world:read("return ml.snapshot(..., {})", entity) or {}
  local x, y = place.x, place.y
  local view = x and { rect = { x - VIEW_TILES, y - VIEW_TILES, x + VIEW_TILES, y + VIEW_TILES } }
  if view then view.instance = place.instance or place["$instance"] end
  local seen = world:watch(player, view):sees(entity)
  table.remove(world.on_tick)
  return seen
end

function CHECKS.sees(viewer, entity, expected)
  local is_watcher, wanted = type(viewer) == "table", "see " .. tostring(entity)
  local seen = is_watcher and viewer:sees(entity) or not is_watcher and seen_by(viewer, entity)
  local holds = seen ---@type any
  if type(expected) == "string" then
    local _ = entity[expected] -- raises on a misspelt name, which nobody would ever see
    holds, wanted = seen and seen.fields[expected] ~= nil, wanted .. "'s " .. expected
  elseif expected then
    wanted = wanted .. " with " .. show(expected)
    holds = seen
      and compare(expected, function(name)
        return seen[name] or seen.fields[name]
      end)
  end
  local found = seen and "it is sent with " .. show(seen.fields) or "it is not sent"
  return holds and true or false, is_watcher and "the client" or tostring(viewer), wanted, found
end

---@param luassert table
function matchers.register(luassert)
  for name, check in pairs(CHECKS) do
    luassert:register("assertion", name, function(state, arguments)
      local ran, holds, subject, wanted, found = pcall(check, unpack(arguments, 1, arguments.n))
      if not ran then error(("assert.%s: %s"):format(name, holds), 3) end
      local to = state.mod and "to" or "not to"
      state.failure_message = ("expected %s %s %s, but %s"):format(subject, to, wanted, found)
      return holds
    end)
  end
end

return matchers
