-- docs/api.md has every name that rules and specs can use, and no others.
local pages = require("spec.reference.pages")
local settings = require("marchland.game.settings")
local testing = require("marchland.testing")

local all, keys, without, in_step = pages.all, pages.keys, pages.without, pages.assert_in_step
local rows = pages.rows("api", "Declarations", "Functions", "Entities", "Specs")
local hooks = keys(pages.rows("api", "Hooks"))

local RULES = [[local ml = require("marchland")
  ml.entity("army", {})
  ml.entity("blocker", {}, { blocks = true })
  ml.march("walk", { speed = 1 })
  ml.on("later", function() end)
]]

---@param prefix string
---@return string[] names Those of the documented ones that follow it and a dot or colon.
local function documented(prefix)
  return all("\n" .. table.concat(keys(rows), "\n"), "\n" .. prefix .. "[.:](%S+)")
end

---@param object table
---@return string[]
local function methods(object)
  return without(keys(getmetatable(object)), { "__index", "new" })
end

describe("the reference", function()
  local world, declared

  setup(function()
    world = testing.world({ rules = RULES })
    declared = world:peek("declarations", {})
  end)

  it("has all of ml", function()
    local real = world:read([[
      local names = {}
      local function collect(prefix, group)
        for name, value in pairs(group) do
          if type(value) == "table" then collect(prefix .. name .. ".", value)
          else names[#names + 1] = prefix .. name end
        end
      end
      collect("", ml)
      return names
    ]])
    in_step(real, documented("ml"))
  end)

  for kind, groups in pairs({
    army = { "entity", "army" },
    blocker = { "entity", "army", "blocker" },
    player = { "entity", "player" },
    team = { "entity", "team" },
  }) do
    it("has every member of the kind " .. kind, function()
      local members = {}
      for _, group in ipairs(groups) do
        for _, name in ipairs(documented(group)) do
          members[#members + 1] = name
        end
      end
      in_step(declared.kinds[kind].members, members)
    end)
  end

  it("has a timer's members", function()
    assert.same({ "cancel", "lengthen", "remaining", "shorten" }, without(documented("timer"), {}))
    local source = 'local timer = ml.after(5, "later") return { timer.remaining, timer:cancel() }'
    assert.equal(5, world:eval(source)[1])
    source = 'local timer = ml.after(5, "later") timer:shorten(3) timer:lengthen(1) return timer'
    assert.equal(3, world:eval(source).remaining)
  end)

  it("has every event", function()
    in_step(declared.events, keys(pages.rows("api", "Events")))
  end)

  it("has every setting", function()
    local listed = pages.rows("api", "Settings")
    in_step(keys(settings.ROWS), keys(listed))
    for name, row in pairs(settings.ROWS) do
      assert.same(without(keys(row.record or {}), {}), without(listed[name], {}))
    end
  end)

  it("has all of the spec harness", function()
    in_step(keys(testing), documented("testing"))
    -- The harness and the command line share these among themselves.
    local internal =
      all("chunk peek start submit take tick_after tick_at tick_seconds value_of", "%S+")
    local members = without(methods(world), internal)
    for _, list in ipairs({ "notices", "overloads", "printed", "faults" }) do
      members[#members + 1] = world[list] and list
    end
    in_step(members, documented("world"))
    in_step(without(methods(world:watch()), { "receive", "catch_up" }), documented("watcher"))

    local matchers = {}
    require("marchland.testing.matchers").register({
      register = function(_, _, name)
        matchers[#matchers + 1] = name
      end,
    })
    in_step(matchers, documented("assert"))
  end)

  describe("has the options of", function()
    local function declaring(source)
      return function()
        testing.world({ rules = RULES .. source })
      end
    end
    local function calling(source)
      return function()
        world:eval("local here = { x = 1, y = 1 } " .. source)
      end
    end

    -- Each gives an option that does not exist, and the error lists those that do.
    local MISTAKES = {
      field = declaring('ml.entity("a", { b = { "int", zzzzzz = 1 } })'),
      sync_rule = declaring("ml.sync({ rules = { { zzzzzz = 1 } } })"),
      ["ml.entity"] = declaring('ml.entity("a", {}, { zzzzzz = 1 })'),
      ["ml.tiles"] = declaring("ml.tiles({}, { zzzzzz = 1 })"),
      ["ml.sync"] = declaring("ml.sync({ zzzzzz = 1 })"),
      ["ml.separate"] = declaring('ml.separate("army", 1, { zzzzzz = 1 })'),
      ["ml.mail.send"] = calling('ml.mail.send({}, "a", {}, { zzzzzz = 1 })'),
      ["ml.map.free_near"] = calling("ml.map.free_near(here, { zzzzzz = 1 })"),
      ["ml.route"] = calling("ml.route(here, here, { zzzzzz = 1 })"),
      ["army:march"] = calling(
        'ml.spawn("army", { at = here }):march("walk", here, { zzzzzz = 1 })'
      ),
      ["testing.world"] = function()
        testing.world({ zzzzzz = 1 })
      end,
    }

    ---@param name string
    ---@return string[]
    local function real_options(name)
      if name == "ml.find" then -- its error speaks of the kind's fields
        return all(pages.read("lua/marchland/rules/kernel/find.lua"), "function OPTIONS%.([%w_]+)")
      end
      local _, message = pcall(MISTAKES[name] or declaring(name .. '("a", { zzzzzz = 1 })'))
      return all(assert(message:match("Choose from: ([%w_, ]+)%."), message), "[%w_]+")
    end

    for name, options in pairs(rows) do
      if #options > 0 then
        it(name, function()
          for _, hook in ipairs(name == "ml.march" and hooks or {}) do
            options[#options + 1] = hook
          end
          in_step(real_options(name), options)
        end)
      end
    end
  end)
end)
