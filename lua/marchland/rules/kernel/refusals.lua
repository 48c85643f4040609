-- Refusals: errors that end a handler with an answer for the player. Each has a code and an English
-- message, and most have a reason and parameters, from which a client words its own.
local codec = require("marchland.codec")
local native = require("marchland.native")
local registry = require("marchland.rules.kernel.registry")
local suggest = require("marchland.util.suggest")
local types = require("marchland.schema.types")

---@class marchland.Refusal
---@field code string
---@field message string
---@field reason? string
---@field params? table<string, any> Whenever there is a reason.

local refusals = {}

local fail = registry.fail
local MAX_NAME_BYTES, MAX_MESSAGE_BYTES, MAX_PARAMS_BYTES = 64, 1000, 1000

---Ends the handler, undoing all that it did.
---@param code string
---@param message string
---@param reason? string By default, the code.
---@param params? table<string, any>
---@return any # It never returns.
function refusals.reject(code, message, reason, params)
  error({ code = code, message = message, reason = reason or code, params = params or {} })
end

---@param reason any
---@param params table
---@return string? problem
local function problem_with(reason, params)
  if type(reason) ~= "string" or reason == "" or #reason > MAX_NAME_BYTES then
    local wanted = 'a reason of up to %d bytes, as in { reason = "too_few_troops" }, not %s'
    return wanted:format(MAX_NAME_BYTES, types.show(reason))
  end
  for name in pairs(params) do
    if type(name) ~= "string" then
      return ("parameters with names, as in need = 500, and not [%s]"):format(types.show(name))
    end
  end
  local is_data, encoded = pcall(codec.encode, { reason, params })
  if not is_data then return "parameters that are data: " .. tostring(encoded) end
  if #encoded > MAX_PARAMS_BYTES + MAX_NAME_BYTES then
    return ("parameters of at most %d bytes in all"):format(MAX_PARAMS_BYTES)
  end
end

---@param reason string
---@param params table<string, any>
---@return string Such as "too few troops (need: 500)".
local function in_words(reason, params)
  local words, shown = reason:gsub("_", " "), {}
  for index, name in ipairs(suggest.names(params)) do
    -- An entity is named by its id, as in the parameters: its kind may be a secret.
    local value = params[name]
    shown[index] = name
      .. ": "
      .. types.show(type(value) == "userdata" and native.id(value) or value)
  end
  return shown[1] and ("%s (%s)"):format(words, table.concat(shown, ", ")) or words
end

---`ml.refuse`: takes a message, which is a format if more arguments follow; or a table of a reason
---and its parameters.
---@param why string|{ reason: string, message?: string, [string]: any }
---@param ... any
function refusals.refuse(why, ...)
  if type(why) == "string" then
    error({ code = "refused", message = select("#", ...) > 0 and why:format(...) or why })
  end
  if type(why) ~= "table" then
    fail('ml.refuse takes a message or { reason = "..." }, not %s', types.show(why))
  end
  if select("#", ...) > 0 then fail("ml.refuse takes nothing after a table") end
  local params = {}
  for name, value in pairs(why) do
    if name ~= "reason" and name ~= "message" then params[name] = value end
  end
  local problem = problem_with(why.reason, params)
  if problem then fail("ml.refuse needs %s", problem) end
  if why.message ~= nil and type(why.message) ~= "string" then
    fail("ml.refuse: message must be text, not %s", types.show(why.message))
  end
  refusals.reject("refused", why.message or in_words(why.reason, params), why.reason, params)
end

---What a handler raised, as a reply may hold it. Rules can raise any table, so it is checked again.
---@param raised any
---@return marchland.Refusal? refusal Nil if it is a plain error.
function refusals.of(raised)
  if type(raised) ~= "table" then return nil end
  local code, message = rawget(raised, "code"), rawget(raised, "message")
  if type(code) ~= "string" or type(message) ~= "string" then return nil end
  local refusal =
    { code = code:sub(1, MAX_NAME_BYTES), message = message:sub(1, MAX_MESSAGE_BYTES) }
  local reason, params = rawget(raised, "reason"), rawget(raised, "params")
  -- Receipts hold replies, so a history of 0.1.0 replays only with the replies that it had.
  if
    type(params) == "table" and not (native.of_first_release() or problem_with(reason, params))
  then
    refusal.reason, refusal.params = reason, params
  end
  return refusal
end

return refusals
