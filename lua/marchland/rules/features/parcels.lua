-- A parcel is a player and all that they own, with their timers, mail and receipts, as data that
-- JSON holds whole and that depends on no world's ids or clock. docs/support.md has the format.
local bans = require("marchland.rules.features.support.bans")
local codec = require("marchland.codec")
local fields = require("marchland.rules.kernel.fields")
local find = require("marchland.rules.kernel.find")
local kinds = require("marchland.rules.kernel.kinds")
local mailboxes = require("marchland.rules.features.mailboxes")
local native = require("marchland.native")
local ownership = require("marchland.rules.features.ownership")
local players = require("marchland.rules.kernel.players")
local refusals = require("marchland.rules.kernel.refusals")
local tile_handles = require("marchland.rules.kernel.tile_handles")

---@class marchland.Parcel
---@field parcel integer The format's version.
---@field account? string
---@field ban? table
---@field time number The game time at which it was made, in seconds.
---@field entities table[] The first is the player.
---@field timers table[]
---@field mail table[]
---@field receipts table[]

---@class marchland.Packer
---@field numbers table<marchland.Entity, integer> Of the entities and timers inside.
---@field bytes integer About as many as have been packed.

local parcels = {}

local VERSION = 1
local MAX_ENTITIES, MAX_MB = 100000, 32
local VALUE_BYTES = 9 -- the most that the codec takes for a value, besides its text
local MAX_DEPTH = 18 -- so that the parcel, in a reply, is within the codec's
-- The runtime's fields that mean the same in another world. The rest are orders and bookkeeping.
local CARRIED = {
  ["$admitted"] = true,
  ["$allies"] = true,
  ["$bot"] = true,
  ["$enemies"] = true,
  ["$follows"] = true,
  ["$home"] = true,
  ["$map"] = true,
  ["$open"] = true,
  ["$passes"] = true,
}

---@param limit integer
---@param unit "entities"|"MB"
local function reject_size(limit, unit)
  local message = ("a parcel holds at most %d %s, and this player has more"):format(limit, unit)
  refusals.reject("too_large", message, "parcel_too_large", { limit = limit, unit = unit })
end

---@param value any
---@return boolean
local function is_text(value)
  return type(value) == "string" and codec.is_utf8(value) and not value:find("\0", 1, true)
end

---@param bytes string
---@return string
local function hex(bytes)
  return (bytes:gsub(".", function(byte)
    return ("%02x"):format(byte:byte())
  end))
end

local pack

---@param packer marchland.Packer
---@param entity marchland.Entity Or a tile that is not stored.
---@return table
local function pack_ref(packer, entity)
  if packer.numbers[entity] then return { ["$ref"] = packer.numbers[entity] } end
  local x, y, instance, is_unstored = native.tile_place(entity)
  if not (is_unstored and instance and packer.numbers[instance]) then return { ["$nil"] = true } end
  return { ["$site"] = { x = x, y = y, instance = pack_ref(packer, instance) } }
end

