-- Players, who are created at their first login.
local entities = require("marchland.rules.kernel.entities")
local find = require("marchland.rules.kernel.find")
local fields = require("marchland.rules.kernel.fields")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local timers = require("marchland.rules.kernel.timers")

local players = {}

local OWNER = 0
local PLAYER = kinds.by_name.player
local NAME = { "string", see = "all", index = true }
kinds.declare_builtin("player", {
  ["$login"] = { "string", alias = "account", index = true },
  name = NAME,
})
kinds.declare_builtin("team", { name = NAME })

---A game's own field may hide `player.account`, so the runtime calls this.
---@param player marchland.Entity
---@return string? account
function players.account_of(player)
  local account = player["$login"]
  return account ~= "" and account or nil
end

fields.add_member("account", { applies = kinds.named("player"), get = players.account_of })

---@param account string
---@param name string
---@return marchland.Entity
function players.create(account, name)
  local player = entities.create(PLAYER, {})
  native.set(player, OWNER, player)
  player["$login"] = account
  if PLAYER.fields.name.type.base == "string" then
    native.set(player, PLAYER.fields.name.number, name)
  end
  timers.emit("player_created", player)
  return player
end

---`ml.account`
---@param account string|integer A token's subject, or the name of a dev login.
---@return marchland.Entity? player
function players.find(account)
  if type(account) == "number" and account % 1 == 0 then account = ("%.0f"):format(account) end
  if type(account) ~= "string" or account == "" then return nil end
  return find.where(PLAYER, "$login", account)[1]
end

return players
