-- `ml.emit`: events for the outside. They wait in the world, as part of the transaction that made
-- them, until the host has put them in the event log.
local codec = require("marchland.codec")
local inputs = require("marchland.rules.inputs")
local kinds = require("marchland.rules.kinds")
local native = require("marchland.native")
local registry = require("marchland.rules.registry")
local types = require("marchland.schema.types")

local outbox = {}

local MAX_DATA_BYTES, PAGE_BYTES = 65536, 512 * 1024
local NAME = types.parse("string>0<=64")
local EVENT = kinds.declare_internal("$event", { name = "string", data = "any", time = "int" })

---`ml.emit`
---@param name string
---@param data? any Entities in it become their ids.
function outbox.emit(name, data)
  local _, problem = types.check(NAME, name)
  if problem then registry.fail("ml.emit: the name%s", problem) end
  -- As deep as it will lie in a reply, so that no event can be stored and never read.
  if #native.encode({ { { { data } } } }) > MAX_DATA_BYTES then
    registry.fail('ml.emit "%s": the data is larger than 64 KB', name)
  end
  local event = native.spawn(EVENT.number)
  event.name, event.data, event.time = name, data, native.now()
end

---The oldest that wait.
inputs.define("events", function(_, payload)
  local page, bytes = codec.list(), 0
  for index, event in ipairs(native.find(EVENT.number, { limit = payload.limit })) do
    page[index] = { entity = event.id, name = event.name, data = event.data, time = event.time }
    bytes = bytes + #native.encode(page[index])
    if bytes > PAGE_BYTES then break end
  end
  return page
end)

inputs.define("logged", function(_, payload)
  for _, id in ipairs(payload.entities) do
    local event = native.entity(id)
    if event and native.kind(event) == EVENT.number then native.remove(event) end
  end
end)

return outbox
