local vm = require("marchland.vm")

local helper = {}

local LOAD = [[
  local sandbox = require("marchland.sandbox")
  local bundle, handlers = ..., {}
  local tables = require("marchland.rules.kernel.tables")
  tables.open(bundle)
  local api = { world = setmetatable({}, { __newindex = function() end }) }
  function api.on(name, handler) handlers[name] = handler end
  api.data = tables.declare
  function api.refuse(message) error({ message = message }, 0) end
  function api.reject(message) error(message, 0) end
  function api.crash() return {} + 1 end
  function api.where() return sandbox.where() end
  sandbox.handlers = handlers
  sandbox.run_game(bundle.files, api)
  tables.finish()
  sandbox.watch_state()
]]
local CALL = 'return require("marchland.sandbox").handlers[...]()'
local EVAL = 'return assert(require("marchland.sandbox").compile(..., "eval"))()'
local LIST_TRACES = [[
  local registry, kinds = require("marchland.sandbox.native").registry(), {}
  local info = registry._PRELOAD["jit.util"]().traceinfo
  repeat
    local trace = info and info(#kinds + 1)
    kinds[#kinds + 1] = trace and trace.linktype
  until not trace
  return kinds
]]
local ROOMY = { instructions = 1e9, memory_bytes = 2 ^ 28 }

helper.PRELUDE = 'local ml = require("marchland") '

--- A game under a small stand-in for the runtime. `files` may be the source of its only file.
function helper.load(files, tables)
  if type(files) == "string" then files = { ["rules/a.lua"] = helper.PRELUDE .. files } end
  local state = vm.new()
  local game = { loaded = state:run(LOAD, { files = files, tables = tables }, ROOMY) }
  function game.call(name, limits)
    return state:run(CALL, name, limits)
  end
  function game.sandbox(name)
    local outcome =
      state:run(('return require("marchland.sandbox").%s(...)'):format(name), files, ROOMY)
    assert(outcome.status == "ok", outcome.message)
    return outcome.value
  end
  function game.eval(source, limits)
    return state:run(EVAL, source, limits)
  end
  --- How each compiled trace ends, such as "loop".
  function game.traces()
    return state:run(LIST_TRACES, nil, { jit = true }).value
  end
  return game
end

--- Runs `body` as a handler whose first line is line 1 of rules/a.lua.
function helper.run(body, limits)
  local game = helper.load('ml.on("go", function() ' .. body .. "\nend)")
  return game.loaded.message and game.loaded or game.call("go", limits)
end

function helper.value(body, limits)
  local outcome = helper.run(body, limits)
  assert(outcome.status == "ok", outcome.message)
  return outcome.value
end

return helper