---@param packer marchland.Packer
---@param value table
---@param depth integer
---@return table
local function pack_table(packer, value, depth)
  if next(value) == nil then return codec.decode(codec.encode(value)) end -- a list stays one
  local keys, is_list, is_object = {}, true, true
  for key in pairs(value) do
    keys[#keys + 1] = key
    is_list = is_list and key == #keys
    is_object = is_object and is_text(key) and key:sub(1, 1) ~= "$"
  end
  local packed = {}
  for index, key in ipairs(keys) do
    if is_list then
      packed[index] = pack(packer, value[key], depth + 1)
    elseif is_object then
      packed[pack(packer, key, depth)] = pack(packer, value[key], depth + 1)
    else
      packed[index] = { pack(packer, key, depth), pack(packer, value[key], depth + 3) }
    end
  end
  return (is_list or is_object) and packed or { ["$map"] = packed }
end

---@param packer marchland.Packer
---@param value any
---@param depth? integer
---@return any
function pack(packer, value, depth)
  local form = type(value)
  packer.bytes = packer.bytes + VALUE_BYTES + (form == "string" and #value or 0)
  if packer.bytes > MAX_MB * 2 ^ 20 then reject_size(MAX_MB, "MB") end
  if form == "userdata" then
    return pack_ref(packer, value)
  elseif form == "string" and not is_text(value) then
    packer.bytes = packer.bytes + #value
    return { ["$hex"] = hex(value) }
  elseif form ~= "table" then
    return value
  end
  if (depth or 0) < MAX_DEPTH then return pack_table(packer, value, depth or 0) end
  return { ["$json"] = codec.to_json(pack_table(packer, value, 0)) }
end

---@param instance marchland.Entity
---@return { x: number, y: number, name: string }[] changes That rules have made to its map.
local function terrain_of(instance)
  local changes = codec.list()
  for _, record in ipairs(find.where(kinds.by_name["$terrain"], "$instance", instance)) do
    local x, y = native.position(record)
    changes[#changes + 1] = record["$name"] and { x = x, y = y, name = record["$name"] }
  end
  return changes
end

---@param packer marchland.Packer
---@param entity marchland.Entity
---@param carried marchland.Field[] Of its kind.
---@return table
local function pack_entity(packer, entity, carried)
  local values = {}
  for _, field in ipairs(carried) do
    local value = fields.revive(field.type, native.get(entity, field.number))
    local is_empty = value == "" or type(value) == "table" and next(value) == nil
    if CARRIED[field.name] and is_empty then value = nil end
    if value ~= nil then values[pack(packer, field.name)] = pack(packer, value) end
  end
  local x, y, instance = native.position(entity)
  return {
    id = packer.numbers[entity],
    kind = entity.kind,
    owner = pack(packer, entity.owner),
    team = pack(packer, entity.team),
    place = x and pack(packer, { x = x, y = y, instance = instance }),
    fields = values,
    terrain = fields.kind_of(entity) == kinds.instances and pack(packer, terrain_of(entity)) or nil,
  }
end

---@param kind marchland.Kind
---@return marchland.Field[]
local function carried_fields(kind)
  local carried = {}
  for name, field in pairs(kind.fields) do
    local is_games = field.number >= #kinds.BUILTIN and not field.raw
    if is_games or CARRIED[name] then carried[#carried + 1] = field end
  end
  return carried
end

---The text of its failure is left out, since that may quote any entity's fields.
---@param packer marchland.Packer
---@param timer marchland.Entity
---@return table
local function pack_timer(packer, timer)
  local given, args = timer.args or {}, codec.list()
  local count = given.n or #given
  if given.tiles then given = tile_handles.unpack(given) end
  for index = 1, count do
    args[index] = given[index] == nil and { ["$nil"] = true } or pack(packer, given[index])
  end
  return {
    id = packer.numbers[timer],
    entity = pack(packer, timer.entity),
    name = timer.name,
    args = args,
    remaining = math.max(timer.remaining or 0, 0),
    parked = timer.parked,
  }
end

---@param time integer
---@return number seconds
local function age(time)
  return (native.now() - time) / 1000
end

---@param packer marchland.Packer
---@param letter marchland.Entity
---@return table
local function pack_letter(packer, letter)
  return {
    name = pack(packer, letter.name),
    data = pack(packer, letter.data),
    folder = mailboxes.folder_of(letter),
    read = letter.read,
    age = age(letter.time),
    remaining = math.max(-age(letter.expires), 0),
  }
end

---@param packer marchland.Packer
---@param receipt { key: string, reply: table, time: integer }
---@return table
local function pack_receipt(packer, receipt)
  local reply = receipt.reply
  -- The player was never sent the text of a fault either.
  if reply.error and reply.error.code == "error" then
    reply.error = { code = "error", message = "a rule failed" }
  end
  local separator, id = receipt.key:match("^%d+(.)(.*)$") -- see src/engine/receipts.c
  return {
    command = pack(packer, separator == "#" and tonumber(id) or id),
    result = pack(packer, reply),
    age = age(receipt.time),
  }
end

---@generic T
---@param packer marchland.Packer
---@param items T[]
---@param pack_item fun(packer: marchland.Packer, item: T): table
---@return table[]
local function pack_all(packer, items, pack_item)
  local packed = codec.list()
  for index, item in ipairs(items) do
    packer.bytes = packer.bytes + 8 * VALUE_BYTES -- its own members
    packed[index] = pack_item(packer, item)
  end
  return packed
end

---An instance's tiles are a part of it, unless they are someone's.
---@param entities marchland.Entity[] To add to.
local function add_unowned_tiles(entities)
  local tiles = kinds.by_name.tile
  if not (kinds.instances and tiles and tiles.ground) then return end
  for index = 1, #entities do
    if fields.kind_of(entities[index]) == kinds.instances then
      for _, tile in ipairs(find.where(tiles, "$instance", entities[index])) do
        if not tile.owner then entities[#entities + 1] = tile end
      end
    end
  end
end

local function is_older(a, b)
  return native.id(a) < native.id(b)
end

---Changes nothing. It refuses a player who has more than a parcel holds.
---@param player marchland.Entity
---@return marchland.Parcel
function parcels.pack(player)
  local entities = ownership.of(player)
  table.insert(entities, 1, player)
  add_unowned_tiles(entities)
  if #entities > MAX_ENTITIES then reject_size(MAX_ENTITIES, "entities") end
  local timers, packer, carried = ownership.timers(entities), { numbers = {}, bytes = 0 }, {}
  for index, entity in ipairs(entities) do
    packer.numbers[entity] = index
  end
  table.sort(timers, is_older) -- which is how those that are due together run
  for index, timer in ipairs(timers) do
    packer.numbers[timer] = #entities + index
  end
  local account = players.account_of(player)
  return {
    parcel = VERSION,
    account = pack(packer, account),
    ban = pack(packer, account and bans.get(account)),
    time = native.now() / 1000,
    entities = pack_all(packer, entities, function(_, entity)
      local kind = assert(fields.kind_of(entity))
      carried[kind.name] = carried[kind.name] or carried_fields(kind)
      return pack_entity(packer, entity, carried[kind.name])
    end),
    timers = pack_all(packer, timers, pack_timer),
    mail = pack_all(packer, ownership.letters(player), pack_letter),
    receipts = pack_all(packer, native.receipts(player), pack_receipt),
  }
end

return parcels
