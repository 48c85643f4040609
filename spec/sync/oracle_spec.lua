-- Random worlds and cameras, with each client's copy held against brute force over the engine's own
-- state. The oracle knows the rules of docs/sync.md, and nothing of how views are built.
local Mirror = require("marchland.testing.mirror")
local cjson = require("cjson")
local maps = require("spec.sync.maps")
local path = require("marchland.path")
local testing = require("marchland.testing")
local view = require("marchland.view")

local SIZE, MARGIN, VISION = 80, 2, { army = 7, city = 11 }
local INSTANCE_SIZE, SHAPES = 40, { "hex", "square8", "mesh" }
local RULES = [[
local ml = require("marchland")
local FIELDS = {
  flag = { "int", see = "all" }, badge = { "int", see = "all", layer = 1 },
  troops = { "int", see = "team", layer = 2 }, gold = "int", note = { "string?", see = "all" },
  diary = { "int", see = "all", aspect = "history" }, secret = { "int", see = "none" },
}
ml.entity("player", { rank = "int" })
for _, kind in ipairs({ "army", "city", "mine", "spy" }) do ml.entity(kind, FIELDS) end
ml.march("go", { speed = 4 })
ml.command("name", { args = { it = "ref" }, run = function() end })
ml.sync({ layers = { 30, 60, 200 }, enters = 9, cap = 5000, fog = FOG,
  rules = { { kind = "spy", relation = "stranger", hidden = true } } })
]]
local STIR = [[
local size, count, crowded, living = ...
local removed = {}
local function any(...)
  local all = ml.find((select(math.random(select("#", ...)), ...)))
  return all[math.random(math.max(#all, 1))]
end
local function line(instance)
  return crowded and 24 + 9 * math.random(0, 2) or math.random(instance and instance.width or size) - 1
end
local function tile_in(instance) return { x = line(instance), y = line(instance), instance = instance } end
local function tile() return tile_in(living and (math.random(3) > 1 and any("instance") or false)) end
local function nearby(entity) return tile_in(living and (entity.instance or false)) end
local function placed() return any("army", "army", "city", "mine", "spy") end
local function spawn(kind, owner) ml.spawn(kind, { at = tile(), owner = owner }) end
local function march(army, goal)
  if army.x and goal and goal.x and goal ~= army then army:try_march("go", goal) end
end
local function change(entity)
  local names = { "flag", "badge", "troops", "gold", "diary", "secret" }
  entity[names[math.random(#names)] ] = math.random(1000)
end
local actions = {
  function() spawn("army", any("player")) end,
  function() spawn(({ "city", "spy", "army" })[math.random(3)], any("player")) end,
  function() spawn("mine") end,
  function(entity)
    removed[entity.id] = living and entity.instance and entity.instance.id or nil
    entity:remove()
  end,
  function(entity) entity:place(math.random(5) > 1 and tile() or nil) end,
  function(entity) march(entity, nearby(entity)) end,
  function(entity) march(entity, nearby(entity)) end,
  function(entity) march(entity, placed()) end,
  function(entity) entity:set_speed(math.random(8)) end,
  function(entity) entity:set_speed(math.random(8)) end,
  function(entity) entity.note = math.random(2) == 1 and "hello" or nil end,
  change, change, change,
  function(entity) entity.owner = math.random(4) > 1 and any("player") or nil end,
  function(entity) (math.random(2) == 1 and ml.follow or ml.unfollow)(any("player"), entity) end,
  function()
    local a, b = any("team"), any("team")
    if math.random(3) == 1 then any("player").team = math.random(4) > 1 and a or nil end
    if a ~= b then a:set_relation(b, ({ "ally", "enemy", "neutral" })[math.random(3)]) end
  end,
}
if crowded then
  for _ = 1, 3 do actions[#actions + 1] = actions[1] end
  table.insert(actions, function(entity) march(entity, ml.find("city")[1]) end)
  table.insert(actions, function(entity) march(entity, ml.find("city")[1]) end)
  table.insert(actions, function(entity) (ml.find("city")[1] or entity).owner = any("player") end)
end
local function with_instance(act)
  return function()
    if any("instance") then act(any("instance")) end
  end
end
for _, action in ipairs(living and {
  function()
    local open = ml.find("instance")
    if #open < 4 then ml.instance(({ "hex", "square8", "mesh" })[math.random(3)]) end
    if #open == 4 and math.random(6) == 1 then any("instance"):remove() end
  end,
  with_instance(function(instance) instance:admit(any("player", "team")) end),
  with_instance(function(instance) instance:revoke(any("player", "team")) end),
  with_instance(function(instance) -- turns a player out
    local player = any("player")
    instance:revoke(player)
    for _, kind in ipairs({ "army", "city", "mine", "spy" }) do
      for _, entity in ipairs(ml.find(kind, { instance = instance, owner = player })) do
        entity:place(tile_in(false))
      end
    end
  end),
  function() ml.map.set_terrain({ tile(), tile() }, math.random(2) == 1 and "mud" or "paving") end,
  function() ml.map.reset_terrain(tile()) end,
} or {}) do actions[#actions + 1] = action end
for _ = 1, count do
  local entity = placed()
  actions[entity and math.random(#actions) or 1](entity)
end
return removed
]]
local TRUTH = [[
local function id(entity) return type(entity) == "userdata" and entity.id or nil end
local function ids(list)
  local set = {}
  for _, entity in ipairs(list) do set[entity.id] = true end
  return set
end
local all, living = {}, ...
for _, e in ipairs(living and ml.find("instance") or {}) do
  all[#all + 1] = { id = e.id, kind = "instance", map = e.map, admitted = ids(e["$admitted"]) }
end
for _, kind in ipairs({ "army", "city", "mine", "spy", "player", "team" }) do
  for _, e in ipairs(ml.find(kind)) do
    local entry = { id = e.id, kind = kind, owner = id(e.owner), team = id(e.team) }
    if kind == "player" then entry.follows = ids(ml.followed(e))
    elseif kind == "team" then entry.allies = ids(e.allies)
    else
      entry.x, entry.y, entry.waypoints = e.x, e.y, e.arrives_in and e.waypoints
      entry.arrival = e.arrives_in and (ml.now() + e.arrives_in) * 1000
      entry.threatens = id(e.target) and id(e.target.owner)
      entry.fields = { flag = e.flag, badge = e.badge, troops = e.troops, gold = e.gold,
        note = e.note, state = e["$state"], mission = e.mission, target = id(e.target) }
      entry.instance = living and id(e.instance) or nil
      entry.fields.instance = entry.instance
    end
    all[#all + 1] = entry
  end
end
return all
]]
local TERRAIN = [[
local instance, size = ...
local names = {}
for tile = 0, size * size - 1 do
  local place = { instance = instance, x = tile % size, y = math.floor(tile / size) }
  names[tile + 1] = ml.map.terrain(place)
end
return table.concat(names, " ")
]]
local FIELDS = { -- who sees it, and on which layers
  instance = { 0, 3 },
  flag = { 0, 3 },
  note = { 0, 3 },
  state = { 0, 3 },
  mission = { 0, 3 },
  badge = { 0, 1 },
  troops = { 1, 2 },
  target = { 1, 3 },
  gold = { 2, 3 },
}

-- How far a point is outside a convex polygon's farthest edge or its bounding box.
local function outside(corners, x, y)
  local worst, left, right, top, bottom = -math.huge, math.huge, -math.huge, math.huge, -math.huge
  for index, a in ipairs(corners) do
    local b = corners[index % 4 + 1]
    local dx, dy = b[1] - a[1], b[2] - a[2]
    worst = math.max(worst, (dy * (x - a[1]) - dx * (y - a[2])) / math.sqrt(dx * dx + dy * dy))
    left, right = math.min(left, a[1]), math.max(right, a[1])
    top, bottom = math.min(top, a[2]), math.max(bottom, a[2])
  end
  return math.max(worst, left - x, x - right, top - y, y - bottom)
end

-- The nearest that the rest of a march comes to the polygon, by small steps along it.
local function approach(corners, entity, now)
  local nearest, points = math.huge, entity.waypoints or {}
  for index = 2, #points do
    local a, b = points[index - 1], points[index]
    local steps = 4 * math.max(math.abs(b.x - a.x), math.abs(b.y - a.y), 1)
    for step = 0, b.time >= now and steps or -1 do
      local share = step / steps
      if a.time + (b.time - a.time) * share >= now then
        local x, y = a.x + (b.x - a.x) * share, a.y + (b.y - a.y) * share
        nearest = math.min(nearest, outside(corners, x, y))
      end
    end
  end
  return nearest
end

local function random_view(instance)
  local size = instance and INSTANCE_SIZE - 10 or SIZE
  local x, y = math.random(size) - 10, math.random(size) - 10
  local width, height, flare = math.random(4, 40), math.random(4, 40), math.random(0, 1) * 6
  return {
    instance = instance,
    quad = {
      { x - flare, y },
      { x + width + flare, y },
      { x + width, y + height },
      { x, y + height },
    },
    focus = { x + 2, y + 2 },
    rings = math.random(2) == 1 and { 10, 20 } or nil,
    layer = math.random(2) + 1 - (width + 2 * flare <= 30 and height <= 30 and 1 or 0),
    lines = math.random(4) > 1,
  }
end

local DISTANCE = {
  mesh = function(from, x, y)
    return math.sqrt((x - from.x) ^ 2 + (y - from.y) ^ 2)
  end,
  square8 = function(from, x, y)
    return math.max(math.abs(x - from.x), math.abs(y - from.y))
  end,
  hex = function(from, x, y) -- odd rows are pushed right
    local q, r = x - math.floor(y / 2) - from.x + math.floor(from.y / 2), y - from.y
    return (math.abs(q) + math.abs(r) + math.abs(q + r)) / 2
  end,
}

local Oracle = {}
Oracle.__index = Oracle

function Oracle.new(world, game)
  local self = { list = world:read(TRUTH, game.living), by_id = {}, now = world:now(), game = game }
  self.fog, self.instances = game.fog, {}
  for _, entity in ipairs(self.list) do
    self.by_id[entity.id] = entity
    if entity.kind == "instance" then table.insert(self.instances, entity.id) end
  end
  return setmetatable(self, Oracle)
end

function Oracle:sees_into(player, id)
  local instance = self.by_id[id]
  if not instance then return false end
  for _, entity in ipairs(self.list) do
    if entity.instance == id and entity.owner == player.id then return true end
  end
  return instance.admitted[player.id] or instance.admitted[player.team] or false
end

function Oracle.audience(player, entity)
  return entity.owner == player.id and 2 or player.team and entity.team == player.team and 1 or 0
end

-- Each of the instances' maps is named for its shape.
function Oracle:in_vision(player, instance, x, y)
  local distance = DISTANCE[instance and self.by_id[instance].map or self.game.shape]
  for _, eye in ipairs(self.list) do
    if VISION[eye.kind] and eye.x and (eye.team or eye.owner) == (player.team or player.id) then
      if eye.instance == instance and distance(eye, x, y) <= VISION[eye.kind] then return true end
    end
  end
  return false
end

function Oracle:fogged(player, entity)
  return self.fog
    and entity.kind ~= "mine"
    and Oracle.audience(player, entity) == 0
    and not player.follows[entity.id]
end

function Oracle:may_know(player, entity)
  if entity.kind == "instance" then return self:sees_into(player, entity.id) end
  if entity.instance and not self:sees_into(player, entity.instance) then return false end
  if Oracle.audience(player, entity) > 0 or player.follows[entity.id] then return true end
  if entity.kind == "spy" then return false end
  return not self:fogged(player, entity)
    or (entity.x and self:in_vision(player, entity.instance, entity.x, entity.y))
end

function Oracle:pinned(player, entity)
  if entity.kind == "instance" then return true end
  if entity.owner == player.id or entity.id == player.team or player.follows[entity.id] then
    return true
  end
  local allies = player.team and self.by_id[player.team].allies or {}
  local friendly = Oracle.audience(player, entity) > 0 or allies[entity.team]
  return entity.threatens == player.id and not friendly
end

-- Whether the client must hold it, whether it may, and the closest layer whose fields it needs.
function Oracle:verdict(player, camera, entity)
  if not self:may_know(player, entity) then return false, false end
  if self:pinned(player, entity) then return true, true, 1 end
  if not (entity.x and camera.quad) or entity.instance ~= camera.instance then
    return false, false
  end
  local away = outside(camera.quad, entity.x, entity.y)
  if away <= 1e-9 then
    local distance = math.sqrt((entity.x - camera.focus[1]) ^ 2 + (entity.y - camera.focus[2]) ^ 2)
    local rings = camera.rings or { math.huge, math.huge }
    local ring_layer = distance <= rings[2] and math.min(camera.layer + 1, 3) or 4
    return true, true, distance <= rings[1] and camera.layer or ring_layer
  end
  local line = camera.lines and not self:fogged(player, entity)
  local nearest = line and approach(camera.quad, entity, self.now) or math.huge
  return nearest < -0.01, away <= MARGIN + 0.01 or nearest <= MARGIN + 0.3, 4
end

function Oracle:check_fields(player, entity, seen, layer, what)
  for name, value in pairs(seen.fields) do
    assert(
      FIELDS[name] and FIELDS[name][1] <= Oracle.audience(player, entity),
      what .. " leaks " .. name
    )
    local dangling = name == "target" and not self.by_id[value]
    assert(dangling or value == entity.fields[name], what .. " has a stale " .. name)
  end
  for name, field in pairs(FIELDS) do
    local needed = field[1] <= Oracle.audience(player, entity) and field[2] >= layer
    assert(not (needed and entity.fields[name]) or seen.fields[name], what .. " lacks " .. name)
  end
end

local function near(x, y, place)
  return x == place.x and y == place.y
    or x and place.x and math.abs(x - place.x) + math.abs(y - place.y) < 1e-4 -- as floats
end

function Oracle:check_place(player, entity, seen, what)
  local x, y = Mirror.position(seen, self.now * 1000)
  assert((seen.plan ~= nil) == (entity.waypoints ~= nil), what .. " is wrong about moving")
  if not seen.plan then
    assert(near(x, y, entity), what .. " is out of place")
    return
  end
  assert(math.abs(x - entity.x) <= 2 and math.abs(y - entity.y) <= 2, what .. " is off course")
  if self:fogged(player, entity) then return end
  local goal = entity.waypoints[#entity.waypoints]
  x, y = Mirror.position(seen, entity.arrival + 10)
  assert(near(x, y, goal) and not seen.plan.partial, what .. " arrives late or elsewhere")
  x, y = Mirror.position(seen, entity.arrival - 60)
  assert(entity.arrival - 60 < self.now * 1000 or x ~= goal.x or y ~= goal.y, what .. " is early")
end

function Oracle:check(client, tally)
  local player, held = self.by_id[client.player], 0
  for _, entity in ipairs(self.list) do
    local seen, what = client.mirror.entities[entity.id], ("%s %d"):format(entity.kind, entity.id)
    local must, may, layer = self:verdict(player, client.camera, entity)
    assert(seen or not must, what .. " is missing")
    assert(may or not seen, what .. " is not called for")
    if seen and entity.fields then
      assert(seen.owner == entity.owner and seen.team == entity.team, what .. " has changed hands")
      self:check_fields(player, entity, seen, layer, what)
      if entity.instance == client.camera.instance then
        self:check_place(player, entity, seen, what)
        tally.inside = tally.inside + (entity.instance and 1 or 0)
      else
        assert(not (seen.x or seen.plan), what .. " is on the wrong map")
        tally.elsewhere = tally.elsewhere + 1
      end
      tally.fixes = tally.fixes + (seen.fix and 1 or 0)
      tally.partial = tally.partial + (seen.plan and seen.plan.partial and 1 or 0)
    end
    held = held + (seen and 1 or 0)
  end
  assert(client.mirror.instance == client.camera.instance, "the client is on the wrong map")
  assert(not client.camera.instance or self:sees_into(player, client.camera.instance))
  assert(held == client.mirror.count, "the client holds what is gone")
  tally.held = tally.held + held
end

-- No single message may tell more than the player may know at that moment.
function Oracle:check_message(client, message)
  local player = self.by_id[client.player]
  if message.unavailable then
    assert(message.unavailable == client.camera.instance, "another instance is unavailable")
    assert(not self:sees_into(player, message.unavailable), "an instance is withheld")
    client.camera = {}
  end
  assert(not message.instance or self:sees_into(player, message.instance), "an instance leaks")
  for _, id in ipairs(message.gone or {}) do
    local instance, was_own = self.game.removed[id], client.mirror.entities[id].owner == player.id
    assert(not instance or was_own or self:sees_into(player, instance), "a removal leaks")
  end
  for _, list in ipairs({ message.enter or {}, message.update or {} }) do
    for _, record in ipairs(list) do
      local entity = self.by_id[record.id]
      assert(self:may_know(player, entity), "a record of " .. record.id .. " leaks")
      for name in pairs(entity.fields and record.fields or {}) do
        assert(FIELDS[name][1] <= Oracle.audience(player, entity), name .. " leaks")
      end
      for _, point in
        ipairs(record.plan and self:fogged(player, entity) and record.plan.points or {})
      do
        assert(
          self:in_vision(player, entity.instance, point[1], point[2]),
          "a path leaks through the fog"
        )
      end
      local placed = record.plan or type(record.x) == "number"
      assert(not placed or entity.instance == client.mirror.instance, "a place is on another map")
    end
  end
end

-- Returns the last message, and whether any said that more follow.
local function receive(client, oracle)
  local message, more
  for _, text in ipairs((client.viewer:take())) do
    oracle:check_message(client, cjson.decode(text))
    message = client.mirror:receive(text)
    more = more or message.more
  end
  return message, more
end

local function check_terrain(world, client)
  local instance, known = client.mirror.instance, {}
  local size = instance and INSTANCE_SIZE or SIZE
  for tile = 0, size * size - 1 do
    known[tile + 1] =
      client.mirror.maps[instance or 0]:terrain(tile % size, math.floor(tile / size))
  end
  local truth = world:read(TERRAIN, instance and world:get(instance) or false, size)
  assert(truth == table.concat(known, " "), "the client has the wrong terrain")
end

-- A command may name, and a pull may find, just what the player may know of.
local function check_naming(world, client, oracle, tally)
  local player, results = oracle.by_id[client.player], {}
  for index, entity in ipairs(oracle.list) do
    if entity.fields and math.random(3) == 1 then
      assert(client.viewer:pull({ items = { { id = entity.id } } }))
      local item, known = receive(client, oracle).items[1], oracle:may_know(player, entity) or false
      assert(not item.missing == known, "a pull of " .. entity.id)
      assert(not item.x or entity.instance == client.mirror.instance, "a pull crosses maps")
      assert(known or not client.viewer:hears(entity.id), "a notice to " .. entity.id)
      results[index] = world:queue(world:get(client.player), "name", { it = entity.id })
    end
  end
  world:tick()
  local later = Oracle.new(world, oracle.game)
  for index, result in pairs(results) do
    local id = oracle.list[index].id
    local known = later:may_know(later.by_id[client.player], later.by_id[id]) or false
    assert.equal(known, result().ok, "a command that names " .. id)
    tally.concealed = tally.concealed + (known and 0 or 1)
  end
end

local function pump(client, oracle, urgent)
  repeat
    client.viewer:update(urgent)
    local _, more = receive(client, oracle)
  until not (urgent and more)
end

local function rough_map(shape, size)
  if shape == "mesh" then return maps.mesh(size, 2) end
  local rows = {}
  for y = 1, size do
    rows[y] = ("."):rep(size):gsub(".", function()
      return math.random(6) == 1 and "f" or nil
    end)
  end
  return path.from_rows(rows, { shape = shape })
end

local function look(client, oracle)
  local instances = oracle and oracle.instances or {}
  client.camera = random_view(instances[1] and instances[math.random(#instances + 1)])
  assert(client.viewer:look(client.camera))
  if oracle then receive(client, oracle) end
end

local function connect(scene, player, oracle)
  local client = { player = player, viewer = scene:viewer(player), mirror = Mirror.new(scene) }
  look(client, oracle)
  return client
end

local function instance_maps()
  local drawn = {}
  for _, shape in ipairs(SHAPES) do
    drawn[shape] = rough_map(shape, INSTANCE_SIZE)
  end
  return drawn
end

local function stir(world, game, count)
  for id, instance in pairs(world:eval(STIR, SIZE, count, game.crowded, game.living)) do
    game.removed[id] = instance
  end
end

-- `game` has `shape`, and may have `fog`, `crowded`, and `living` for instances and changing maps.
local function run(seed, game)
  math.randomseed(seed)
  game.removed = {}
  local fog = game.fog and '{ vision = { army = 7, city = 11 }, landmarks = { "mine" } }' or "nil"
  local rules = RULES:gsub("FOG", fog)
  local world = testing.world({
    rules = rules,
    map = rough_map(game.shape, SIZE),
    maps = game.living and instance_maps(),
    settings = { seed = seed, terrains = game.living and { mud = 3, paving = 0.5 } },
  })
  local scene, clock, clients = view.scene(), 0, {}
  scene:step(0, 0, world.engine:snapshot())
  table.insert(world.on_tick, function()
    scene:step(0, clock, (world.engine:changes()))
  end)
  world:eval('for _ = 1, 3 do ml.spawn("team") end')
  for _, name in ipairs(game.living and SHAPES or {}) do
    world:eval("ml.instance(...)", name)
  end
  for index = 1, 5 do
    clients[index] = connect(scene, world:login("p" .. index).id)
  end
  stir(world, game, 500)

  local tally = { held = 0, fixes = 0, partial = 0, concealed = 0, inside = 0, elsewhere = 0 }
  for round = 1, tonumber(os.getenv("MARCHLAND_ROUNDS")) or 64 do
    stir(world, game, math.random(0, game.living and 24 or 12))
    if round % 3 == 0 then world:advance(math.random(20) / 10) end
    if round % 45 == 0 then
      assert(world:reload((rules:gsub("enters = 9", "enters = " .. round))))
    end
    if game.living and round % 26 == 0 then
      assert(world:reload({ map = rough_map(game.shape, SIZE), maps = instance_maps() }))
    end
    local settle, oracle = round % 4 == 0, Oracle.new(world, game)
    clock = clock + (settle and 600 or 100)
    scene:step(math.floor(world:now() * 1000 + 0.5), clock)
    for index, client in ipairs(clients) do
      local chance = math.random(40)
      if chance == 1 then clients[index] = connect(scene, client.player, oracle) end -- joins late
      client = clients[index]
      if chance > 35 or not client.camera.quad then look(client, oracle) end
      if settle or index > 1 then pump(client, oracle, settle) end -- the first is a slow one
      if settle then oracle:check(client, tally) end
      if game.living and round % 32 == 0 then check_terrain(world, client) end
    end
    if round % 8 == 0 then check_naming(world, clients[math.random(#clients)], oracle, tally) end
  end
  world:close()
  return tally
end

describe("views, against brute force", function()
  for seed, shape in ipairs({ "hex", "square8" }) do
    it("hold what they should on a " .. shape .. " map", function()
      local tally = run(seed, { shape = shape })
      assert.is_true(tally.held > 500 and tally.fixes > 3 and tally.concealed > 3)
    end)
    it("hold no more than vision allows under fog on a " .. shape .. " map", function()
      local tally = run(seed + 10, { shape = shape, fog = true })
      assert.is_true(tally.held > 500 and tally.partial > 5 and tally.concealed > 20)
    end)
  end

  it("hold what they should of a crowd on nine tiles", function()
    assert.is_true(run(21, { shape = "hex", crowded = true }).held > 2000)
  end)

  for seed, game in ipairs({ { shape = "square8", fog = true }, { shape = "mesh" } }) do
    it("keep instances apart, and terrain current, on a " .. game.shape .. " map", function()
      game.living = true
      local tally = run(seed + 30, game)
      assert.is_true(tally.inside > 40 and tally.elsewhere > 40 and tally.concealed > 10)
    end)
  end
end)
