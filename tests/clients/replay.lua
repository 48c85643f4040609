-- Plays test vectors through the Lua client, and prints what it observes at each `expect`.
-- Usage: lua replay.lua VECTORS.json. tests/vectors/README.md describes the steps.
local Client = require("marchland.client")
local json = Client.json

local TERRAINS = {
  { name = "#", cost = 0 },
  { name = ".", cost = 1 },
  { name = "=", cost = 0.5 },
  { name = "f", cost = 2 },
}

---The contents of map.json and terrain.bin.
local function files(drawing)
  local rows = drawing.rows
  local tiles = table.concat(rows):gsub(".", { ["#"] = "\0", ["."] = "\1", ["="] = "\2", f = "\3" })
  drawing.terrains = drawing.terrains or TERRAINS
  if drawing.shape ~= "mesh" then
    drawing.width, drawing.height = #(rows[1] or ""), #rows
  end
  return drawing, tiles
end

local function respond(request, drawings)
  local drawing = drawings[request.path:gsub("[^/]*$", "")]
  if not drawing then return request.done(nil, "the server answered 404") end
  local description, tiles = files(drawing)
  request.done(request.path:find("json$") and json.encode(description) or tiles, drawing.revision)
end

local function predict_send(draft, args)
  local left = draft:get(draft.player).fields.troops - args.troops
  draft:update(draft.player, { fields = { troops = left } })
  if left < 0 then error({ message = "not enough troops" }) end
  draft:spawn("army", { plan = { start = draft.time, points = { { 0, 0, 0 }, { 10, 0, 1000 } } } })
end

