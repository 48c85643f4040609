-- Receipts keep a command from running twice: each holds its first reply. A player's form a queue.
local kinds = require("marchland.rules.kinds")
local native = require("marchland.native")

local receipts = {}

-- A player's latest receipts are always kept, and so are all that are recent.
local KEPT_RECEIPTS, KEPT_MS = 256, 15 * 60 * 1000
-- Past this much in large replies, a player's receipts say only that a command ran.
local LARGE_BYTES, KEPT_LARGE_BYTES = 2048, 2 ^ 21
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

---@param key string
---@return table? reply The first one, if the command has been seen.
function receipts.recall(key)
  local receipt = native.find(RECEIPT.number, nil, RECEIPT.fields.key.number, key)[1]
  return receipt and receipt.reply
end

---@param player marchland.Entity
---@param key string
---@param reply table
---@param bytes integer The reply's size.
function receipts.remember(player, key, reply, bytes)
  local receipt, newest, now = native.spawn(RECEIPT.number), player["$newest_receipt"], native.now()
  if bytes > LARGE_BYTES and player["$large_reply_bytes"] + bytes > KEPT_LARGE_BYTES then
    reply = { ok = reply.ok, error = reply.error }
  elseif bytes > LARGE_BYTES then
    receipt.large_bytes, player["$large_reply_bytes"] = bytes, player["$large_reply_bytes"] + bytes
  end
  receipt.key, receipt.reply, receipt.time = key, reply, now
  if newest then
    newest.next = receipt
  else
    player["$oldest_receipt"] = receipt
  end
  player["$newest_receipt"] = receipt
  local count = player["$receipts"] + 1
  for _ = 1, 2 do -- more than one, so that a burst is worked off
    local oldest = count > KEPT_RECEIPTS and player["$oldest_receipt"]
    if not oldest or oldest.time > now - KEPT_MS then break end
    player["$oldest_receipt"], count = oldest.next, count - 1
    player["$large_reply_bytes"] = player["$large_reply_bytes"] - oldest.large_bytes
    native.remove(oldest)
  end
  player["$receipts"] = count
end

return receipts
