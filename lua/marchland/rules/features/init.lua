-- The list of features. A new one is a module that is named here, and in marchland/init.lua if
-- games call it. It declares its own kinds, members and timers at its top, as a game does.
local hooks = require("marchland.rules.kernel.hooks")
local inputs = require("marchland.rules.kernel.inputs")

---@class marchland.Feature
---@field hooks? table<string, function> Any of those in kernel/hooks.lua.
---@field inputs? table<string, fun(player: marchland.Entity?, payload: table): any> By name.

-- Hooks run in this order. Those that spawn decide ids by it, so changing it changes state hashes.
---@type marchland.Feature[]
local FEATURES = {
  require("marchland.rules.kernel.commands"),
  require("marchland.rules.kernel.entities"),
  require("marchland.rules.kernel.timers"),
  require("marchland.rules.kernel.deadlines"),
  require("marchland.rules.kernel.handlers"),
  require("marchland.rules.kernel.migrations"),
  require("marchland.rules.kernel.lists"),
  require("marchland.rules.kernel.presence"),
  require("marchland.rules.features.schedules"),
  require("marchland.rules.features.calendar"),
  require("marchland.rules.features.mailboxes"),
  require("marchland.rules.features.teams"),
  require("marchland.rules.march"),
  require("marchland.rules.march.army"),
  require("marchland.rules.march.journey"),
  require("marchland.rules.march.reactions"),
  require("marchland.rules.features.parallel"),
  require("marchland.rules.sync.policy"),
  require("marchland.rules.features.triggers"),
  require("marchland.rules.features.bots"),
  require("marchland.rules.features.dates"),
  require("marchland.rules.features.eval"),
  require("marchland.rules.features.figures"),
  require("marchland.rules.features.introspection"),
  require("marchland.rules.features.jobs"),
  require("marchland.rules.features.notices"),
  require("marchland.rules.features.outbox"),
  require("marchland.rules.features.services"),
  require("marchland.rules.march.parked"),
  require("marchland.rules.march.route_events"),
  require("marchland.rules.features.map_edits"),
  require("marchland.rules.march.solids"),
  require("marchland.rules.march.avoidance"),
  require("marchland.rules.features.support"),
  require("marchland.rules.features.tiles"),
  require("marchland.rules.features.queries"),
}

local features = {}

function features.install()
  for _, feature in ipairs(FEATURES) do
    hooks.attach(feature.hooks or {})
    for name, run in pairs(feature.inputs or {}) do
      inputs.define(name, run)
    end
  end
end

return features
