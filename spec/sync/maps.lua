-- Maps for the specs of views.
local path = require("marchland.path")

local maps = {}

---A square navmesh, `size` across, of `cells` by `cells` faces.
---@param size number
---@param cells integer
---@return marchland.Map
function maps.mesh(size, cells)
  local name = os.tmpname()
  local file = assert(io.open(name, "w"))
  for y = 0, cells do
    for x = 0, cells do
      file:write(("v %g 0 %g\n"):format(x * size / cells - 0.25, y * size / cells - 0.25))
    end
  end
  for y = 0, cells - 1 do
    for x = 1, cells do
      local first, below = y * (cells + 1) + x, (y + 1) * (cells + 1) + x
      file:write(("f %d %d %d %d\n"):format(first, first + 1, below + 1, below))
    end
  end
  file:close()
  local mesh = assert(path.load(name))
  os.remove(name)
  return mesh
end

return maps
