-- `ml.emit`: events for the outside. They wait in the world, as part of the transaction that made
-- them, until the host has put them in the event log and all its readers have had them. So whatever
-- has the world has them too: a standby, a backup, or another machine on the same database.
local codec = require("marchland.codec")
local deadlines = require("marchland.rules.kernel.deadlines")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local registry = require("marchland.rules.kernel.registry")
local types = require("marchland.schema.types")

local outbox = { inputs = {} }

local MAX_DATA_BYTES, PAGE_BYTES = 65536, 512 * 1024
local OVERHEAD_BYTES, MOST_REMOVED = 64, 6000
local NAME = types.parse("string>0<=64")
local EVENT = kinds.declare_internal("$event", { name = "string", data = "any", time = "int" })
local OUTBOX = kinds.declare_internal("$outbox", { -- one entity; its numbers are ids of events
  logged = "int", -- the log has all up to this
  log = "any", -- a marchland.host.LogEnd, where that one is
  readers = "any", -- by name, the last that each has been sent
  dropped = "int", -- the last that left for lack of room, before every reader had it
  bytes = "int", -- of those that are logged and still here
})

---`ml.emit`
---@param name string
---@param data? any Entities in it become their ids.
function outbox.emit(name, data)
  types.expect(NAME, name, "ml.emit: the name")
  data = deadlines.of_data(data)
  -- Nested as deeply as in a reply, so that an event that is stored can always be read.
  if #native.encode({ { { { data } } } }) > MAX_DATA_BYTES then
    registry.fail('ml.emit "%s": the data is larger than 64 KB', name)
  end
  local event = native.spawn(EVENT.number)
  event.name, event.data, event.time = name, data, native.now()
end

---@param event marchland.Entity
---@return table
local function describe(event)
  local entry = { entity = event.id, name = event.name, data = event.data, time = event.time }
  entry.bytes = #native.encode(entry) + OVERHEAD_BYTES
  return entry
end

---The oldest waiting events after the event `after`.
function outbox.inputs.events(_, payload)
  local page, bytes = codec.list(), 0
  local wanted = { after = payload.after, limit = payload.limit }
  for index, event in ipairs(native.find(EVENT.number, wanted)) do
    page[index] = describe(event)
    bytes = bytes + page[index].bytes
    if bytes > PAGE_BYTES then break end
  end
  return page
end

---Removes the oldest events while they are delivered, or take too much room.
---@param state marchland.Entity
---@param max_bytes integer
---@return boolean more There may be more to remove.
local function release(state, max_bytes)
  local delivered, bytes = state.logged, state.bytes
  for _, reached in pairs(state.readers) do
    delivered = math.min(delivered, reached)
  end
  local oldest, more = native.find(EVENT.number, { limit = MOST_REMOVED }), false
  for index, event in ipairs(oldest) do
    local id = event.id
    if id > state.logged or (id > delivered and bytes <= max_bytes) then break end
    if id > delivered then state.dropped = id end
    bytes = bytes - describe(event).bytes
    native.remove(event)
    more = index == MOST_REMOVED or state.bytes - bytes > 2 * PAGE_BYTES
    if more then break end
  end
  state.bytes = math.max(bytes, 0)
  return more
end

---Records the positions of the log and its readers, if given a `log`. Returns the outbox's state.
function outbox.inputs.logged(_, payload)
  for _, id in ipairs(payload.entities or {}) do -- as in a replay of 0.1.0's ticks
    local event = native.entity(id)
    if event and native.kind(event) == EVENT.number then native.remove(event) end
  end
  local state, more = native.find(OUTBOX.number)[1], false
  if payload.log then
    state = state or native.spawn(OUTBOX.number)
    state.logged, state.log, state.readers = payload.logged, payload.log, payload.readers
    state.bytes = state.bytes + payload.added_bytes
    more = release(state, payload.max_bytes)
  end
  if not state then return { logged = 0, readers = {}, dropped = 0, bytes = 0 } end
  return {
    logged = state.logged,
    log = state.log,
    readers = state.readers,
    dropped = state.dropped,
    bytes = state.bytes,
    more = more,
  }
end

return outbox
