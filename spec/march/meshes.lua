-- Navmeshes for specs, drawn as rows: a square of side 1 around each point that is not "#".
local path = require("marchland.path")

local meshes = {}

---@param rows string[]
---@return marchland.Map
function meshes.from_rows(rows)
  local lines, across = {}, #rows[1] + 1
  for y = 0, #rows do
    for x = 0, across - 1 do
      table.insert(lines, ("v %g 0 %g"):format(x - 0.5, y - 0.5))
    end
  end
  for y, row in ipairs(rows) do
    for x in row:gmatch("()[^#]") do
      local top = (y - 1) * across + x
      table.insert(lines, ("f %d %d %d %d"):format(top, top + 1, top + across + 1, top + across))
    end
  end
  local file = os.tmpname()
  local out = assert(io.open(file, "w"))
  out:write(table.concat(lines, "\n"), "\n")
  out:close()
  local mesh, problem = path.load(file)
  os.remove(file)
  return assert(mesh, problem)
end

return meshes
