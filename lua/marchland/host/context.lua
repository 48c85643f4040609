-- The Host: what all the parts of a running server's Lua share, and their ways into the C half.
local codec = require("marchland.codec")
local dispatch = require("marchland.host.admin.dispatch")

---@class marchland.Host
---@field game string The game's folder.
---@field options table The server's settings; see marchland.host.options.
---@field place string Where the world is stored: the data folder, or a URL with its secrets.
---@field server marchland.Server
---@field term? marchland.host.Term As the primary of a cluster.
---@field tasks marchland.host.Tasks
---@field log marchland.host.Log
---@field alerts marchland.host.Alerts
---@field monitor marchland.host.Monitor
---@field rules marchland.host.Rules
---@field services marchland.host.Services
---@field events? marchland.host.Events
---@field url? string Once it serves.
---@field paused? boolean
---@field stopping? boolean
---@field failure? string Why it is stopping, unless it was told to.
---@field stamp_read? string Of the game's files, when they were last read.
---@field hangup? "pending"|"running" The reload that SIGHUP asked for.
---@field date_offset_ms? number Unix time less game time, as the world was last told.
---@field queues table The task queues' numbers by name, and their names by number.
local Host = { perform = dispatch.perform }
Host.__index = Host

---@return string? # A message, if the store is failing.
function Host:store_failure()
  local problem = self.server:store_status().problem
  return problem and "the store is failing: " .. problem
end

---Runs one of the engine's inputs as a transaction, and waits until it is durable.
---@async
---@param name string
---@param payload table
---@return any value
---@return string? problem
function Host:submit(name, payload)
  local reply = self.tasks:await("submit", name, codec.encode(payload))
  if not reply then return nil, "busy: " .. (self:store_failure() or "try again shortly") end
  return reply.value, reply.error and reply.error.message
end

---Runs one of the engine's inputs at once, and drops what it wrote. It may see what is not durable.
---@param name string
---@param payload table
---@return any value
---@return string? problem
function Host:peek(name, payload)
  local reply = self.server:peek(name, codec.encode(payload))
  return reply.value, reply.error and reply.error.message
end

---Waits until all that has happened so far is durable.
---@async
function Host:await_durable()
  self.tasks:await("reply")
end

---Calls a module's function on another thread, which has a Lua state of its own.
---@async
---@param queue string Names the thread. Its calls run one at a time, in order.
---@param module string
---@param name string
---@param args any[]
---@param slot? integer The bundle slot that gets its third result.
---@return any value
---@return string? problem Its second result, or what it raised.
function Host:call(queue, module, name, args, slot)
  if not self.queues[queue] then
    table.insert(self.queues, queue)
    self.queues[queue] = #self.queues
  end
  local call = codec.encode({ module = module, name = name, args = args })
  local outcome = self.tasks:await("call", self.queues[queue], call, slot)
  if not outcome then return nil, "busy: try again shortly" end
  return outcome.value, outcome.problem
end

---@param failure? string
function Host:stop(failure)
  self.stopping, self.failure = true, self.failure or failure
  self.server:stop()
end

return Host
