-- An army's stored state, and the small steps that every order is made of. Any entity on the map
-- can be an army.
local definitions = require("marchland.rules.march.definitions")
local entities = require("marchland.rules.kernel.entities")
local fields = require("marchland.rules.kernel.fields")
local find = require("marchland.rules.kernel.find")
local hooks = require("marchland.rules.kernel.hooks")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local places = require("marchland.rules.kernel.places")
local registry = require("marchland.rules.kernel.registry")
local tile_handles = require("marchland.rules.kernel.tile_handles")
local timers = require("marchland.rules.kernel.timers")

local armies = { hooks = {} }

local NONE = {}

kinds.declare_builtin(entities.is_placed, {
  ["$state"] = {
    "enum waiting moving docked fighting returning parked?",
    see = "all",
    alias = "state",
  },
  ["$march"] = { "string?", see = "all", alias = "mission" },
  ["$last_march"] = "string?", -- in place of that, once its order has ended away from home
  ["$target"] = { "ref", see = "team", alias = "target", index = true },
  ["$dock"] = { "ref", see = "team", alias = "host", index = true },
  ["$home"] = { "ref", see = "owner" },
  ["$home_x"] = "number?", -- with `$home_y`, it stands in where there is no `$home`
  ["$home_y"] = "number?",
  ["$order"] = "any", -- a marchland.Order
  ["$orders"] = "int", -- how many have ended, so that a hook's new one shows
  ["$leg"] = "string?", -- "going", "straggling" or "paused", until the order's goal is reached
  ["$goal"] = { "ref", index = true }, -- the entity that it is bound for: its target or its home
  ["$moves"] = "int", -- above 0 once it has been a goal; counts its changes of place and plan
  ["$seen"] = "int", -- its goal's `$moves`, when it last looked
  ["$review"] = "ref", -- the timer on which it will look again
  ["$arrival"] = "ref", -- the timer of its plan's end
  ["$speed"] = "number",
  ["$docked_at"] = "int",
  ["$guests"] = "int", -- how many are docked at it
  ["$search"] = "ref",
  ["$paused"] = "any", -- its state beneath "parked"
})

local has_tiles = false
-- The key of a target that was a tile not yet stored. "$target" is set too, once it is.
kinds.declare_builtin(function(kind)
  has_tiles = (kinds.by_name.tile or NONE).ground or false
  return has_tiles and kind.placed and not kind.ground
end, { ["$target_tile"] = { "string?", index = true } })

kinds.declare_builtin(places.may_be_in_instance, { ["$home_instance"] = "ref" })

---@param army marchland.Entity
---@return string? name Of the march whose hooks and timers it has, which a reload may have retired.
local function march_of(army)
  return army["$march"] or army["$last_march"]
end

---@param army marchland.Entity
---@return marchland.MarchDefinition|table definition Empty if it is on no march.
function armies.definition(army)
  return definitions.by_name[march_of(army)] or NONE
end

---@param army marchland.Entity
---@return string
function armies.state(army)
  return army["$state"] or "waiting"
end

---Its state, or the one that it will take up again if it is parked.
---@param army marchland.Entity
---@return string
function armies.active_state(army)
  local state = army["$state"]
  if state == "parked" then state = army["$paused"] end
  return state or "waiting"
end

---@param army marchland.Entity
---@param state? string Nil for waiting.
function armies.set_state(army, state)
  army[army["$state"] == "parked" and "$paused" or "$state"] = state
end

---Asks its march how fast it goes.
---@param army marchland.Entity
function armies.update_speed(army)
  local speed = armies.definition(army).speed
  if type(speed) == "function" then speed = definitions.check_speed(army["$march"], speed(army)) end
  army["$speed"] = speed or (army["$speed"] > 0 and army["$speed"] or 1)
end

armies.is_moving = native.is_moving

---@param host marchland.Entity
---@return marchland.Entity[] guests
function armies.guests(host)
  return host["$guests"] > 0 and find.placed_where("$dock", host) or NONE
end

---Has an army look at its target and its host again, in an event of its own: so one army's faulty
---hook cannot undo what a crowd of them is reacting to.
---@param army marchland.Entity
---@param due? integer By default, the next tick.
function armies.schedule_review(army, due)
  if army["$review"] then return end
  army["$review"] = timers.for_order(due or timers.next_tick(), army, "$review")
end

---Schedules a review for each army bound for an entity. A system may change only its own entity,
---so followers learn of a system's moves when they arrive.
---@param entity marchland.Entity
function armies.review_followers(entity)
  if entity["$moves"] == 0 or native.in_system() then return end
  entity["$moves"] = entity["$moves"] + 1
  for _, follower in ipairs(find.placed_where("$goal", entity)) do
    armies.schedule_review(follower)
  end
end

---@param guest marchland.Entity
---@param host marchland.Entity
local function carry(guest, host)
  if native.ride(guest, host) then return end
  native.place(guest, native.position(host))
end

