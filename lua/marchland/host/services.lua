-- Service calls, and the ledger that carries them across a restore.
--
-- A call is made durable in the world, then written to the ledger, and only then acknowledged. A
-- restore leaves the ledger alone, so the next start finds there what the restored world has lost.
local codec = require("marchland.codec")
local lfs = require("lfs")
local system = require("marchland.system")
local text = require("marchland.host.text")

---@class marchland.host.LedgerMark
---@field origin string The ledger's first line, which tells it from any other.
---@field bytes integer

---@class marchland.host.Services
---@field private host marchland.Host
---@field private path string
---@field private mark marchland.host.LedgerMark
---@field private unwritten { lines: string[], written: boolean?, problem: string? }
---@field private in_turn async fun(run: function, ...): any, any
local Services = {}
Services.__index = Services

local PAGE_CALLS, PAGE_BYTES = 500, 512 * 1024
local STATUS = {
  bad_request = 400,
  bad_argument = 400,
  unknown_service = 404,
  key_reused = 409,
  error = 500,
  busy = 503,
}
local REFUSED = 422

---@param host marchland.Host
---@return marchland.host.Services
function Services.new(host)
  local origin = codec.to_json({ ledger = text.moment(system.wall_ms()) })
  local self = setmetatable({
    host = host,
    path = host.options.data .. "/services.jsonl",
    mark = { origin = origin, bytes = 0 },
    unwritten = { lines = {} },
    in_turn = host.tasks:one_at_a_time(),
  }, Services)
  if host.server:rules_version() == 0 and lfs.attributes(self.path) then
    local aside = self.path .. ".replaced-" .. text.moment(system.wall_ms()):gsub("[:-]", "")
    assert(os.rename(self.path, aside))
    host.log:write("warning", "service", "the world is new, so the old ledger is now " .. aside)
  end
  return self
end

-- A line that was cut short was never acknowledged.
local function read_page(file)
  local calls, start = codec.list(), file:seek()
  while #calls < PAGE_CALLS and file:seek() - start < PAGE_BYTES do
    local line = file:read("*l")
    if not line then break end
    local call = codec.from_json(line)
    if type(call) == "table" and call.key then calls[#calls + 1] = call end
  end
  return calls
end

---Gives the world the acknowledged calls that it lacks. Call it before any client is let in.
---@async
---@return string? problem
function Services:recover()
  if not lfs.attributes(self.path) then return nil end
  local file, problem = io.open(self.path, "rb")
  if not file then return problem end
  local mark, seen, redone = self.mark, assert(self.host:peek("ledger", {})).mark, 0
  mark.origin = file:read("*l") or mark.origin
  mark.bytes = assert(file:seek("end"))
  local known = seen and seen.origin == mark.origin and seen.bytes <= mark.bytes
  file:seek("set", known and seen.bytes or 0)
  while not problem and file:seek() < mark.bytes do
    local calls = read_page(file)
    local reached = { origin = mark.origin, bytes = file:seek() }
    local reply, refusal = self.host:submit("ledger", { calls = calls, mark = reached })
    redone, problem = redone + (reply and reply.value.redone or 0), refusal
  end
  file:close()
  if redone > 0 then
    local message = "running %s again, which the world had lost in a restore"
    self.host.log:write("warning", "service", message:format(text.count(redone, "service call")))
    self.host.tasks:await("settle")
  end
  return problem
end

---Calls that come during one write share the next.
---@private
---@async
---@return string? problem
function Services:record(call)
  local batch = self.unwritten
  local entry =
    { at = text.moment(system.wall_ms()), key = call.key, name = call.name, args = call.args }
  table.insert(batch.lines, codec.to_json(entry) .. "\n")
  self.in_turn(function()
    if batch.written then return end
    self.unwritten, batch.written = { lines = {} }, true
    local head = self.mark.bytes == 0 and self.mark.origin .. "\n" or ""
    local request = { path = self.path, lines = head .. table.concat(batch.lines) }
    local size
    size, batch.problem = self.host:call("marchland.host.append", request, "ledger")
    self.mark.bytes = size or self.mark.bytes
  end)
  return batch.problem
end

local function failure(code, message)
  return { ok = false, error = { code = code, message = message } }
end

---@private
---@async
---@param request { name: string, key: string, body: string }
---@return table result
function Services:perform(request)
  local args, problem = codec.from_json(request.body == "" and "{}" or request.body)
  if problem then return failure("bad_request", problem) end
  if type(args) ~= "table" or args[1] ~= nil or not pcall(codec.encode, { { { { args } } } }) then
    return failure("bad_request", "the body must be a JSON object, nested at most 28 deep")
  end
  local key = request.key:match('^"(.+)"$') or request.key -- some libraries quote the header
  local call = { key = key, name = request.name, args = args, mark = self.mark }
  local reply = self.host.tasks:await("submit", "service", codec.encode(call))
  if not reply then return failure("busy", "the server is overloaded") end
  if not reply.ok then return reply end
  problem = self:record(call)
  if not problem then
    return { ok = true, value = reply.value.value, repeated = reply.value.repeated }
  end
  self.host.log:write("error", "service", "a call was not acknowledged: " .. problem)
  return failure("busy", "the ledger cannot be written; send the same request again")
end

---@async
---@param ticket integer
---@param request { name: string, key: string, body: string }
function Services:answer(ticket, request)
  local ok, result = pcall(self.perform, self, request)
  if not ok then result = failure("error", tostring(result)) end
  local status = result.ok and 200 or STATUS[result.error.code] or REFUSED
  self.host.server:respond(ticket, status, codec.to_json(result) .. "\n")
end

return Services
