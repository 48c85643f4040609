---@meta marchland.aoi
---Areas of interest: who sees whom, and how that changed.
local aoi = {}

---@alias marchland.aoi.Shape "square"|"round"

---@class marchland.aoi.Traits
---@field radius? number How far it sees.
---@field size? number Its own radius as a marker, which adds to a watcher's. Default 0.
---@field role? "both"|"watcher"|"marker" Default "both".
---@field shape? marchland.aoi.Shape Of its view. Default "square".

---Traits given here are the defaults for each entity.
---@class marchland.aoi.Settings: marchland.aoi.Traits
---@field kind? "crosslist"|"grid"|"tower"|"radius"|"scene" Default "crosslist".
---@field width? number The "radius" and "scene" kinds can do without a width and height.
---@field height? number
---@field min_x? number Default 0.
---@field min_y? number Default 0.
---@field whole_cells? boolean A grid or tower sees whole cells in place of the exact test.
---@field cell? number The side of those cells, and of a tower. Default 1/64 of the longer side.
---@field moves? boolean False reports only enters and leaves, which is much cheaper.
---@field max_events? integer An update that makes more raises. Default 2^25.

---@class marchland.aoi.Entity: marchland.aoi.Traits
---@field x number
---@field y number

---@class marchland.aoi.Space
local Space = {}

---@param settings marchland.aoi.Settings
---@return marchland.aoi.Space
function aoi.new(settings) end

---@param id integer
---@param x number
---@param y number
---@param radius? number
---@param traits? marchland.aoi.Traits
---@overload fun(self: marchland.aoi.Space, id: integer, x: number, y: number, traits: table)
function Space:enter(id, x, y, radius, traits) end

---@param id integer
---@param x number
---@param y number
function Space:move(id, x, y) end

---Changes the traits given, and keeps the others.
---@param id integer
---@param traits marchland.aoi.Traits
function Space:set(id, traits) end

---@param id integer
function Space:leave(id) end

---@param list number[] id, x, y, radius, id, x, y, radius...
---@param traits? marchland.aoi.Traits For all of them.
function Space:enter_many(list, traits) end

---@param list number[] id, x, y, id, x, y...
function Space:move_many(list) end

---@param ids integer[]
function Space:leave_many(ids) end

---Yields the net change since the last update, as event, watcher, marker.
---@return fun(): "leave"|"enter"|"move", integer, integer
function Space:update() end

---The same update, as three flat lists of watcher, marker, watcher, marker...
---@return { leave: integer[], enter: integer[], move: integer[] }
function Space:update_lists() end

---What a watcher saw at the last update, in id order.
---@param id integer
---@return integer[]
function Space:visible(id) end

---Who saw a marker at the last update, in id order.
---@param id integer
---@return integer[]
function Space:watchers(id) end

---The markers that now reach into a square or circle, in id order.
---@param x number
---@param y number
---@param radius number
---@param shape? marchland.aoi.Shape
---@return integer[]
function Space:within(x, y, radius, shape) end

---The markers that now reach into the box between two corners, in id order.
---@param x1 number
---@param y1 number
---@param x2 number
---@param y2 number
---@return integer[]
function Space:in_box(x1, y1, x2, y2) end

---@param id integer
---@return marchland.aoi.Entity?
function Space:get(id) end

---@return integer
function Space:count() end

return aoi
