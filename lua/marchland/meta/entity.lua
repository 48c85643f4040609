---@meta
---An entity, as rules hold one. Its kind's declared fields read and write like a table's.
---@class marchland.Entity
---@field id integer
---@field kind string
---@field owner? marchland.Entity
---@field team? marchland.Entity
---@field x number Nil off the map.
---@field y number
---@field instance? marchland.Entity That it is in. Nil on the main map.
---@field state "waiting"|"moving"|"docked"|"fighting"|"returning"|"parked"
---@field mission? string The name of its march.
---@field target? marchland.Place
---@field host? marchland.Entity What it is docked at.
---@field guests marchland.Entity[] What is docked at it.
---@field home? marchland.Place
---@field speed number
---@field arrives_in? number Seconds.
---@field waypoints? { x: number, y: number, time: number }[]
---@field [string] any
local Entity = {}

function Entity:remove() end

---Adds to a number without reading it, so that many handlers can do so side by side.
---@param field string
---@param amount number
function Entity:add(field, amount) end

---Adds an item to the end of a list without reading it.
---@param field string
---@param item any
function Entity:append(field, item) end

---A copy of a part of a list. A negative position counts from the end, as in `string.sub`.
---@param field string
---@param first? integer 1 by default.
---@param last? integer -1 by default.
---@return any[]
function Entity:slice(field, first, last) end

---Moves it at once, or with nil takes it off the map.
---@param place? marchland.Place
function Entity:place(place) end

---Whether its footprint has room at a place. The ground that it now covers counts as free.
---@param place marchland.Place
---@return boolean
function Entity:fits(place) end

---Runs a handler of its march, or one that `ml.on` declared, later.
---@param seconds number
---@param name string
---@param ... any
---@return marchland.Entity timer
function Entity:after(seconds, name, ...) end

---The same in the next tick.
---@param name string
---@param ... any
function Entity:send(name, ...) end

---Cancels its timers of this name; or, called on a timer, that timer.
---@param name? string
---@return integer count
function Entity:cancel(name) end

---Refuses if there is no route.
---@param name string
---@param target marchland.Place
---@param options? marchland.MarchOptions
function Entity:march(name, target, options) end

---@param name string
---@param target marchland.Place
---@param options? marchland.MarchOptions
---@return boolean started If not, nothing has changed.
---@return string? status
function Entity:try_march(name, target, options) end

---@param name string
---@param radius number
function Entity:wander(name, radius) end

---Never fails, unless home is on another map.
---@return boolean changed False if it was on its way home already, or cannot be.
---@return "other_map"? status
function Entity:go_home() end

---Goes on with an order that was given with `wait`, blocked, or broken off by setting `state`.
---@return boolean resumed
function Entity:resume() end

function Entity:stop() end

---@param host marchland.Entity
function Entity:dock(host) end

---@return boolean was_docked
function Entity:leave() end

---@param speed number
---@return boolean changed
function Entity:set_speed(speed) end

---On an instance: lets a player or a team see into it, even with nothing there.
---@param side marchland.Entity
function Entity:admit(side) end

---Ends that.
---@param side marchland.Entity
function Entity:revoke(side) end
