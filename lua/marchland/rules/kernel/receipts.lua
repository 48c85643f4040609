-- Declares receipts, which keep a command from running twice. src/engine/receipts.c keeps them.
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")

local receipts = {}

local RECEIPT = kinds.declare_internal("$receipt", {
  key = { "string", index = true },
  reply = "any",
  large_bytes = "int",
  time = "int",
  next = "ref",
})
kinds.declare_builtin("player", {
  ["$receipts"] = "int",
  ["$large_reply_bytes"] = "int",
  ["$oldest_receipt"] = "ref",
  ["$newest_receipt"] = "ref",
})

---Spawns a blank one, which the engine fills from the reply when it commits.
---@param sender any
---@param id any The command's, if it has one.
function receipts.spawn(sender, id)
  local has_id = type(id) == "string" or type(id) == "number"
  if has_id and native.kind(sender) == kinds.by_name.player.number then
    native.spawn(RECEIPT.number)
  end
end

return receipts
