-- `ml.sync`: who is sent what. It becomes the manifest's `sync`, which src/view/policy.h describes.
local kinds = require("marchland.rules.kernel.kinds")
local registry = require("marchland.rules.kernel.registry")
local rules = require("marchland.rules.sync.rules")
local suggest = require("marchland.util.suggest")
local types = require("marchland.schema.types")
local visibility = require("marchland.rules.sync.visibility")

---@class marchland.SyncPolicy
---@field layers? number[] The widest view on each zoom layer, closest first.
---@field cap? integer For a client that states none.
---@field max_cap? integer
---@field enters? integer The most that one tick brings a client.
---@field margin? number How far out of view a thing must be before it leaves.
---@field every? number Seconds between updates to one client, at least; two ticks by default.
---@field refresh? number Seconds between weighing a whole view again.
---@field summary? { size?: number, every?: number }
---@field fog? { vision: table<string, number>, landmarks?: string[] }
---@field tagged? string[] The kinds that count as structures; by default, those that block.
---@field rules? marchland.SyncRule[]

local policy = { hooks = { conceals = visibility.conceals, concealment = visibility.causes } }

local MOST_RULES = 200
local POLICY = types.parse({
  record = {
    layers = { "list>=1<=8 number>=1<=1e9", default = { 128, 256, 512 } },
    cap = "int>=0<=100000?",
    max_cap = { "int>=1<=100000", default = 5000 },
    enters = { "int>=1<=100000", default = 100 },
    margin = { "number>=0<=1e6", default = 2 },
    every = "number>=0<=60?",
    refresh = { "number>=0<=60", default = 0.5 },
    summary = {
      record = { size = "number>0?", every = { "number>=0<=3600", default = 3 } },
    },
    fog = {
      record = { vision = "map>0 string number>0<=1e6", landmarks = "list string" },
      optional = true,
    },
    tagged = "list string?",
    rules = ("list<=%d any"):format(MOST_RULES),
  },
})
local DEFAULT_CAP, SLOWEST_BEAT_MS = 500, 200

local settings = assert(types.check(POLICY, {}))
local where ---@type string?
local declared = {}

---`ml.sync`
---@param given marchland.SyncPolicy
function policy.declare(given)
  where = registry.declare("ml.sync", "policy", declared)
  declared.policy = { where = where }
  local checked = types.expect(POLICY, given, "ml.sync")
  for index = 2, #checked.layers do
    if checked.layers[index] <= checked.layers[index - 1] then
      registry.fail("ml.sync.layers must grow wider, from the closest to the farthest")
    end
  end
  if (checked.cap or 0) > checked.max_cap then
    registry.fail("ml.sync.cap is above max_cap, which is %d", checked.max_cap)
  end
  for index, rule in ipairs(checked.rules) do
    checked.rules[index] = rules.parse(("ml.sync.rules[%d]"):format(index), rule)
  end
  settings = checked
end

---@param what string
---@param names table A list of names, or a map keyed by them.
---@return table<string, true>
local function kind_set(what, names)
  local set = {}
  for key, value in pairs(names) do
    local name = type(key) == "number" and value or key
    if not kinds.by_name[name] or kinds.by_name[name].internal then
      local hint = suggest.hint(name, kinds.by_name)
      registry.fail_at(where, 'ml.sync.%s: there is no kind of entity "%s".%s', what, name, hint)
    end
    set[name] = true
  end
  return set
end

---@param at? string
---@param what string
---@param layer? integer
local function check_layer(at, what, layer)
  local last = #settings.layers
  if (layer or 1) <= last then return end
  registry.fail_at(at, "%s: layer is %d, but the last with entities is %d", what, layer, last)
end

---@return table<string, true> named The kinds that rules single out.
local function check_rules()
  local named = {}
  for index, rule in ipairs(settings.rules) do
    local what = ("rules[%d]"):format(index)
    for name in pairs(kind_set(what, rule.kind or {})) do
      named[name] = true
    end
    for layer in pairs(rule.layer or {}) do
      check_layer(where, "ml.sync." .. what, layer)
    end
  end
  return named
end

---@return table<string, table>
local function kind_entries()
  local fog, named, entries = settings.fog or { vision = {}, landmarks = {} }, check_rules(), {}
  local tagged = settings.tagged and kind_set("tagged", settings.tagged)
  local landmarks = kind_set("fog.landmarks", fog.landmarks)
  kind_set("fog.vision", fog.vision)
  visibility.vision, visibility.landmarks = settings.fog and fog.vision, landmarks
  local usual_cases, usual_hidden = rules.expand(settings.rules, #settings.layers)
  for name, kind in pairs(kinds.by_name) do
    for _, field in pairs(kind.fields) do
      check_layer(field.where, name .. "." .. field.name, field.layer)
    end
    local entry = {
      rules = usual_cases,
      hidden = usual_hidden,
      vision = fog.vision[name],
      landmark = landmarks[name],
      tagged = tagged and tagged[name] or (not tagged and kind.blocks) or nil,
    }
    if named[name] then
      entry.rules, entry.hidden = rules.expand(settings.rules, #settings.layers, name)
    end
    if kind ~= kinds.instances then -- which go to those who see into them, whatever the rules
      visibility.hidden[name] = entry.hidden[1] and rules.relation_set(entry.hidden)
      entries[name] = not kind.internal and entry or nil
    end
  end
  return entries
end

function policy.hooks.manifest(manifest)
  manifest.sync = {
    layers = settings.layers,
    cap = settings.cap or math.min(DEFAULT_CAP, settings.max_cap),
    max_cap = settings.max_cap,
    enters = settings.enters,
    margin = settings.margin,
    every_ms = settings.every and settings.every * 1000
      or math.min(2 * registry.settings.tick_ms, SLOWEST_BEAT_MS),
    refresh_ms = settings.refresh * 1000,
    summary = { size = settings.summary.size, interval_ms = settings.summary.every * 1000 },
    fog = settings.fog ~= nil,
    kinds = kind_entries(),
    rules = rules.outcomes,
  }
end

return policy
