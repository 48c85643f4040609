-- `marchland new`: a starter game.
local embedded = require("marchland.embedded")
local lfs = require("lfs")

local new = { summary = "Make a starter game." }

local STARTER = "examples/starter/"

function new.declare(command)
  command:description("Makes a small, complete game: a map, a table, rules, bots and a spec.")
  command:argument("dir", "The folder to make. It may exist, if it is empty.")
end

---@param dir string
---@return boolean
local function is_in_use(dir)
  local mode = lfs.attributes(dir, "mode")
  if mode ~= "directory" then return mode ~= nil end
  for name in lfs.dir(dir) do
    if name ~= "." and name ~= ".." and name ~= ".git" then return true end
  end
  return false
end

---@param path string
---@param bytes string
---@return boolean? ok
---@return string? problem
local function write(path, bytes)
  for slash in path:gmatch("()/") do
    lfs.mkdir(path:sub(1, slash))
  end
  local file, problem = io.open(path, "wb")
  if not file then return nil, problem end
  local written, fault = file:write(bytes)
  local closed, late_fault = file:close()
  if written and closed then return true end
  return nil, ("%s: %s"):format(path, fault or late_fault)
end

function new.run(args)
  if is_in_use(args.dir) then
    return nil, args.dir .. " already exists, and is not an empty folder"
  end
  local files = { [".gitignore"] = ".marchland/\n" }
  for name, bytes in pairs(embedded) do
    if name:sub(1, #STARTER) == STARTER then files[name:sub(#STARTER + 1)] = bytes end
  end
  for name, bytes in pairs(files) do
    local ok, problem = write(args.dir .. "/" .. name, bytes)
    if not ok then return nil, problem end
  end
  print(
    ("Made a game in %s. Next:\n\n  marchland test %s\n  marchland serve %s --dev"):format(
      args.dir,
      args.dir,
      args.dir
    )
  )
  return 0
end

return new
