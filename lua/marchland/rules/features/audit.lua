-- Entries for the audit log from inside the world. The server stores each in the commit of its tick.
local current_event = require("marchland.rules.kernel.current_event")
local native = require("marchland.native")
local registry = require("marchland.rules.kernel.registry")
local sandbox = require("marchland.sandbox")

local audit = {}

-- The runtime's own, to go through all that a large player owns. An event gets them only once, so
-- that a loop still ends. Staff get enough for the largest parcel, and the game's handlers fewer,
-- since a player may set those off.
local HANDLER_INSTRUCTIONS, STAFF_INSTRUCTIONS = 40000000, 400000000

---Raises where nothing can be audited.
---@param what string
function audit.check_possible(what)
  if current_event().name == "query" then -- which raises while the rules load
    registry.fail("%s is audited, and a query stores nothing. Use a command", what)
  elseif native.in_system() then
    registry.fail("a system may not call %s. Send a message, and call it in its handler", what)
  end
end

---Makes room in the handler's budget.
---@param from_rules? boolean
function audit.extend_budget(from_rules)
  local event = current_event()
  if event.is_extended then return end
  sandbox.allow(from_rules and event.name ~= "eval" and HANDLER_INSTRUCTIONS or STAFF_INSTRUCTIONS)
  event.is_extended = true
end

---Who is acting, when the rules do.
---@return string # Such as "rules/moderation.lua:12, for li".
function audit.rules()
  local event = current_event()
  local by = event.name == "eval" and "eval" or sandbox.where() or "rules"
  local is_command = event.name == "command" and native.kind(event.subject)
  return is_command and ("%s, for %s"):format(by, event.subject["$login"]) or by
end

---@param by string
---@param action string
---@param args table
---@param discloses? boolean The handler now holds a player's data, so its reply is not to be stored.
function audit.record(by, action, args, discloses)
  native.audit({ by = by, action = action, args = args, ok = true }, discloses)
  if discloses then current_event().has_disclosed = true end
end

---@return boolean?
function audit.has_disclosed()
  return current_event().has_disclosed
end

return audit
