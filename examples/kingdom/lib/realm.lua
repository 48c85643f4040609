-- What belongs to the whole kingdom: its places, its sides, and its books.
local ml = require("marchland")

local realm = {}

local FRIENDLY = { own = true, team = true, ally = true }

---@return marchland.Entity
function realm.get()
  return ml.find("realm")[1]
end

---Books what has come into the world, or left it. Everything else only changes hands.
---@param what "troops"|"wood"|"food"
---@param amount integer
function realm.book(what, amount)
  realm.get():add(what, amount)
end

---Gives a player wood or food out of nothing, or with a negative amount spends it.
---@param player marchland.Entity
---@param resource string
---@param amount integer
function realm.grant(player, resource, amount)
  if player[resource] + amount < 0 then ml.refuse("not enough %s", resource) end
  player[resource] = player[resource] + amount
  realm.book(resource, amount)
end

---@param player marchland.Entity
---@param item string
function realm.spend_item(player, item)
  if (player.items[item] or 0) == 0 then ml.refuse("you have no %s", item) end
  player.items[item] = player.items[item] - 1
end

---@param a marchland.Entity
---@param b marchland.Entity
---@return boolean
function realm.are_friends(a, b)
  return FRIENDLY[ml.relation(a, b)] == true
end

---@return marchland.Place
function realm.anywhere()
  return { x = math.random(0, ml.map.width - 1), y = math.random(0, ml.map.height - 1) }
end

---@generic T
---@param list T[]
---@return T?
function realm.any_of(list)
  return list[1] and list[math.random(#list)]
end

return realm
