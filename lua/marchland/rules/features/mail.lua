-- Letters, which wait for their player until they expire or newer ones push them out. A mailbox has
-- one timer, for whichever letter expires first.
local codec = require("marchland.codec")
local commands = require("marchland.rules.kernel.commands")
local fields = require("marchland.rules.kernel.fields")
local find = require("marchland.rules.kernel.find")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local notices = require("marchland.rules.features.notices")
local registry = require("marchland.rules.kernel.registry")
local sandbox = require("marchland.sandbox")
local timers = require("marchland.rules.kernel.timers")
local types = require("marchland.schema.types")

---@class marchland.Letter
---@field id integer
---@field name string
---@field data any
---@field time number When it was sent, in seconds of game time.
---@field expires number Likewise.
---@field read boolean

local mail = { hooks = {} }

local fail = registry.fail
local DAY_SECONDS = 86400
local PAGE = { before = "int>0?", limit = { "int>=1<=100", default = 20 } }
local PAGE_TYPE = types.parse({ record = PAGE })
local SEND_OPTIONS = types.options({ keep = "number?" })
local PLAYER = kinds.by_name.player
local INSTRUCTIONS_A_LETTER = 200 -- the runtime's own, to discard one
local LETTER = kinds.declare_internal("$letter", {
  to = { "ref", index = true },
  name = "string",
  data = "any",
  time = "int",
  expires = "int",
  read = "bool",
})
kinds.declare_builtin("player", {
  ["$letters"] = "int",
  ["$unread_mail"] = { "int?", see = "owner", alias = "unread_mail" },
  ["$mail_timer"] = "ref",
})

local function check_player(what, player)
  if fields.expect(player, what .. ": the player") ~= PLAYER then
    fail("%s needs a player, not %s", what, player)
  end
end

local function count_unread(player, change)
  local count = (player["$unread_mail"] or 0) + change
  player["$unread_mail"] = count > 0 and count or nil
end

local function discard(player, letter)
  if not letter.read then count_unread(player, -1) end
  player["$letters"] = player["$letters"] - 1
  native.remove(letter)
end

local function expire_by(player, due)
  local timer = player["$mail_timer"]
  if timer and timer.due and timer.due <= due then return end
  if timer then native.remove(timer) end
  player["$mail_timer"] = timers.at(due, player, "$mail expires")
end

timers.define("$mail expires", function(player)
  local now, first = native.now(), math.huge
  sandbox.allow(player["$letters"] * INSTRUCTIONS_A_LETTER)
  for _, letter in ipairs(find.where(LETTER, "to", player)) do
    if letter.expires <= now then
      discard(player, letter)
    else
      first = math.min(first, letter.expires)
    end
  end
  if first < math.huge then expire_by(player, first) end
end)

local function deliver(player, name, data, expires)
  local letter = native.spawn(LETTER.number)
  letter.to, letter.name, letter.data = player, name, data
  letter.time, letter.expires = native.now(), expires
  player["$letters"] = player["$letters"] + 1
  count_unread(player, 1)
  expire_by(player, expires)
  local excess = player["$letters"] - registry.settings.mail.capacity
  if excess <= 0 then return end
  for _, old in ipairs(find.where(LETTER, "to", player, { limit = excess })) do
    discard(player, old)
  end
end

---Sends a letter to a player, to each member of a team, or to a list of these, once each.
---@param to marchland.Entity|marchland.Entity[]
---@param name string What kind of letter it is, such as "battle_report".
---@param data? any
---@param options? { keep?: number } Seconds; by default `mail.keep_days` in game.lua.
function mail.send(to, name, data, options)
  data = notices.check("ml.mail.send", name, data)
  if options ~= nil then types.expect(SEND_OPTIONS, options, "ml.mail.send") end
  local keep = options and options.keep or registry.settings.mail.keep_days * DAY_SECONDS
  local expires, served = native.now() + timers.milliseconds(keep), {}
  for _, addressee in ipairs(notices.addressees("ml.mail.send", to)) do
    local is_team = addressee.kind == "team"
    if not (is_team or addressee.kind == "player") then
      fail("ml.mail.send needs a player or a team, not %s. Did you mean its owner?", addressee)
    end
    local players = is_team and find.where(PLAYER, "team", addressee) or { addressee }
    for _, player in ipairs(players) do
      if not served[player] then deliver(player, name, data, expires) end
      served[player] = true
    end
  end
