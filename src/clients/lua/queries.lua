-- Queries that await their answers. They change nothing, so sending one again is always safe.
local Link = require("marchland.client.link")

---@class marchland.client.Query
---@field message { op: string, id: string, name: string, args: table }
---@field done fun(value: any, error: marchland.client.Error?)
---@field send_at number On the local clock; infinite while the server has it.

---@class marchland.client.Queries
---@field private pending marchland.client.Query[] In the order given.
---@field private prefix string
---@field private serial integer
local Queries = {}
Queries.__index = Queries

local MAX_PENDING = 1000
local BUSY_MS = 500

---@param prefix string Keeps ids apart from those that the game gives to `send`.
---@return marchland.client.Queries
function Queries.new(prefix)
  return setmetatable({ prefix = prefix, serial = 0, pending = {} }, Queries)
end

---@param name string
---@param args table
---@param done fun(value: any, error: marchland.client.Error?)
function Queries:add(name, args, done)
  if #self.pending == MAX_PENDING then
    local message = MAX_PENDING .. " queries await their answers"
    return done(nil, { code = "busy", reason = "too_fast", message = message, params = {} })
  end
  self.serial = self.serial + 1
  local id = ("%s-q%d"):format(self.prefix, self.serial)
  local message = { op = "query", id = id, name = name, args = args }
  local problem = Link.check_size(message)
  if problem then return done(nil, problem) end
  table.insert(self.pending, { message = message, done = done, send_at = -math.huge })
end

---The messages to send now.
---@param now number
---@return table[]
function Queries:due(now)
  local messages = {}
  for _, query in ipairs(self.pending) do
    if query.send_at <= now then
      messages[#messages + 1], query.send_at = query.message, math.huge
    end
  end
  return messages
end

---Takes a `result`, or the `error` of a server that has no queries.
---@param message table
---@param now number
---@return boolean taken Whether it was for one of these.
function Queries:finish(message, now)
  for index, query in ipairs(self.pending) do
    if query.message.id == message.id then
      if message.error and message.error.code == "busy" then
        query.send_at = now + BUSY_MS
      else
        table.remove(self.pending, index).done(message.value, message.error)
      end
      return true
    end
  end
  return false
end

---A new connection begins.
function Queries:restart()
  for _, query in ipairs(self.pending) do
    query.send_at = -math.huge
  end
end

---@param problem marchland.client.Error What every pending query fails with.
function Queries:abandon(problem)
  local pending = self.pending
  self.pending = {}
  for _, query in ipairs(pending) do
    query.done(nil, problem)
  end
end

return Queries
