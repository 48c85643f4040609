-- `marchland test`: a game's busted specs.
local editor = require("marchland.game.editor")
local game = require("marchland.game")
local game_argument = require("marchland.cli.game_argument")
local headless = require("marchland.cli.designer.headless")
local lfs = require("lfs")
local maps = require("marchland.game.maps")
local need = require("marchland.util.problems").need
local self_invocation = require("marchland.cli.self_invocation")
local stamp_of = require("marchland.host.reload.watch").stamp
local system = require("marchland.system")

local test = { summary = "Run a game's specs." }

local POLL_SECONDS = 0.1
local PASSED_ON = { "filter", "output" }

test.description = "Runs spec/*_spec.lua with busted, on the real engine with a virtual clock."

function test.declare(command)
  game_argument.declare(command)
  command:argument("specs", "Only these files or folders, named from the game's folder."):args("*")
  command
    :option("--filter", "Only the specs whose names match this Lua pattern.")
    :argname("PATTERN")
  command:option("--output", "A busted output handler, such as TAP or junit."):argname("NAME")
  command:flag("--watch", "Run them again whenever a file is saved, until interrupted.")
end

---@param args table
---@return string[] words The options and specs, as both busted and this command take them.
local function selection(args)
  local words = {}
  for _, option in ipairs(PASSED_ON) do
    if args[option] then table.insert(words, ("--%s=%s"):format(option, args[option])) end
  end
  for _, spec in ipairs(args.specs) do
    table.insert(words, spec)
  end
  return words
end

---In a process of its own, since busted ends its process and specs may leave anything behind.
---@param args table
local function run_in_child(args)
  local command = self_invocation("test", args.game, unpack(selection(args)))
  -- Unlike os.execute, this lets Ctrl-C through to the watcher.
  assert(io.popen("exec " .. command, "w")):close()
end

---@param args table
local function watch(args)
  while true do
    local bundle = game.read(args.game)
    local paths = { "spec" }
    for _, name in ipairs(bundle and maps.names(bundle.settings) or {}) do
      table.insert(paths, maps.setting(assert(bundle).settings, name))
    end
    local tested = stamp_of(args.game, paths)
    run_in_child(args)
    print(("\n%s Watching %s for changes.\n"):format(os.date("%H:%M:%S"), args.game))
    io.stdout:flush()
    local stamp = tested
    repeat -- until the files have changed and then held still, so that half a save is not read
      local before = stamp
      system.sleep(POLL_SECONDS)
      stamp = stamp_of(args.game, paths)
    until stamp == before and stamp ~= tested
  end
end

function test.run(args)
  if args.watch and lfs.attributes(args.game .. "/game.lua") then return watch(args) end
  -- Rules that do not load would fail every spec with the same message.
  editor.refresh(args.game, headless.declarations(args.game))
  assert(lfs.chdir(args.game))
  local has_specs = #args.specs > 0 or lfs.attributes("spec", "mode") == "directory"
  need(has_specs, args.game .. " has no spec folder")
  for _, spec in ipairs(args.specs) do
    need(lfs.attributes(spec), ("%s has no %s"):format(args.game, spec))
  end
  local found, runner = pcall(require, "busted.runner")
  need(found, "specs need busted, which is not installed (Debian: lua-busted)")
  local paths = "--lpath=lib/?.lua;lib/?/init.lua;./?.lua"
  rawset(_G, "arg", { [0] = "busted", "--ignore-lua", paths, unpack(selection(args)) })
  runner({ standalone = false }) -- exits by itself if a spec fails
end

return test
