-- A connection that comes back by itself, and notices when it has silently died.
local json = require("marchland.client.json")

---@class marchland.client.Events
---@field open fun()
---@field message fun(message: any)
---@field close fun()

---@class marchland.client.Socket
---@field send fun(self: marchland.client.Socket, text: string)
---@field close fun(self: marchland.client.Socket)
---@field poll? fun(self: marchland.client.Socket) Is called by every `client:update()`.

---Opens a connection. It calls back later, never from within this call.
---@alias marchland.client.Transport fun(events: marchland.client.Events): marchland.client.Socket

---@class marchland.client.Link
---@field received integer Bytes.
---@field private transport marchland.client.Transport
---@field private local_now fun(): number
---@field private listener marchland.client.Events
---@field private socket? marchland.client.Socket
---@field private is_open? boolean
---@field private failures integer
---@field private retry_at number
---@field private ping_at number
---@field private pings integer
---@field private awaited number Since when an answer has been owed.
local Link = {}
Link.__index = Link

local FIRST_RETRY_MS, MAX_RETRY_MS, SILENCE_MS = 250, 8000, 10000
-- A few quick pings set the clock; slower ones keep it.
local QUICK_PINGS, QUICK_PING_MS, PING_MS = 4, 200, 5000
local NEVER = math.huge
local MAX_MESSAGE_BYTES = 64 * 1024

---The server would close the connection over a large message, which would then be sent again.
---@param message table
---@return marchland.client.Error? problem
function Link.check_size(message)
  if #json.encode(message) <= MAX_MESSAGE_BYTES then return nil end
  local text = "a message is at most 64 KB"
  return { code = "too_large", reason = "too_large", message = text, params = {} }
end

---@param transport marchland.client.Transport
---@param local_now fun(): number
---@param listener marchland.client.Events
---@return marchland.client.Link
function Link.new(transport, local_now, listener)
  local self = { transport = transport, local_now = local_now, listener = listener, received = 0 }
  self.failures, self.pings, self.ping_at, self.retry_at, self.awaited = 0, 0, NEVER, NEVER, NEVER
  return setmetatable(self, Link)
end

function Link:connect()
  self:close()
  self.awaited = self.local_now()
  local socket
  local function if_current(method)
    return function(text)
      if socket == self.socket then method(self, text) end
    end
  end
  socket = self.transport({
    open = if_current(self.opened),
    message = if_current(self.receive),
    close = if_current(self.retry),
  })
  self.socket = socket
end

---Closes for good.
function Link:close()
  local socket = self.socket
  self.socket, self.is_open, self.retry_at, self.awaited = nil, false, NEVER, NEVER
  if socket then socket:close() end
end

---Gives this connection up, and makes another soon.
function Link:retry()
  self:close()
  -- Spread out, so that a restarted server is not met by every client at once.
  local wait = math.min(MAX_RETRY_MS, FIRST_RETRY_MS * 2 ^ self.failures)
  self.failures, self.retry_at =
    self.failures + 1, self.local_now() + wait * (0.5 + math.random() / 2)
  self.listener.close()
end

---The connection has proved useful, so the next retry is quick again.
function Link:trust()
  self.failures = 0
end

---@param message table Is dropped while there is no connection.
function Link:send(message)
  if self.is_open then self.socket:send(json.encode(message)) end
end

function Link:update()
  if self.socket and self.socket.poll then self.socket:poll() end
  local now = self.local_now()
  if now >= self.retry_at then
    self:connect()
  elseif now - self.awaited > SILENCE_MS then
    self:retry()
  elseif self.is_open and now >= self.ping_at then
    self.pings = self.pings + 1
    self.ping_at = now + (self.pings < QUICK_PINGS and QUICK_PING_MS or PING_MS)
    self.awaited = math.min(self.awaited, now)
    self:send({ op = "ping", id = now })
  end
end

---@private
function Link:opened()
  self.is_open, self.pings, self.ping_at = true, 0, -NEVER
  self.listener.open()
end

---@private
---@param text string
function Link:receive(text)
  local ok, message = pcall(json.decode, text)
  if not ok or type(message) ~= "table" then return self:retry() end
  self.received, self.awaited = self.received + #text, NEVER
  self.listener.message(message)
end

return Link
