---@meta marchland.areas
---Cuts a world into areas of bounded load: the leaves of a quadtree over square blocks.
local areas = {}

---@class marchland.areas.Settings
---@field width number
---@field height number
---@field block? integer The side of the smallest area. Default 32.
---@field split_above? integer An area with more entities splits. Default 1000.
---@field merge_below? integer Siblings with fewer between them merge. Default 60% of that.
---@field split_work_above? number The same for mean work per update. Default 0: work is ignored.
---@field merge_work_below? number Default 60% of `split_work_above`.
---@field work_window? integer Updates over which work is averaged. Default 16.
---@field merge_delay? integer Updates for which siblings must already have been light. Default 0.
---@field max_changes? integer Splits and merges in one update. Default 16.
---@field border? number How far past its edges an area mirrors entities. Default 0.
---@field entity_events? boolean False reports only splits and merges. Default true.

---@class marchland.areas.Area
---@field id integer The world is 1, and the quarters of n are 4n to 4n + 3.
---@field x number
---@field y number
---@field width number
---@field height number
---@field entities integer
---@field work number

---@alias marchland.areas.Event
---| "split" # area
---| "merge" # area
---| "transfer" # entity, from (nil if new), to (nil if removed)
---| "border_enter" # entity, the area that must now mirror it
---| "border_leave" # entity, area

---@class marchland.areas.Tree
local Tree = {}

---@param settings marchland.areas.Settings
---@return marchland.areas.Tree
function areas.new(settings) end

---@param id integer
---@param x number
---@param y number
function Tree:insert(id, x, y) end

---@param id integer
---@param x number
---@param y number
function Tree:move(id, x, y) end

---@param id integer
function Tree:remove(id) end

---Counts work done at a point.
---@param x number
---@param y number
---@param amount? number Default 1.
function Tree:add_work(x, y, amount) end

---Splits and merges, and yields the net change since the last call.
---@return fun(): marchland.areas.Event, integer, integer?, integer?
function Tree:update() end

---Splits an area now, whatever its load.
---@param area integer
---@return boolean done False if it is no area, or a single block.
function Tree:split(area) end

---Merges a node's quarters now, whatever their load.
---@param parent integer
---@return boolean done False unless its quarters are all areas.
function Tree:merge(parent) end

---@param x number
---@param y number
---@return integer area
function Tree:owner(x, y) end

---@param id integer An entity.
---@return integer? area
function Tree:owner_of(id) end

---@param area integer
---@return marchland.areas.Area?
function Tree:get(area) end

---@return marchland.areas.Area[]
function Tree:list() end

---The areas that touch this one at an edge or a corner.
---@param area integer
---@return integer[]
function Tree:neighbours(area) end

---The areas, other than its owner, whose border band holds a point.
---@param x number
---@param y number
---@return integer[]
function Tree:mirrors(x, y) end

---@param area integer
---@return integer[] ids
function Tree:entities(area) end

return areas
