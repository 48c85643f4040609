-- How `marchland route` prints an answer, on tiles and on a navmesh alike.
local buffer = require("string.buffer")
local codec = require("marchland.codec")

---@class marchland.cli.Answer
---@field status string
---@field route? table With a cost, and its tiles or points if it has any to show.
---@field refused? boolean It is the verdict on a path that fails its check.
---@field step? integer Where that path is at fault, from 1.
---@field reached? { x: integer, y: integer, cost: number }[]
---@field ends? number[] The query's sx, sy, gx and gy.
---@field work? integer
---@field micros? number
---@field tick? integer When the queue finished it, from 1.

local answers = {}

-- Each write wakes the reader, which then competes with the searches being timed.
local FLUSH_BYTES = 2 ^ 20
local NO_OFFSET = { x = 0, y = 0 }

-- A route on tiles is a flat list, and one on a navmesh a list of points.
local function put_path(out, route, origin, in_json)
  local between = in_json and "," or " "
  local flat, form = route.tiles or {}, in_json and "%s[%d,%d]" or "%s%d,%d"
  for at = 1, #flat, 2 do
    out:putf(form, at > 1 and between or "", flat[at] + origin.x, flat[at + 1] + origin.y)
  end
  form = in_json and "%s[%.15g,%.15g]" or "%s%.10g,%.10g"
  for at, point in ipairs(route.points or {}) do
    out:putf(form, at > 1 and between or "", point.x, point.y)
  end
end

local function put_json_reach(out, answer, origin)
  out:putf('{"status":"%s","%s":[', answer.status, origin and "tiles" or "faces")
  origin = origin or NO_OFFSET
  for at, tile in ipairs(answer.reached) do
    local comma = at > 1 and "," or ""
    out:putf("%s[%.15g,%.15g,%.15g]", comma, tile.x + origin.x, tile.y + origin.y, tile.cost)
  end
  out:put("]}")
end

local function put_text_reach(out, answer, origin)
  local note = answer.status ~= "ok" and (" (%s)"):format(answer.status) or ""
  local unit = (origin and "tile" or "face") .. (#answer.reached == 1 and "" or "s")
  origin = origin or NO_OFFSET
  out:putf("%d %s%s", #answer.reached, unit, note)
  for _, tile in ipairs(answer.reached) do
    out:putf("\n  %.10g,%.10g: cost %.10g", tile.x + origin.x, tile.y + origin.y, tile.cost)
  end
end

local function put_json(out, answer, origin, with_path)
  local route = answer.route or {}
  out:put('{"cost":', route.cost and ("%.15g"):format(route.cost) or "null")
  out:putf(',"status":"%s"', answer.status)
  if answer.micros then out:putf(',"micros":%.3f,"work":%d', answer.micros, answer.work) end
  if answer.tick then out:putf(',"tick":%d', answer.tick) end
  if answer.step then out:putf(',"step":%d', answer.step) end
  if route.partial then out:put(',"partial":true') end
  if route.regions then
    out:put(',"regions":', codec.to_json(route.regions), ',"gates":', codec.to_json(route.gates))
  end
  if with_path and (route.tiles or route.points) then
    out:put(',"path":[')
    put_path(out, route, origin, true)
    out:put("]")
  end
  out:put("}")
end

---@param route? table
---@param status? string
---@return string
function answers.outcome(route, status)
  if not route then return ("no route (%s)"):format(status) end
  return ("cost %.10g%s"):format(route.cost, route.partial and ", partial" or "")
end

local function put_text(out, answer, origin, with_path)
  local route = answer.route or {}
  if answer.ends then out:putf("%.10g,%.10g to %.10g,%.10g: ", unpack(answer.ends)) end
  if answer.refused then
    out:putf("refused (%s)%s", answer.status, answer.step and " at step " .. answer.step or "")
  else
    out:put(answers.outcome(answer.route, answer.status))
  end
  if answer.micros then out:putf(", %.1f us", answer.micros) end
  if answer.tick then out:putf(", on tick %d", answer.tick) end
  for _, crossed in ipairs({ "regions", "gates" }) do
    if route[crossed] and route[crossed][1] then
      out:putf("; %s: %s", crossed, (table.concat(route[crossed], ", "):gsub("%c", " ")))
    end
  end
  if with_path and (route.tiles or route.points) then
    out:put("\n  ")
    put_path(out, route, origin, false)
  end
end

---@param args table
---@param origin? marchland.Tile What to add to the map's tiles to get the user's. A navmesh has none.
---@return fun(answer: marchland.cli.Answer) say
---@return fun() flush
function answers.printer(args, origin)
  local out = buffer.new()
  local with_path = args.paths or args.waypoints or args.wander
  local put_route = args.json and put_json or put_text
  local put_reach = args.json and put_json_reach or put_text_reach
  local function flush()
    io.stdout:write(out:get())
  end
  local function say(answer)
    ---@type fun(out: string.buffer, answer: table, origin?: marchland.Tile, with_path?: any)
    local put = answer.reached and put_reach or put_route
    put(out, answer, origin, with_path)
    out:put("\n")
    if #out >= FLUSH_BYTES then flush() end
  end
  return say, flush
end

return answers
