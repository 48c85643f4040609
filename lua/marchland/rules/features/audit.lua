-- Entries for the audit log from inside the world. The server stores each in the commit of its tick.
local native = require("marchland.native")
local registry = require("marchland.rules.kernel.registry")
local sandbox = require("marchland.sandbox")

local audit = {}

-- The runtime's own, to go through all that a large player owns. An event gets them only once, so
-- that a loop still ends. Staff get enough for the largest parcel, and the game's handlers fewer,
-- since a player may set those off.
local HANDLER_INSTRUCTIONS, STAFF_INSTRUCTIONS = 40000000, 400000000
local FROM_STAFF = { support = true, support_service = true, eval = true }
local event, subject, is_extended, has_disclosed -- of the event under way

---Begins an event.
---@param name string
---@param entity? marchland.Entity
function audit.begin(name, entity)
  event, subject, is_extended, has_disclosed = name, entity, false, false
end

---Raises where nothing can be audited.
---@param what string
function audit.check_possible(what)
  native.now() -- which raises while the rules load
  if event == "query" then
    registry.fail("%s is audited, and a query stores nothing. Use a command", what)
  elseif native.in_system() then
    registry.fail("a system may not call %s. Send a message, and call it in its handler", what)
  end
end

---Makes room in the handler's budget.
function audit.extend_budget()
  if is_extended then return end
  sandbox.allow(FROM_STAFF[event] and STAFF_INSTRUCTIONS or HANDLER_INSTRUCTIONS)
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
