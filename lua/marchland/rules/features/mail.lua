-- Letters, which wait for their player until they expire or newer ones push them out: what rules
-- and clients can do with them. A game with no `folders` hears nothing of folders, since its
-- replies are part of its state.
local codec = require("marchland.codec")
local commands = require("marchland.rules.kernel.commands")
local fields = require("marchland.rules.kernel.fields")
local find = require("marchland.rules.kernel.find")
local kinds = require("marchland.rules.kernel.kinds")
local mailboxes = require("marchland.rules.features.mailboxes")
local native = require("marchland.native")
local notices = require("marchland.rules.features.notices")
local problems = require("marchland.util.problems")
local queries = require("marchland.rules.features.queries")
local refusals = require("marchland.rules.kernel.refusals")
local registry = require("marchland.rules.kernel.registry")
local tile_handles = require("marchland.rules.kernel.tile_handles")
local timers = require("marchland.rules.kernel.timers")
local types = require("marchland.schema.types")

---@class marchland.Letter
---@field id integer
---@field name string
---@field folder? string In a game that has folders.
---@field data any
---@field time number When it was sent, in seconds of game time.
---@field expires number Likewise.
---@field read boolean

---@class marchland.MailPage
---@field folder? string By default, the letters of all.
---@field before? integer
---@field limit? integer By default, 20.

local mail = {}

local fail = registry.fail
local DAY_SECONDS = 86400
local PAGE = { folder = "string?", before = "int>0?", limit = { "int>=1<=100", default = 20 } }
local PAGE_TYPE = types.parse({ record = PAGE })
local SEND_OPTIONS = types.options({ keep = "number?", folder = "string?" })
local NO_OPTIONS = {}
local PLAYER = kinds.by_name.player

local function check_player(what, player)
  if fields.expect(player, what .. ": the player") ~= PLAYER then
    fail("%s needs a player, not %s", what, player)
  end
end

---@param name? string
---@return string? problem
local function problem_with_folder(name)
  if not name or mailboxes.bounds[name] then return nil end
  return problems.unknown("mail folder", name, mailboxes.bounds)
end

---@param what string
---@param name? string
local function check_folder(what, name)
  local problem = problem_with_folder(name)
  if problem then fail("%s: %s Folders are declared in game.lua's `mail`", what, problem) end
end

---Sends a letter to a player, to each member of a team, or to a list of these, once each.
---@param to marchland.Entity|marchland.Entity[]
---@param name string What kind of letter it is, such as "battle_report".
---@param data? any
---@param options? { folder?: string, keep?: number } By default "inbox", and its `keep_days` in seconds.
function mail.send(to, name, data, options)
  data = notices.check("ml.mail.send", name, data)
  if options ~= nil then
    check_folder("ml.mail.send", types.expect(SEND_OPTIONS, options, "ml.mail.send").folder)
  end
  options = options or NO_OPTIONS
  tile_handles.store_keys(data)
  local folder = options.folder or mailboxes.INBOX
  local keep = options.keep or mailboxes.bounds[folder].keep_days * DAY_SECONDS
  local expires, served = native.now() + timers.milliseconds(keep), {}
  for _, addressee in ipairs(notices.addressees("ml.mail.send", to)) do
    local is_team = addressee.kind == "team"
    if not (is_team or addressee.kind == "player") then
      fail("ml.mail.send needs a player or a team, not %s. Did you mean its owner?", addressee)
    end
    local players = is_team and find.where(PLAYER, "team", addressee) or { addressee }
    for _, player in ipairs(players) do
      if not served[player] then mailboxes.deliver(player, folder, name, data, expires) end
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
    folder = mailboxes.has_folders() and mailboxes.folder_of(letter) or nil,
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
---@param page marchland.MailPage
---@param describe fun(letter: marchland.Entity): table
---@return table[] letters
---@return integer? before Of the next page.
local function list(player, page, describe)
  local found = codec.list()
  for index, letter in ipairs(mailboxes.page(player, page.folder, page.before, page.limit + 1)) do
    if index > page.limit then return found, found[#found].id end
    found[index] = describe(letter)
  end
  return found
end

---A page of a player's letters, newest first.
---@param player marchland.Entity
---@param page? marchland.MailPage
---@return marchland.Letter[] letters
---@return integer? before Gives the next page, if there is one.
function mail.list(player, page)
  check_player("ml.mail.list", player)
  page = types.expect(PAGE_TYPE, page or {}, "ml.mail.list: the page")
  check_folder("ml.mail.list", page.folder)
  return list(player, page, for_rules)
end

---How many letters each of a player's folders holds, and how many of those are unread.
---@param player marchland.Entity
---@return table<string, marchland.FolderCount> counts By the folder's name.
function mail.folders(player)
  check_player("ml.mail.folders", player)
  return (mailboxes.counts(player))
end

---Gives one of the player's letters, and marks it as read.
---@param player marchland.Entity
---@param id integer
---@return marchland.Letter?
function mail.read(player, id)
  check_player("ml.mail.read", player)
  local letter = mailboxes.letter(player, id)
  if not letter then return nil end
  mailboxes.mark_read(player, letter)
  return for_rules(letter)
end

---@param player marchland.Entity
---@param id integer
---@return boolean deleted False if the player has no such letter.
function mail.delete(player, id)
  check_player("ml.mail.delete", player)
  local letter = mailboxes.letter(player, id)
  if letter then mailboxes.discard(player, letter) end
  return letter ~= nil
end

---@param player marchland.Entity
---@param page marchland.MailPage
---@return table
local function list_for_client(player, page)
  local problem = problem_with_folder(page.folder)
  if problem then
    refusals.reject("bad_argument", problem, "unknown_folder", { folder = page.folder })
  end
  local letters, before = list(player, page, summary)
  local counts, sum = mailboxes.counts(player)
  local listed = counts[page.folder] or sum
  return {
    letters = letters,
    before = before,
    total = listed.total,
    unread = listed.unread,
    folders = mailboxes.has_folders() and counts or nil,
  }
end

---@param player marchland.Entity
---@param id integer
---@return marchland.Entity
local function expect_letter(player, id)
  return mailboxes.letter(player, id)
    or refusals.reject("refused", "there is no such letter", "no_such_letter")
end

commands.declare_builtin("mail.list", PAGE, list_for_client)

queries.declare_builtin("mail.list", PAGE, function(player, page)
  -- A game that has replaced the command may have reason to hide some letters.
  if commands.by_name["mail.list"] then queries.reject_unknown("mail.list") end
  return list_for_client(player, page)
end)

commands.declare_builtin("mail.read", { id = "int>0" }, function(player, args)
  local letter = expect_letter(player, args.id)
  mailboxes.mark_read(player, letter)
  local whole = summary(letter)
  whole.data = letter.data
  return whole
end)

commands.declare_builtin("mail.delete", { id = "int>0" }, function(player, args)
  mailboxes.discard(player, expect_letter(player, args.id))
end)

fields.add_member("unread_mail", {
  applies = kinds.named("player"),
  get = function(player)
    return player["$unread_mail"] or 0
  end,
})

return mail
