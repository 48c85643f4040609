-- How letters are kept. Each is in a folder, which counts them and has one timer, for whichever
-- expires first. The player is its own inbox. Any other folder is an entity that the player owns,
-- for as long as it holds a letter.
local fields = require("marchland.rules.kernel.fields")
local find = require("marchland.rules.kernel.find")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local registry = require("marchland.rules.kernel.registry")
local sandbox = require("marchland.sandbox")
local timers = require("marchland.rules.kernel.timers")

---@alias marchland.FolderCount { total: integer, unread: integer }

local mailboxes = { hooks = {}, INBOX = "inbox" }

local INBOX, NONE = mailboxes.INBOX, {}
local PLAYER = kinds.by_name.player
local INSTRUCTIONS_A_LETTER = 200 -- the runtime's own, to discard one
local LETTER = kinds.declare_internal("$letter", {
  to = { "ref", index = true }, -- its folder
  name = "string",
  data = "any",
  time = "int",
  expires = "int",
  read = "bool",
})
local FOLDER = kinds.declare_internal("$folder", {
  name = "string",
  unread = "int",
  ["$letters"] = "int",
  ["$mail_timer"] = "ref",
})
kinds.declare_builtin("player", {
  ["$letters"] = "int",
  ["$unread_mail"] = { "int?", see = "owner", alias = "unread_mail" }, -- in all of its folders
  ["$mail_timer"] = "ref",
})

---By name. It is filled when the rules have loaded.
---@type table<string, { capacity: integer, keep_days: number }>
mailboxes.bounds = {}

---@return boolean
function mailboxes.has_folders()
  return registry.settings.mail.folders ~= nil
end

---@param player marchland.Entity
---@return marchland.Entity[] folders Those that hold letters, but for the inbox.
local function other_folders(player)
  return mailboxes.has_folders() and find.where(FOLDER, "owner", player) or NONE
end

---@param player marchland.Entity
---@param name string
---@return marchland.Entity?
local function folder_named(player, name)
  if name == INBOX then return player end
  for _, folder in ipairs(other_folders(player)) do
    if folder.name == name then return folder end
  end
end

---@param letter marchland.Entity
---@return string
function mailboxes.folder_of(letter)
  local folder = letter.to
  return native.kind(folder) == FOLDER.number and folder.name or INBOX
end

---@param player marchland.Entity
---@param id any
---@return marchland.Entity? letter Nil unless it is the player's.
function mailboxes.letter(player, id)
  local letter = native.entity(id)
  return letter and fields.kind_of(letter) == LETTER and letter.to.owner == player and letter or nil
end

---@param player marchland.Entity
---@param folder marchland.Entity
---@param change integer
local function count_unread(player, folder, change)
  local count = (player["$unread_mail"] or 0) + change
  player["$unread_mail"] = count > 0 and count or nil
  if folder ~= player then folder.unread = folder.unread + change end
end

---@param player marchland.Entity
---@param letter marchland.Entity
function mailboxes.mark_read(player, letter)
  if letter.read then return end
  letter.read = true
  count_unread(player, letter.to, -1)
end

---@param folder marchland.Entity
local function remove_folder(folder)
  timers.cancel(folder)
  native.remove(folder)
end

---@param player marchland.Entity
---@param letter marchland.Entity
function mailboxes.discard(player, letter)
  local folder = letter.to
  if not letter.read then count_unread(player, folder, -1) end
  folder["$letters"] = folder["$letters"] - 1
  native.remove(letter)
  if folder ~= player and folder["$letters"] == 0 then remove_folder(folder) end
end

---@param folder marchland.Entity
---@param due integer
local function expire_by(folder, due)
  local timer = folder["$mail_timer"]
  if timer and timer.due and timer.due <= due then return end
  if timer then native.remove(timer) end
  folder["$mail_timer"] = timers.at(due, folder, "$mail expires")
end

