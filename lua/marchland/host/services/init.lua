-- Service calls. A call is made durable in the world, then written to the ledger, and only then
-- acknowledged.
local Ledger = require("marchland.host.services.ledger")
local codec = require("marchland.codec")
local problems = require("marchland.util.problems")
local retention = require("marchland.host.storage.retention")
local system = require("marchland.system")

---@class marchland.host.ServiceRequest
---@field name string
---@field key string The idempotency key.
---@field body string
---@field service boolean The caller's secret is one of --service-keys.
---@field support boolean It is one of --support-keys.

---@class marchland.host.Services
---@field key_bytes integer What the world's keys take.
---@field private host marchland.Host
---@field private ledger marchland.host.Ledger
---@field private full? boolean The last new key was refused.
local Services = {}
Services.__index = Services

local SHORTEST_UPKEEP_SECONDS, LONGEST_UPKEEP_SECONDS = 0.2, 10
local STATUS = {
  bad_request = 400,
  bad_argument = 400,
  forbidden = 403,
  unknown_service = 404,
  unknown_account = 404,
  key_reused = 409,
  error = 500,
  busy = 503,
  disabled = 503,
  too_many_keys = 503,
}
local REFUSED = 422
local need = problems.need

---@param host marchland.Host
---@return marchland.host.Services
function Services.new(host)
  return setmetatable({ host = host, ledger = Ledger.new(host), key_bytes = 0 }, Services)
end

---Each page is peeked at first, so that no input is stored if there is nothing to forget. Raises
---if it fails.
---@private
---@async
function Services:forget_old_keys()
  local host = self.host
  local request = { act = "forget", at = system.wall_ms() }
  request.keep_ms = host.options.keep_calls * 1000
  repeat
    local outcome = need(host:peek("ledger", request))
    if outcome.changed then need(host:submit("ledger", request)) end
    request.from = outcome.from
  until not request.from
end

---@package
---@async
function Services:run_upkeep()
  local host, logged = self.host, nil
  local seconds = host.options.keep_calls / 10
  while not host.stopping do
    local _, problem = problems.try(function()
      self:forget_old_keys()
      self.ledger:rewrite_if_due()
    end)
    if problem and problem ~= logged and not host.stopping then
      host.log:write("error", "service", "the ledger's upkeep will be tried again: " .. problem)
    end
    logged, self.key_bytes = problem, (host:peek("ledger", {}) or {}).bytes or self.key_bytes
    host.tasks:sleep(math.min(math.max(seconds, SHORTEST_UPKEEP_SECONDS), LONGEST_UPKEEP_SECONDS))
  end
end

---Gives the world the acknowledged calls that it lacks. Call it before any client is let in.
---@async
function Services:recover()
  self.ledger:recover()
  self.host.tasks:spawn(self.run_upkeep, self)
end

---@private
---@param reply table
function Services:log_if_full(reply)
  local full = not reply.ok and reply.error.code == "too_many_keys"
  if full and not self.full then
    local message = "new calls are refused: raise --calls-mb, or shorten --keep-calls"
    self.host.log:write("error", "service", message)
  end
  if full or (reply.ok and not reply.value.repeated) then self.full = full end
end

local function failure(code, message)
  return { ok = false, error = { code = code, message = message } }
end

---@private
---@async
---@param request marchland.host.ServiceRequest
---@return table result
function Services:perform(request)
  local is_support = request.support and request.name:find("^support%.") ~= nil
  if not (is_support or request.service) then
    return failure("forbidden", "this key is only for the support services")
  end
  local args, problem = codec.from_json(request.body == "" and "{}" or request.body)
  if problem then return failure("bad_request", problem) end
  if type(args) ~= "table" or args[1] ~= nil or not pcall(codec.encode, { { { { args } } } }) then
    return failure("bad_request", "the body must be a JSON object, nested at most 28 deep")
  end
  local key = request.key:match('^"(.+)"$') or request.key -- some libraries quote the header
  local call = { key = key, name = request.name, args = args, at = system.wall_ms() }
  call.mark, call.max_bytes = self.ledger:mark(), self.host.options.calls_mb * 2 ^ 20
  call.only_support = not request.service or nil
  local input = is_support and "support_service" or "service"
  local reply = self.host.tasks:await("submit", input, codec.encode(call))
  if not reply then return failure("busy", "the server is overloaded") end
  if reply.ok and reply.value.keyless then
    return { ok = true, value = reply.value.value, repeated = false }
  end
  self:log_if_full(reply)
  if not reply.ok then return reply end
  call.at, call.forgotten = reply.value.at, reply.value.forgotten
  local recorded, fault = self.ledger:record(call)
  if recorded then
    local result = { ok = true, value = reply.value.value, repeated = reply.value.repeated }
    if is_support and call.name == "support.erase" then
      result.retention = retention.of(self.host)
    end
    return result
  end
  self.host.log:write("error", "service", "a call was not acknowledged: " .. fault)
  return failure("busy", "the ledger cannot be written; send the same request again")
end

---@async
---@param ticket integer
---@param request marchland.host.ServiceRequest
function Services:answer(ticket, request)
  local ok, result = pcall(self.perform, self, request)
  if not ok then result = failure("error", tostring(result)) end
  local status = result.ok and 200 or STATUS[result.error.code] or REFUSED
  self.host.server:respond(ticket, status, codec.to_json(result) .. "\n")
end

return Services
