-- Entries for the audit log from inside the world. The server stores each in the commit of its tick.
local native = require("marchland.native")
local registry = require("marchland.rules.kernel.registry")
local sandbox = require("marchland.sandbox")

local audit = {}

-- The runtime's own, to go through all that a large player owns. An event gets them only once, so
-- that a loop still ends.
local EXTRA_INSTRUCTIONS = 200000000
local event, subject, is_extended, has_disclosed -- of the event under way

---Begins an event.
---@param name string
---@param entity? marchland.Entity
function audit.begin(name, entity)
  event, subject, is_extended, has_disclosed = name, entity, false, false
end

---Raises where nothing can be audited. Otherwise it makes room in the handler's budget.
---@param what string
function audit.prepare(what)
  native.now() -- which raises while the rules load
  if event == "query" then
    registry.fail("%s is audited, and a query stores nothing. Use a command", what)
  elseif native.in_system() then
    registry.fail("a system may not call %s. Send a message, and call it in its handler", what)
  end
  if not is_extended then sandbox.allow(EXTRA_INSTRUCTIONS) end
  is_extended = true
end

---Who is acting, when the rules do.
---@return string # Such as "rules/moderation.lua:12, for li".
function audit.rules()
  local by = event == "eval" and "eval" or sandbox.where() or "rules"
  local is_command = event == "command" and native.kind(subject)
  return is_command and ("%s, for %s"):format(by, subject["$login"]) or by
end

---@param by string
---@param action string
---@param args table
---@param discloses? boolean The handler now holds a player's data, so its reply is not to be stored.
function audit.record(by, action, args, discloses)
  native.audit({ by = by, action = action, args = args, ok = true }, discloses)
  has_disclosed = has_disclosed or discloses
end

---@return boolean?
function audit.has_disclosed()
  return has_disclosed
end

return audit
