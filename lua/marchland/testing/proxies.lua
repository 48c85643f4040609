-- Entities as a spec holds them. Each read, write or method call goes to the world there and then.
local proxies = {}
proxies.__index = proxies

local READ = [[
  local entity, name = ...
  local value = entity[name]
  if type(value) == "function" then return { method = true } end
  return { value = value }
]]
local WRITE = "local entity, name, value = ...; entity[name] = value"
local CALL = "local entity, name = ...; return entity[name](entity, select(3, ...))"

---Makes a call for a spec. A mistake in code that the harness wrote is put at the spec's line.
---@param run function
---@param ... any
---@return any
function proxies.call(run, ...)
  local ok, value = pcall(run, ...)
  if ok then return value end
  local message, count = tostring(value):gsub("^eval:%d+: ", "")
  local level = 2
  while (debug.getinfo(level, "S") or { source = "" }).source:find("marchland/testing/") do
    level = level + 1
  end
  error(message, count > 0 and level or 0)
end

---@param world marchland.TestWorld
---@return table
function proxies.new(world)
  -- A userdata, so that `assert.same` compares entities by identity. All share its metatable.
  local prototype = newproxy(true)
  local metatable = getmetatable(prototype)
  metatable.world = world
  function metatable.__index(proxy, name)
    local read = proxies.call(world.read, world, READ, proxy, name)
    if not read.method then return read.value end
    return function(_, ...)
      return proxies.call(world.eval, world, CALL, proxy, name, ...)
    end
  end
  function metatable.__newindex(proxy, name, value)
    proxies.call(world.eval, world, WRITE, proxy, name, value)
  end
  function metatable.__tostring(proxy)
    return world:read("return tostring(...)", proxy)
  end
  local function new_proxy()
    return newproxy(prototype)
  end
  local unstored_tile = { __index = metatable.__index, __newindex = metatable.__newindex }
  return setmetatable(
    { by_handle = {}, handles = {}, new_proxy = new_proxy, unstored_tile = unstored_tile },
    proxies
  )
end

---@param value any
---@return marchland.TestWorld? world Nil unless the value is an entity.
function proxies.world_of(value)
  local metatable = type(value) == "userdata" and getmetatable(value)
  return type(metatable) == "table" and metatable.world or nil
end

---@param value any
---@param leaf fun(value: any): any, boolean
---@return any
local function convert(value, leaf)
  local converted, done = leaf(value)
  if done or type(value) ~= "table" then return converted end
  local copy = {}
  for key, inner in pairs(value) do
    copy[convert(key, leaf)] = convert(inner, leaf)
  end
  return next(value) == nil and value or copy
end

---A value from the engine, with a proxy for each entity.
---@param value any
---@return any
function proxies:wrap(value)
  return convert(value, function(handle)
    local at = type(handle) == "table" and rawget(handle, "$tile")
    if at then -- one that is not stored is its place, and has fields as an entity does
      local place = { x = at[1], y = at[2], ["$instance"] = self:wrap(at[3]) }
      return setmetatable(place, self.unstored_tile), true
    end
    if type(handle) ~= "userdata" then return handle, false end
    if not self.by_handle[handle] then
      local proxy = self.new_proxy()
      self.by_handle[handle], self.handles[proxy] = proxy, handle
    end
    return self.by_handle[handle], true
  end)
end

---A value for the engine.
---@param value any
---@param as_ids? boolean As a client would name entities.
---@return any
function proxies:unwrap(value, as_ids)
  return convert(value, function(proxy)
    if not as_ids and getmetatable(proxy) == self.unstored_tile then
      return { ["$tile"] = { proxy.x, proxy.y, self.handles[rawget(proxy, "$instance")] } }, true
    end
    if not self.handles[proxy] then return proxy, false end
    return as_ids and proxy.id or self.handles[proxy], true
  end)
end

return proxies