local function predict_say(draft, args)
  local chat = {}
  for index, line in ipairs(draft:get(draft.player).fields.chat) do
    chat[index] = line
  end
  chat[#chat + 1] = args.text
  draft:update(draft.player, { fields = { chat = chat } })
end

local function scribble(value)
  if type(value) ~= "table" then return end
  for _, item in pairs(value) do
    scribble(item)
  end
  if value[1] ~= nil then table.insert(value, 1, "scribble") end
end

local function record(client, log)
  client:on("status", function(status, problem)
    log("status", status, problem and problem.code)
  end)
  client:on("enter", function(entity)
    log("enter", entity.id)
  end)
  client:on("change", function(entity, names)
    log("change", entity.id, names)
  end)
  client:on("leave", function(entity, gone)
    log("leave", entity.id, gone)
  end)
  client:on("windup", function(command)
    log("windup", command.id, command.time)
  end)
  client:on("result", function(command)
    return command.tick and log("ran", command.id, command.tick)
  end)
  client:on("notice", function(notice)
    log("notice", notice.name, notice.data)
  end)
  client:on("map", function(map)
    local names = {}
    for index, object in ipairs(map.objects) do
      names[index] = object.name
    end
    log("map", table.concat(names, " "))
  end)
  client:on("terrain", function(_, tiles)
    local places = {}
    for index, tile in ipairs(tiles) do
      places[index] = { tile.x, tile.y }
    end
    log("terrain", places)
  end)
  client:on("instance", function(instance, state)
    log("instance", instance.id, state)
  end)
  client:on("view", function(instance, unavailable)
    log("view", instance or 0, unavailable)
  end)
  client:on("message", function(message)
    log("message", message.op)
  end)
  client:on("error", function(problem)
    log("error", problem.code)
  end)
end

local function each(things, read)
  local result = {}
  for key, thing in pairs(things) do
    result[type(key) == "number" and ("%.0f"):format(key) or key] = read(thing)
  end
  return result
end

local function observe(client, seen)
  local function pair(x, y)
    return x and { x, y }
  end
  local function progress(track)
    return track and client.clock:progress(track.departure, track.arrival)
  end
  seen.time, seen.structures = client.clock:now(), client.structures:save()
  seen.entities = each(client.entities, function(entity)
    return entity
  end)
  seen.positions = each(client.entities, function(entity)
    return pair(client.motion:position(entity))
  end)
  seen.tiles = each(client.entities, function(entity)
    return pair(client.motion:tile(entity))
  end)
  seen.progress = each(client.entities, function(entity)
    return progress(client.motion:track(entity))
  end)
  seen.instances = each(client.entities, function(entity)
    return client:instance_of(entity)
  end)
  seen.blocks = each(client.blocks, function(block)
    return block.counts
  end)
  return seen
end

local function play(vector)
  local drawing = vector.map or { shape = "square8", rows = {} }
  local map, requests = Client.Map.new(files(drawing)), {}
  map.revisions = { description = drawing.revision, tiles = drawing.revision }
  local now, connections, observations, socket, seen = 0, 0, json.list(), nil, nil
  local function begin()
    seen = { sent = json.list(), events = json.list(), routes = json.list(), fetched = json.list() }
  end
  local function log(...)
    table.insert(seen.events, { ... })
  end
  local function send(_, text)
    local message = json.decode(text)
    if message.op ~= "ping" then table.insert(seen.sent, message) end
  end
  local function transport(events)
    socket, connections = events, connections + 1
    return { send = send, close = function() end }
  end
  local function get(path, done)
    table.insert(requests, { path = path, done = done })
    table.insert(seen.fetched, path)
  end
  local function settle(name)
    return function(value, problem)
      log(problem and "failed" or name, problem and problem.code or value)
    end
  end
  local function fields(name)
    return function(found)
      log(name, found and found.fields)
    end
  end
  local client = Client.new({
    transport = transport,
    http = vector.http and get,
    map = vector.http == true and map or nil,
    layout = not vector.http and map.layout or nil,
    now = function()
      return now
    end,
    session = "c",
    structures = vector.structures,
  })
  begin()
  record(client, log)
  local before = {}
  client:on("change", function(entity, _, was)
    before[entity.id] = was
  end)
  client:predict("send", predict_send)
  client:predict("say", predict_say)

  local function present()
    return client.instance_map or client.map or map
  end

  local actions = {
    login = function(credentials)
      client:login(credentials, settle("login"))
    end,
    open = function()
      socket.open()
    end,
    drop = function()
      socket.close()
    end,
    receive = function(message)
      socket.message(type(message) == "string" and message or json.encode(message))
    end,
    close = function()
      client:close()
    end,
    view = function(view)
      client:set_view(view)
    end,
    command = function(given)
      client:command(given.name, given.args, settle("done"), { tick = given.tick })
    end,
    query = function(given)
      client:query(given.name, given.args, settle("answered"))
    end,
    pull = function(item)
      client:pull(item.id, item.aspect, fields("pulled"))
    end,
    watch = function(item)
      client:watch(item.id, item.aspect, fields("watched"))
    end,
    route = function(ends)
      local route = present():route({ x = ends[1], y = ends[2] }, { x = ends[3], y = ends[4] })
      table.insert(seen.routes, route and route.cost or false)
    end,
    terrain = function(at)
      local terrain = present():terrain(at[1], at[2])
      table.insert(seen.routes, terrain and terrain.cost or false)
    end,
    serve = function(drawings)
      while requests[1] do
        respond(table.remove(requests, 1), drawings)
      end
    end,
    scribble = function()
      for _, entity in pairs(client.entities) do
        scribble(entity.fields)
      end
    end,
    wait = function(milliseconds)
      for _ = 25, milliseconds, 25 do
        now = now + 25
        client:update()
      end
    end,
    expect = function()
      seen.connections = connections
      seen.before = each(before, function(entity)
        return entity.fields
      end)
      table.insert(observations, observe(client, seen))
      begin()
    end,
  }
  for _, step in ipairs(vector.steps) do
    actions[step[1]](step[2])
  end
  return observations
end

local file = assert(io.open(arg[1], "rb"))
for _, vector in ipairs(json.decode(file:read("*a"))) do
  print(json.encode(play(vector)))
end
file:close()
