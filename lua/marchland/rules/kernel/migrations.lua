-- `ml.migrate`: conversions that a world goes through once, in the transaction that swaps in the
-- rules that declare them. The manifest remembers their names.
local fields = require("marchland.rules.kernel.fields")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local registry = require("marchland.rules.kernel.registry")
local suggest = require("marchland.util.suggest")
local types = require("marchland.schema.types")

---@class marchland.Migration
---@field name string
---@field kind? string
---@field run function
---@field where? string

---@alias marchland.ReadColumns table<integer, table<integer, true>> By kind and field number.

local migrations = { hooks = {} }

local declared = {} ---@type marchland.Migration[]
local by_name = {} ---@type table<string, marchland.Migration>

---`ml.migrate`. With a kind, `run(entity, old)` is called for each entity; without, `run()` once.
---@param name string
---@param kind string|function
---@param run? fun(entity: marchland.Entity, old: table)
function migrations.declare(name, kind, run)
  local migration = { name = name, where = registry.declare("ml.migrate", name, by_name) }
  if type(kind) == "function" and run == nil then
    migration.run = kind
  elseif type(kind) == "string" and type(run) == "function" then
    migration.kind, migration.run = kind, run
  else
    registry.fail('write ml.migrate("%s", "army", function(army, old) ... end)', name)
  end
  declared[#declared + 1], by_name[name] = migration, migration
end

---The game's fields as the world stored them, in two sets by name.
---@param kind marchland.Kind
---@param stored (table|false)[]
---@return table<string, { number: integer, type: marchland.Type }> kept Which the rules can write.
---@return table<string, { number: integer, type: marchland.Type }> going
local function stored_columns(kind, stored)
  local in_use, kept, going = {}, {}, {}
  for _, field in pairs(kind.fields) do
    in_use[field.number] = true
  end
  for index = #kinds.BUILTIN + 1, #stored do
    local entry = stored[index]
    local name = entry and (entry.declared or entry.name) or "$"
    if entry and name:sub(1, 1) ~= "$" then
      (in_use[index - 1] and kept or going)[name] = { number = index - 1, type = entry.type }
    end
  end
  return kept, going
end

---@param migration marchland.Migration
---@param kind marchland.Kind
---@param stored (table|false)[]
---@param read table<integer, true> Gains the columns that are going, and were read.
local function convert_each(migration, kind, stored, read)
  local kept, going = stored_columns(kind, stored)
  local names = suggest.names(kept)
  local current ---@type marchland.Entity
  local function value_of(column)
    return fields.revive(column.type, native.get(current, column.number))
  end
  local dropped_fields = {
    __index = function(_, name)
      if going[name] then
        read[going[name].number] = true
        return value_of(going[name])
      end
      if kept[name] then return nil end
      local hint = suggest.hint(name, suggest.nearest(name, going) and going or kept)
      registry.fail("%s had no field %s before this reload.%s", kind.name, types.show(name), hint)
    end,
  }
  for _, entity in ipairs(native.find(kind.number)) do
    if native.kind(entity) then
      current = entity
      local old = {} -- copied first, so that it holds still while the entity is written
      for _, name in ipairs(names) do
        old[name] = value_of(kept[name])
      end
      migration.run(entity, setmetatable(old, dropped_fields))
      fields.flush()
    end
  end
end

---Runs those that the world has not been through, in the order declared.
---@param previous table The world's manifest.
---@return marchland.ReadColumns converted The fields that are going, and that a migration read.
function migrations.run(previous)
  local converted, done = {}, previous.migrations or {}
  for _, migration in ipairs(previous.kinds and declared or {}) do
    local kind = not done[migration.name] and migration.kind and kinds.by_name[migration.kind]
    if kind then
      local stored = previous.kinds[kind.number + 1]
      converted[kind.number] = converted[kind.number] or {}
      convert_each(migration, kind, stored and stored.fields or {}, converted[kind.number])
    elseif not done[migration.name] then
      migration.run()
      fields.flush()
    end
  end
  return converted
end

-- Names outlast the rules that declared them, so that a rollback and a reload convert nothing twice.
function migrations.hooks.manifest(manifest, previous)
  local names = {}
  for name in pairs(previous.migrations or {}) do
    names[name] = true
  end
  for _, migration in ipairs(declared) do
    local what = ('ml.migrate "%s"'):format(migration.name)
    if migration.kind then kinds.check_name(migration.kind, migration.where, what) end
    names[migration.name] = true
  end
  manifest.migrations = next(names) and names or nil
end

return migrations
