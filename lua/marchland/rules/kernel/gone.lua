-- Takes the entities that a handler has removed out of a table that it had read from a field, when
-- it reads the field again. The table stays the same one, so no write to it is lost.
--
-- That shifts a list's items, under code that may have counted on their positions. So a loop by
-- `ipairs` or `pairs` goes on over a copy, and inside `for i = ...` nothing is shifted. Other such
-- code shows only afterwards. The handler is then undone, and runs again with advice:
-- * If it took items out of a shifted list, that field is not shifted. Should it then leave the
--   removed ones in, it did mean the living, and the field is shifted after all.
-- * The same if it failed on a nil, as when it reads past a list's new end.
-- * If it failed on a removed entity, its tables are read again straight after its last removal,
--   for the sake of a variable that holds one.
local codec = require("marchland.codec")
local native = require("marchland.native")
local types = require("marchland.schema.types")

---@class marchland.RerunAdvice
---@field runs integer So far.
---@field unshifted table<string, "edited"|"overrun"|false> By field. False if that has been tried.
---@field reread_after table<integer, true> Counts of removals.

---A list that had a removed entity in it when it was read.
---@class marchland.StaleList
---@field field string
---@field list any[]
---@field removed? marchland.Entity One that was left in it.
---@field moved? table<integer, any> Or else what moved into each gap, and its last item.

---What is kept for one run of a handler.
---@class marchland.Removals
---@field advice marchland.RerunAdvice
---@field lists marchland.StaleList[]
---@field latest table<table, marchland.StaleList> By list.
---@field edited table<string, true> Fields of which a shifted list has lost or changed an item.

local gone = {}

local MAX_RUNS = 4
local BASES, kind_number = types.BASES, native.kind

---@param value any
---@return boolean
local function has_gone(value)
  return type(value) == "userdata"
    and not kind_number(value)
    and not select(4, native.tile_place(value))
end

---@param advice? string From `gone.advise`.
---@return marchland.Removals
function gone.begin(advice)
  local decoded = advice and codec.decode(advice) or { runs = 1, unshifted = {}, reread_after = {} }
  return { advice = decoded, lists = {}, latest = {}, edited = {} }
end

---@param stale marchland.StaleList
---@return boolean
local function is_edited(stale)
  for position, item in pairs(stale.moved or {}) do
    if not rawequal(rawget(stale.list, position), item) then return true end
  end
  return false
end

---@param removals marchland.Removals
---@param field string
---@param list any[]
---@return marchland.StaleList
local function note_stale(removals, field, list)
  local stale = removals.latest[list]
  if stale and is_edited(stale) then removals.edited[field] = true end
  if not stale or stale.removed then
    stale = { field = field, list = list }
    removals.lists[#removals.lists + 1], removals.latest[list] = stale, stale
  end
  return stale
end

---@param list any[]
---@param positions table<any, true>
---@return table<integer, any> moved
local function close_gaps(list, positions)
  local before, taken, moved = table.move(list, 1, #list, 1, {}), 0, {}
  native.redirect_loops(list, before)
  for position in pairs(positions) do
    if has_gone(before[position]) then
      table.remove(list, position - taken)
      moved[position - taken], taken = list[position - taken], taken + 1
    end
  end
  moved[#list] = list[#list]
  return moved
end

---Drops what has been removed from a field's table, at any depth.
---@param removals marchland.Removals
---@param field string Any name that tells it from others.
---@param parsed marchland.Type
---@param value any
---@return boolean done If not, it must be called at the next read too.
function gone.drop(removals, field, parsed, value)
  if type(value) ~= "table" or not (parsed.fields or parsed.item) then return true end
  local shifts = parsed.base == "list" and BASES[parsed.item.base].refers
  if shifts and native.in_counting_loop() then return false end
  local keys, done = native.keys_of_removed(value), true
  if shifts then
    local first = next(keys)
    if not first then return true end
    local stale = note_stale(removals, field, value)
    if removals.advice.unshifted[field] then
      stale.removed = value[first]
    else
      stale.moved = close_gaps(value, keys)
    end
    return true
  end
  for key in pairs(keys) do
    local inner = parsed.item or parsed.fields[key]
    if has_gone(key) or (inner and BASES[inner.base].refers and has_gone(value[key])) then
      value[key] = nil
    elseif inner then
      done = gone.drop(removals, field, inner, value[key]) and done
    end
  end
  return done
end

---Call it when a field is assigned. A copy of its list with one item less counts as that list.
---@param removals marchland.Removals
---@param field string
---@param value any
function gone.assigned(removals, field, value)
  local stale = removals.lists[#removals.lists]
  if stale and stale.field == field and type(value) == "table" and #value == #stale.list - 1 then
    stale.list = value
  end
end

---@param stale marchland.StaleList
---@return boolean
local function is_tidied(stale)
  for _, item in pairs(stale.list) do
    if rawequal(item, stale.removed) then return false end
  end
  return true
end

---Whether a handler that has ended must run again, and how.
---@param removals marchland.Removals
---@param count integer Of its calls of `remove`.
---@param failure string Its message, or "".
---@return string? advice
function gone.advise(removals, count, failure)
  local advice, changes, tidied = removals.advice, {}, {}
  if advice.runs == MAX_RUNS then return nil end
  local met_nil, met_gone = failure:find("nil value", 1, true), failure:find("no longer exists")
  for _, stale in ipairs(removals.lists) do
    local field, how = stale.field, advice.unshifted[stale.field]
    if how == nil and (removals.edited[field] or is_edited(stale)) then
      changes[field] = "edited"
    elseif how == nil and met_nil then
      changes[field] = changes[field] or "overrun"
    elseif (how == "edited" or how and met_gone) and not tidied[field] then
      tidied[field] = is_tidied(stale)
      changes[field] = tidied[field] and nil
    end
  end
  if not next(changes) and (not met_gone or advice.reread_after[count]) then return nil end
  local revised = codec.decode(codec.encode(advice))
  revised.runs = advice.runs + 1
  if not next(changes) then revised.reread_after[count] = true end
  for field, how in pairs(changes) do
    revised.unshifted[field] = how
  end
  return codec.encode(revised)
end

return gone
