-- What a dry run prints of edited maps.
local text = require("marchland.host.text")

local map_changes = {}

local PLACES_SHOWN, LINES_SHOWN = 5, 20

local function place(at)
  return ("(%.6g, %.6g)"):format(at.x, at.y)
end

local function terrain(each)
  local cost = each.cost == 0 and "blocked" or ("cost %g"):format(each.cost)
  return ("%s (%s)"):format(each.name, cost)
end

local function add_rest(lines, count)
  if count > 0 then lines[#lines + 1] = ("    and %d more"):format(count) end
end

local function add_terrain(lines, map)
  local unlisted, noun = map.tile_count or map.face_count, map.tile_count and "tile" or "face"
  for _, group in ipairs(map.terrain) do
    local places = {}
    for index = 1, math.min(#group.places, PLACES_SHOWN) do
      places[index] = place(group.places[index])
    end
    if group.count > #places then table.insert(places, "...") end
    lines[#lines + 1] = ("    %s from %s to %s: %s"):format(
      text.count(group.count, noun),
      terrain(group.from),
      terrain(group.to),
      table.concat(places, " ")
    )
    unlisted = unlisted - group.count
  end
  add_rest(lines, unlisted)
end

local function add_objects(lines, map)
  for index = 1, math.min(#map.objects, LINES_SHOWN) do
    local object = map.objects[index]
    local line = '    %s %s "%s", at %s'
    local role = object.role == "other" and "object" or object.role
    lines[#lines + 1] = line:format(object.change, role, object.name, place(object.at))
  end
  add_rest(lines, map.object_count - LINES_SHOWN)
end

local function add_moved(lines, moved)
  lines[#lines + 1] = ("  move %s"):format(text.count(moved.count, "entity", "entities"))
  for index = 1, math.min(#moved.entities, LINES_SHOWN) do
    local each = moved.entities[index]
    local line = "    %s %d from %s to %s"
    lines[#lines + 1] = line:format(each.kind, each.entity, place(each.from), place(each.to))
  end
  add_rest(lines, moved.count - LINES_SHOWN)
end

---@param report marchland.cli.DryRun
---@return string[] lines
function map_changes.describe(report)
  local lines = {}
  for _, map in ipairs(report.maps) do
    local name = map.name == "" and "the map" or "map " .. map.name
    lines[#lines + 1] = ("  %s %s"):format(map.change, name)
    if map.change == "edit" then
      add_terrain(lines, map)
      add_objects(lines, map)
    end
  end
  if report.moved then add_moved(lines, report.moved) end
  for index, line in ipairs(lines) do
    lines[index] = text.plain(line)
  end
  return lines
end

return map_changes
