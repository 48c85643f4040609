-- An army's stored state, and the small steps that every order is made of. Any entity on the map
-- can be an army.
local definitions = require("marchland.march.definitions")
local entities = require("marchland.rules.entities")
local fields = require("marchland.rules.fields")
local kinds = require("marchland.rules.kinds")
local native = require("marchland.native")
local queries = require("marchland.rules.queries")
local timers = require("marchland.rules.timers")

local armies = {}

local NO_MARCH = {}

kinds.declare_builtin(entities.is_placed, {
  ["$state"] = {
    "enum waiting moving docked fighting returning parked?",
    see = "all",
    alias = "state",
  },
  ["$march"] = { "string?", see = "all", alias = "mission" },
  ["$target"] = { "ref", see = "team", alias = "target", index = true },
  ["$dock"] = { "ref", see = "team", alias = "host", index = true },
  ["$home"] = { "ref", see = "owner" },
  ["$home_place"] = "any", -- stands in once `$home` has gone
  ["$order"] = "any", -- { goal, homeward, and the march's options }
  ["$speed"] = "number",
  ["$docked_at"] = "int",
  ["$guests"] = "int", -- how many are docked at it
  ["$search"] = "ref",
  ["$paused"] = "any", -- its state before it was parked
})

---@param army marchland.Entity
---@return marchland.MarchDefinition|table definition Empty if it is on no march.
function armies.definition(army)
  return definitions.by_name[army["$march"]] or NO_MARCH
end

---@param army marchland.Entity
---@return string
function armies.state(army)
  return army["$state"] or "waiting"
end

---@param army marchland.Entity
---@return number
function armies.speed(army)
  local speed = armies.definition(army).speed
  if type(speed) == "function" then
    return definitions.check_speed(('march "%s"'):format(army["$march"]), speed(army))
  end
  return speed or (army["$speed"] > 0 and army["$speed"] or 1)
end

---@param host marchland.Entity
---@return marchland.Entity[] guests
function armies.guests(host)
  return host["$guests"] > 0 and queries.placed_where("$dock", host) or {}
end

---Keeps what is docked at an army with it, whether it moves or stands.
---@param host marchland.Entity
function armies.carry_guests(host)
  for _, guest in ipairs(armies.guests(host)) do
    if not native.ride(guest, host) then native.place(guest, native.position(host)) end
    armies.carry_guests(guest)
  end
end

---Ends its plan where it is now.
---@param army marchland.Entity
function armies.halt(army)
  if not native.arrival(army) then return end
  native.place(army, native.position(army))
  armies.carry_guests(army)
end

local function is_order(timer)
  return timer.order
end

---Drops the timers and the search of its last order.
---@param army marchland.Entity
function armies.cancel_order(army)
  timers.cancel(army, is_order)
  local search = army["$search"]
  if search then native.remove(search) end
end

---@param army marchland.Entity
---@param host marchland.Entity
function armies.enter(army, host)
  army["$dock"], army["$docked_at"], army["$state"] = host, native.now(), "docked"
  native.add(host, fields.expect(host, "the host").fields["$guests"].number, 1)
  if not native.ride(army, host) then native.place(army, native.position(host)) end
  armies.carry_guests(army)
end

---Undocks it, if it is docked, and tells its march.
---@param army marchland.Entity
---@return boolean exists False if the march's hook removed it.
function armies.leave(army)
  local host = army["$dock"]
  if not host then return true end
  army["$dock"], army["$state"] = nil, nil
  native.add(host, fields.expect(host, "the host").fields["$guests"].number, -1)
  armies.halt(army)
  local on_leave = armies.definition(army).on_leave
  if on_leave then on_leave(army, host, math.max(0, native.now() - army["$docked_at"]) / 1000) end
  return native.kind(army) ~= nil
end

---@param army marchland.Entity
---@return marchland.Place?
function armies.home(army)
  local home = army["$home"]
  return home and home.x and home or army["$home_place"]
end

function timers.order_handler(entity, name)
  local march = type(name) == "string"
    and fields.expect(entity, "the entity").placed
    and entity["$march"]
  local full = march and definitions.handler_name(march, name)
  return timers.handlers[full] and full or nil
end

function timers.on_parked(army, parked)
  if parked == (army["$state"] == "parked") then return end
  if parked then
    army["$paused"], army["$state"] = army["$state"], "parked"
  else
    army["$state"], army["$paused"] = army["$paused"], nil
  end
end

return armies
