-- `marchland test`: a game's busted specs.
local game = require("marchland.game")
local lfs = require("lfs")

local test = { summary = "Run a game's specs." }

function test.declare(command)
  command:description("Runs spec/*_spec.lua with busted, on the real engine with a virtual clock.")
  command:argument("game", "The game's folder.")
  command:argument("specs", "Only these files or folders, named from the game's folder."):args("*")
  command
    :option("--filter", "Only the specs whose names match this Lua pattern.")
    :argname("PATTERN")
  command:option("--output", "A busted output handler, such as TAP or junit."):argname("NAME")
end

function test.run(args)
  local bundle, problem = game.read(args.game)
  if not bundle then return nil, problem end
  assert(lfs.chdir(args.game))
  if #args.specs == 0 and lfs.attributes("spec", "mode") ~= "directory" then
    return nil, args.game .. " has no spec folder"
  end
  local found, runner = pcall(require, "busted.runner")
  if not found then return nil, "specs need busted, which is not installed (Debian: lua-busted)" end
  local busted_args =
    { [0] = "busted", "--lpath=lib/?.lua;lib/?/init.lua;./?.lua", unpack(args.specs) }
  for _, option in ipairs({ "filter", "output" }) do
    if args[option] then table.insert(busted_args, 1, ("--%s=%s"):format(option, args[option])) end
  end
  rawset(_G, "arg", busted_args)
  runner({ standalone = false }) -- exits by itself if a spec fails
  return 0
end

return test
