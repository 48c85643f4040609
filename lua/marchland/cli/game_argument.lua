-- The argument that names a game, which may be left out inside one.
local lfs = require("lfs")

local game_argument = { HELP = "The game's folder. It may be left out inside a game." }

---@return string? dir The current folder, if it is a game.
function game_argument.default()
  return lfs.attributes("game.lua") and "." or nil
end

---@param command table argparse's.
function game_argument.declare(command)
  local argument = command:argument("game", game_argument.HELP)
  if game_argument.default() then argument:default("."):show_default(false) end
end

return game_argument
