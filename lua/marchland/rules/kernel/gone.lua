-- Takes the entities that a handler has removed out of a table that it had read from a field, when
-- it reads the field again. The table stays the same one, so no write to it is lost.
--
-- That shifts a list's items, under code that may have counted on their positions:
-- * a loop by `ipairs` or `pairs` goes on over a copy of the list as it was;
-- * inside `for i = ...`, nothing is shifted;
-- * `table.remove` of the position that an entity has just left removes nothing more;
-- * an assignment to that position fills it again.
local builtins = require("marchland.sandbox.builtins")
local native = require("marchland.native")
local types = require("marchland.schema.types")

---What has just been taken out of a list.
---@class marchland.Shift
---@field before any[] The list as it was.
---@field walked any[] The same, as it was before its first shift.
---@field length integer Of the list, since.
---@field position? integer That of the only one that was taken, until that is filled again.
---@field follower? any What moved into that position.

local gone = {}

local BASES, kind_number = types.BASES, native.kind
local shifts ---@type table<table, marchland.Shift>?
local shifted ---@type table[] The keys of that, in order.

---@param value any
---@return boolean
local function has_gone(value)
  return type(value) == "userdata"
    and not kind_number(value)
    and not select(4, native.tile_place(value))
end

---Stands in for `table.remove` on a list that has been shifted.
---@param list any[]
---@param position any
---@return marchland.Entity? removed Nil if it is the list's to remove one.
local function remove_again(list, position)
  local shift = assert(shifts)[list]
  local before = shift.before
  position, shift.position = position or #before, nil
  local entity = #list == shift.length and before[position]
  if not has_gone(entity) then return nil end
  table.remove(before, position)
  if shift.walked ~= before and shift.walked[position] == entity then
    table.remove(shift.walked, position)
  end
  return entity
end

---Puts back an item that was overwritten only because it had moved into an emptied position.
---@param list any[]
---@param shift marchland.Shift
local function refill(list, shift)
  local position, follower = shift.position, shift.follower
  if not position or #list ~= shift.length or list[position] == follower then return end
  shift.position = nil
  for _, item in ipairs(list) do
    if item == follower then return end
  end
  table.insert(list, position + 1, follower)
end

---@param list any[]
---@param positions table<any, true>
local function close_gaps(list, positions)
  local before, taken, last = table.move(list, 1, #list, 1, {}), 0, nil
  native.redirect_loops(list, before)
  builtins.removers[list] = nil
  for position in pairs(positions) do
    if has_gone(before[position]) then
      table.remove(list, position - taken)
      taken, last = taken + 1, position
    end
  end
  if not shifts then
    shifts, shifted = {}, {}
  end
  local earlier, follower = shifts[list], taken == 1 and list[last] or nil
  if not earlier then shifted[#shifted + 1] = list end
  shifts[list] = {
    before = before,
    walked = earlier and earlier.walked or before,
    length = #list,
    position = follower and last,
    follower = follower,
  }
  builtins.removers[list] = remove_again
end

---@param parsed marchland.Type
---@param value any
---@return boolean done If not, it must be called at the next read too.
local function drop(parsed, value)
  if type(value) ~= "table" or not (parsed.fields or parsed.item) then return true end
  local keys, done = native.keys_of_removed(value), true
  if parsed.base == "list" and BASES[parsed.item.base].refers then
    if not next(keys) then return true end
    if native.in_counting_loop() then return false end
    close_gaps(value, keys)
    return true
  end
  for key in pairs(keys) do
    local inner = parsed.item or parsed.fields[key]
    if has_gone(key) or (inner and BASES[inner.base].refers and has_gone(value[key])) then
      value[key] = nil
    elseif inner then
      done = drop(inner, value[key]) and done
    end
  end
  return done
end

---@param parsed marchland.Type
---@param value table
---@param is_stale boolean Entities have been removed since it was last done.
---@return boolean done
function gone.read_again(parsed, value, is_stale)
  local shift = shifts and shifts[value]
  if shift then refill(value, shift) end
  return not is_stale or drop(parsed, value)
end

---Begins an event.
function gone.forget()
  if not shifts then return end
  for _, list in ipairs(shifted) do
    builtins.removers[list] = nil
  end
  shifts, shifted = nil, {}
end

---Ends one: completes the assignments that have been made to shifted lists.
function gone.settle()
  if not shifts then return end
  for _, list in ipairs(shifted) do
    refill(list, shifts[list])
  end
  gone.forget()
end

return gone
