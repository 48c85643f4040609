-- Relations between teams, and who may pass whose blockers.
local entities = require("marchland.rules.kernel.entities")
local fields = require("marchland.rules.kernel.fields")
local hooks = require("marchland.rules.kernel.hooks")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local registry = require("marchland.rules.kernel.registry")
local types = require("marchland.schema.types")

local teams = {}

local RELATION = types.parse("enum ally neutral enemy")
local MOST_LISTED = 1000
local existing, is_listed = fields.existing, fields.is_listed
local is_team = kinds.named("team")

kinds.declare_builtin("team", {
  ["$allies"] = { "list ref team", see = "all", alias = "allies" },
  ["$enemies"] = { "list ref team", see = "all", alias = "enemies" },
  ["$passes"] = "list ref team", -- the teams that its blockers let through
})

---@param team marchland.Entity
---@param list string
---@param other marchland.Entity
---@param listed boolean
local function set_listed(team, list, other, listed)
  if is_listed(team[list], other) == listed then return end
  local updated = existing(team[list], other)
  if listed then updated[#updated + 1] = other end
  if #updated > MOST_LISTED then
    registry.fail("a team has relations with at most %d others", MOST_LISTED)
  end
  team[list] = updated
end

---@param team marchland.Entity
---@param other any
local function check_pair(team, other)
  if fields.expect(other, "the other team").name ~= "team" or other == team then
    registry.fail("%s needs another team, not %s", team, other)
  end
end

entities.add_method("set_relation", is_team, function(team, other, relation)
  check_pair(team, other)
  types.expect(RELATION, relation, "the relation")
  for _, pair in ipairs({ { team, other }, { other, team } }) do
    set_listed(pair[1], "$allies", pair[2], relation == "ally")
    set_listed(pair[1], "$enemies", pair[2], relation == "enemy")
    hooks.relation_set(pair[1])
  end
end)

entities.add_method("let_pass", is_team, function(team, other, allowed)
  check_pair(team, other)
  set_listed(team, "$passes", other, allowed ~= false)
end)

entities.add_method("lets_pass", is_team, function(team, other)
  return other == team or is_listed(team["$passes"], other)
end)

for _, name in ipairs({ "allies", "enemies" }) do
  fields.add_member(name, {
    applies = is_team,
    get = function(team)
      return existing(team["$" .. name])
    end,
  })
end

---`ml.relation`: "own" for entities with one owner, "team" for team-mates, and else their teams'.
---@param a marchland.Entity
---@param b marchland.Entity
---@return "own"|"team"|"ally"|"neutral"|"enemy"
function teams.relation(a, b)
  local relation = native.relation(a, b)
  if not relation then
    fields.expect(a, "the first of the pair")
    fields.expect(b, "the second of the pair")
  end
  return relation
end

return teams
