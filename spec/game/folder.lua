local game = require("marchland.game")
local lfs = require("lfs")

local folder = {}

local function remove(path)
  if lfs.symlinkattributes(path, "mode") == "directory" then
    for name in lfs.dir(path) do
      if name ~= "." and name ~= ".." then remove(path .. "/" .. name) end
    end
  end
  assert(os.remove(path))
end

--- Writes files, by path, to a new folder, and reads it as a game. `{ link = to }` is a link.
function folder.read(files)
  local dir = os.tmpname()
  assert(os.remove(dir) and lfs.mkdir(dir))
  if files["game.lua"] == nil then files["game.lua"] = 'return { map = "world.tmj" }' end
  for path, contents in pairs(files) do
    for slash in path:gmatch("()/") do
      lfs.mkdir(dir .. "/" .. path:sub(1, slash))
    end
    if type(contents) == "table" then
      assert(lfs.link(contents.link, dir .. "/" .. path, true))
    elseif contents then
      local file = assert(io.open(dir .. "/" .. path, "wb"))
      assert(file:write(contents) and file:close())
    end
  end
  local bundle, problem = game.read(dir)
  remove(dir)
  return bundle, problem
end

return folder
