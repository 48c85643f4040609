-- Bots: players whom the rules play. They live in the world, so they are stored, reloaded and
-- replayed like anyone else. Each command that one sends is a transaction of its own.
local commands = require("marchland.rules.kernel.commands")
local find = require("marchland.rules.kernel.find")
local kinds = require("marchland.rules.kernel.kinds")
local native = require("marchland.native")
local places = require("marchland.rules.kernel.places")
local players = require("marchland.rules.kernel.players")
local registry = require("marchland.rules.kernel.registry")
local suggest = require("marchland.util.suggest")
local timers = require("marchland.rules.kernel.timers")
local types = require("marchland.schema.types")

---@class marchland.BotDefinition
---@field every? number Seconds between turns; 30 by default.
---@field share? number How common it is, beside the other bots; 1 by default.
---@field act fun(player: marchland.Entity, command: fun(name: string, args?: table))

local bots = { inputs = {} }

local DEFAULT_SECONDS, JOINS_A_TICK, MOST_CHOICES = 30, 200, 32
local COUNT = types.parse("int>=0<=100000")
local DEFINITION = types.options({
  every = { "number", default = DEFAULT_SECONDS },
  share = { "number>0", default = 1 },
  act = "lua function",
})
local by_name = {}
local ROSTER = kinds.declare_internal("$roster", { count = "int" })
kinds.declare_builtin("player", { ["$bot"] = "string" })

---@param list any[]
---@return any
local function any_of(list)
  return #list > 0 and list[math.random(#list)] or nil
end

---@param player marchland.Entity
---@param parsed marchland.Type
---@return any
local function guess(player, parsed)
  if parsed.default ~= nil or parsed.optional then return nil end
  if types.BASES[parsed.base].numeric then
    local low = parsed.min and math.floor(parsed.min) + 1 or math.min(1, (parsed.max or 1) - 1)
    return math.min(low + math.random(0, 99), parsed.max or math.huge)
  elseif parsed.base == "ref" then
    local kind, options = kinds.by_name[parsed.kind or "player"], { limit = MOST_CHOICES }
    return any_of(find.where(kind, "owner", player, options))
      or any_of(native.find(kind.number, options))
  elseif parsed.base == "tile" then
    local map = places.maps[""]
    return {
      x = map.left + math.floor(math.random() * map.width),
      y = map.top + math.floor(math.random() * map.height),
    }
  end
  return parsed.choices and any_of(parsed.choices) or types.initial(parsed)
end

-- For a game that scripts no bots: any command, with arguments of the right types.
local RANDOM_BOT = {
  period = DEFAULT_SECONDS * 1000,
  act = function(player, command)
    local name, args = any_of(suggest.names(commands.by_name)), {}
    if not name then return end
    for arg, parsed in pairs(commands.by_name[name].args) do
      args[arg] = guess(player, parsed)
    end
    command(name, args)
  end,
}

---`ml.bot`
---@param name string
---@param definition marchland.BotDefinition
function bots.declare(name, definition)
  local where, what = registry.declare("ml.bot", name, by_name)
  local bot = types.expect(DEFINITION, definition, what)
  bot.where, bot.period, by_name[name] = where, timers.milliseconds(bot.every), bot
end

---@return string name Empty if the game has no bots.
local function draw()
  local total, drawn = 0, ""
  for name, bot in pairs(by_name) do
    total = total + bot.share
    if math.random() * total < bot.share then drawn = name end
  end
  return drawn
end

---`ml.add_bots`
---@param count integer
---@param name? string Which bot; by default, a mix of all.
function bots.add(count, name)
  types.expect(COUNT, count, "the number of bots")
  if name ~= nil then registry.lookup("bot", name, by_name) end
  local roster = native.find(ROSTER.number)[1] or native.spawn(ROSTER.number)
  for index = 1, count do
    local delay = math.floor((index - 1) / JOINS_A_TICK) * registry.settings.tick_ms
    timers.at(timers.next_tick() + delay, nil, "$bot joins", roster.count + index, name)
  end
  roster.count = roster.count + count
end

timers.define("$bot joins", function(number, name)
  local player = players.create("", ("bot%.0f"):format(number))
  player["$bot"] = name or draw()
  -- Turns fall on whole seconds, spread over the period, as a crowd's would arrive in ticks.
  local wait = math.random((by_name[player["$bot"]] or RANDOM_BOT).period)
  timers.at(math.ceil((native.now() + wait) / 1000) * 1000, player, "$bot turn")
end)

timers.define("$bot turn", function(player)
  local bot = by_name[player["$bot"]] or RANDOM_BOT
  timers.at(native.now() + bot.period, player, "$bot turn")
  bot.act(player, function(name, args)
    if not commands.find(name) then registry.lookup("command", name, commands.by_name) end
    timers.at(timers.next_tick(), player, "$bot command", args or {}, name)
  end)
end)

local sent = timers.define("$bot command", function(player, args, name)
  commands.run(player, name, args)
end)
sent.disposable = true

function bots.inputs.bots(_, payload)
  bots.add(payload.count, payload.name)
end

return bots