---Keeps what is docked at an entity with it, whether it moves or stands.
---@param host marchland.Entity
---@param visit? fun(guest: marchland.Entity)
function armies.carry_guests(host, visit)
  if host["$guests"] == 0 then return end
  for _, guest in ipairs(armies.guests(host)) do
    carry(guest, host)
    if visit then visit(guest) end
    armies.carry_guests(guest, visit)
  end
end

---Call it when an entity has a new place or plan: its guests go too, and its followers review.
---@param entity marchland.Entity
function armies.moved(entity)
  armies.review_followers(entity)
  armies.carry_guests(entity, armies.review_followers)
end

---Stands it, and its guests, at the end of its plan. Its followers need no review for that.
---@param army marchland.Entity
function armies.finish_plan(army)
  native.place(army, native.position(army, math.huge))
  armies.carry_guests(army)
end

---Ends its plan where it is now.
---@param army marchland.Entity
function armies.halt(army)
  if not native.halt(army) then return end
  armies.moved(army)
  hooks.halted(army)
end

---@param army marchland.Entity
function armies.drop_search(army)
  local search = army["$search"]
  if search then native.remove(search) end
end

local function is_order(timer)
  return timer.order
end

---Ends its order, with the timers and the search that belong to it.
---@param army marchland.Entity
function armies.cancel_order(army)
  local orders = army["$orders"]
  army["$orders"] = orders + 1
  if orders == 0 then return end -- its first is yet to come
  timers.cancel(army, is_order)
  if not army["$leg"] then return end
  armies.drop_search(army)
  army["$leg"], army["$goal"] = nil, nil
end

---@param army marchland.Entity
---@param order? marchland.Order
---@param target? marchland.Entity
function armies.set_order(army, order, target)
  army["$order"], army["$target"] = order, target
  if not has_tiles or army.kind == "tile" then return end
  local goal = order and order.to_tile and order.goal
  army["$target_tile"] = goal and tile_handles.key(goal.x, goal.y, goal.instance or nil) or nil
end

---Call it when its order has ended and no other has followed. The march is remembered, since
---`go_home` sends it home on that.
---@param army marchland.Entity
function armies.end_mission(army)
  local name, order = army["$march"], army["$order"]
  if native.of_first_release() then return end -- which left the mission
  if name then
    army["$march"], army["$last_march"] = nil, name
  end
  if order then
    order.goal, order.to_tile = nil, nil
    armies.set_order(army, order, nil)
  end
end

---@param army marchland.Entity
---@param name? string By default, the march that it is on or was last on.
function armies.begin_mission(army, name)
  local last = army["$last_march"]
  if last then
    name, army["$last_march"] = name or definitions.by_name[last] and last, nil
  end
  if name then army["$march"] = name end
end

---Notes the entity that it is bound for, if there is one.
---@param army marchland.Entity
---@param goal marchland.Place?
function armies.set_goal(army, goal)
  if type(goal) ~= "userdata" or goal == army or not native.kind(goal) then
    army["$goal"] = nil
    return
  end
  if goal["$moves"] == 0 then goal["$moves"] = 1 end
  army["$goal"], army["$seen"] = goal, goal["$moves"]
end

---@param host marchland.Entity
---@param change integer
local function count_guests(host, change)
  native.add(host, fields.expect(host, "the host").fields["$guests"].number, change)
end

---@param army marchland.Entity
---@param host marchland.Entity
function armies.enter(army, host)
  army["$dock"], army["$docked_at"] = host, native.now()
  armies.set_state(army, "docked")
  count_guests(host, 1)
  carry(army, host)
  armies.moved(army)
end

---Undocks it, if it is docked, and tells its march.
---@param army marchland.Entity
---@return boolean exists False if the march's hook removed it.
function armies.leave(army)
  local host = army["$dock"]
  if not host then return true end
  army["$dock"] = nil
  armies.set_state(army, nil)
  count_guests(host, -1)
  if native.halt(army) then armies.moved(army) end
  hooks.halted(army)
  local on_leave = armies.definition(army).on_leave
  if not on_leave then return true end
  on_leave(army, host, math.max(0, native.now() - army["$docked_at"]) / 1000)
  if not native.kind(army) then return false end
  if army["$dock"] then registry.fail("%s cannot dock from within on_leave", army) end
  return true
end

---Notes where home is, for when there is no entity to stand for it.
---@param army marchland.Entity
---@param place marchland.Place
function armies.note_home(army, place)
  army["$home_x"], army["$home_y"] = place.x, place.y
  if kinds.instances then army["$home_instance"] = places.bare_in(place, army) end
end

---@param army marchland.Entity
---@return marchland.Place? home Nil if it never had one, or that was in an instance that has gone.
function armies.home(army)
  local home = army["$home"]
  if home and home.x then return home end
  local x, instance = army["$home_x"], nil
  if x and kinds.instances then
    instance = native.get(army, fields.kind_of(army).fields["$home_instance"].number)
    if instance and not native.kind(instance) then return nil end
  end
  return x and places.at(x, army["$home_y"], instance)
end

function armies.hooks.order_handler(entity, name)
  local march = type(name) == "string" and march_of(entity)
  local full = march and definitions.handler_name(march, name)
  return timers.handlers[full] and full or nil
end

return armies