end

---@param letter marchland.Entity
---@return table
local function summary(letter)
  return {
    id = letter.id,
    name = letter.name,
    time = letter.time,
    expires = letter.expires,
    read = letter.read,
  }
end

---@param letter marchland.Entity
---@return marchland.Letter
local function for_rules(letter)
  local whole = summary(letter)
  whole.data, whole.time, whole.expires = letter.data, letter.time / 1000, letter.expires / 1000
  return whole
end

---@param player marchland.Entity
---@param page { before?: integer, limit: integer }
---@param describe fun(letter: marchland.Entity): table
---@return table[] letters
---@return integer? before Of the next page.
local function list(player, page, describe)
  local letters, found = find.where(LETTER, "to", player), codec.list()
  for index = #letters, 1, -1 do
    if native.id(letters[index]) < (page.before or math.huge) then
      if #found == page.limit then return found, found[#found].id end
      found[#found + 1] = describe(letters[index])
    end
  end
  return found
end

---A page of a player's letters, newest first.
---@param player marchland.Entity
---@param page? { before?: integer, limit?: integer } 20 letters, unless `limit` says otherwise.
---@return marchland.Letter[] letters
---@return integer? before Gives the next page, if there is one.
function mail.list(player, page)
  check_player("ml.mail.list", player)
  return list(player, types.expect(PAGE_TYPE, page or {}, "ml.mail.list: the page"), for_rules)
end

---@return marchland.Entity?
local function letter_of(player, id)
  local letter = native.entity(id)
  return fields.kind_of(letter) == LETTER and letter and letter.to == player and letter or nil
end

local function mark_read(player, letter)
  if letter.read then return end
  letter.read = true
  count_unread(player, -1)
end

---Gives one of the player's letters, and marks it as read.
---@param player marchland.Entity
---@param id integer
---@return marchland.Letter?
function mail.read(player, id)
  check_player("ml.mail.read", player)
  local letter = letter_of(player, id)
  if not letter then return nil end
  mark_read(player, letter)
  return for_rules(letter)
end

---@param player marchland.Entity
---@param id integer
---@return boolean deleted False if the player has no such letter.
function mail.delete(player, id)
  check_player("ml.mail.delete", player)
  local letter = letter_of(player, id)
  if letter then discard(player, letter) end
  return letter ~= nil
end

commands.declare_builtin("mail.list", PAGE, function(player, page)
  local letters, before = list(player, page, summary)
  return {
    letters = letters,
    before = before,
    total = player["$letters"],
    unread = player["$unread_mail"] or 0,
  }
end)

commands.declare_builtin("mail.read", { id = "int>0" }, function(player, args)
  local letter = letter_of(player, args.id)
  if not letter then
    return commands.reject("refused", "there is no such letter", "no_such_letter")
  end
  mark_read(player, letter)
  local whole = summary(letter)
  whole.data = letter.data
  return whole
end)

commands.declare_builtin("mail.delete", { id = "int>0" }, function(player, args)
  if not mail.delete(player, args.id) then
    commands.reject("refused", "there is no such letter", "no_such_letter")
  end
end)

fields.add_member("unread_mail", {
  applies = kinds.named("player"),
  get = function(player)
    return player["$unread_mail"] or 0
  end,
})

function mail.hooks.removing(entity, kind)
  for _, letter in ipairs(kind == PLAYER and find.where(LETTER, "to", entity) or {}) do
    native.remove(letter)
  end
end

return mail