timers.define("$mail expires", function(folder)
  local player, now, first = folder.owner, native.now(), math.huge
  sandbox.allow(folder["$letters"] * INSTRUCTIONS_A_LETTER)
  for _, letter in ipairs(find.where(LETTER, "to", folder)) do
    if letter.expires <= now then
      mailboxes.discard(player, letter)
    else
      first = math.min(first, letter.expires)
    end
  end
  if first < math.huge then expire_by(folder, first) end
end)

---@param player marchland.Entity
---@param folder_name string
---@param name string
---@param data any
---@param expires integer
function mailboxes.deliver(player, folder_name, name, data, expires)
  local folder = folder_named(player, folder_name)
  if not folder then
    folder = native.spawn(FOLDER.number)
    folder.owner, folder.name = player, folder_name
  end
  local letter = native.spawn(LETTER.number)
  letter.to, letter.name, letter.data = folder, name, data
  letter.time, letter.expires = native.now(), expires
  folder["$letters"] = folder["$letters"] + 1
  count_unread(player, folder, 1)
  expire_by(folder, expires)
  local excess = folder["$letters"] - mailboxes.bounds[folder_name].capacity
  if excess <= 0 then return end
  -- A folder that a reload has shrunk loses no more than it would have. 0.1.0 had none.
  local oldest = { limit = mailboxes.has_folders() and 1 or excess }
  for _, old in ipairs(find.where(LETTER, "to", folder, oldest)) do
    mailboxes.discard(player, old)
  end
end

local function is_newer(a, b)
  return native.id(a) > native.id(b)
end

---A player's letters, newest first.
---@param player marchland.Entity
---@param name? string Of a folder; by default, those of all.
---@param before? integer Only those with a lower id.
---@param limit integer
---@return marchland.Entity[] letters
function mailboxes.page(player, name, before, limit)
  local first = folder_named(player, name or INBOX)
  local letters = first and find.newest(LETTER, "to", first, before, limit) or {}
  for _, folder in ipairs(name and NONE or other_folders(player)) do
    local more = find.newest(LETTER, "to", folder, before, limit)
    table.move(more, 1, #more, #letters + 1, letters)
    table.sort(letters, is_newer)
    for index = #letters, limit + 1, -1 do
      letters[index] = nil
    end
  end
  return letters
end

---@param player marchland.Entity
---@return table<string, marchland.FolderCount> counts Of each declared folder, by name.
---@return marchland.FolderCount sum
function mailboxes.counts(player)
  local counts, sum = {}, { total = player["$letters"], unread = player["$unread_mail"] or 0 }
  for name in pairs(mailboxes.bounds) do
    counts[name] = { total = 0, unread = 0 }
  end
  local inbox = counts[INBOX]
  inbox.total, inbox.unread = sum.total, sum.unread
  for _, folder in ipairs(other_folders(player)) do
    counts[folder.name] = { total = folder["$letters"], unread = folder.unread }
    sum.total, inbox.unread = sum.total + folder["$letters"], inbox.unread - folder.unread
  end
  return counts, sum
end

---@param folder marchland.Entity
local function empty(folder)
  sandbox.allow(folder["$letters"] * INSTRUCTIONS_A_LETTER)
  for _, letter in ipairs(find.where(LETTER, "to", folder)) do
    native.remove(letter)
  end
end

function mailboxes.hooks.removing(entity, kind)
  if kind ~= PLAYER then return end
  empty(entity)
  for _, folder in ipairs(other_folders(entity)) do
    empty(folder)
    remove_folder(folder)
  end
end

function mailboxes.hooks.manifest()
  local usual = registry.settings.mail
  mailboxes.bounds[INBOX] = usual
  for name, own in pairs(usual.folders or NONE) do
    mailboxes.bounds[name] =
      { capacity = own.capacity or usual.capacity, keep_days = own.keep_days or usual.keep_days }
  end
end

function mailboxes.hooks.adopt(previous)
  local before = ((previous.settings or NONE).mail or NONE).folders
  local players, name = find.holding_gone(FOLDER, "name", before, mailboxes.bounds)
  if not name then return end
  local message = '%d players have letters in the mail folder "%s", which game.lua now lacks. '
    .. "Keep it until they have expired, or delete them with a job"
  registry.fail(message, players, name)
end

return mailboxes
