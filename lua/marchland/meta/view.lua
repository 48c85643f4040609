---@meta marchland.view
---What clients are sent, without sockets: src/view/scene.h and viewer.h. Specs use it through
---`world:watch`.
local view = {}

---@class marchland.Scene
local Scene = {}

---@class marchland.Viewer
local Viewer = {}

---@param dev? boolean Spectators see into instances.
---@return marchland.Scene
function view.scene(dev) end

---Applies change sets, the first of which is a snapshot, and sets the clocks. Raises if they are
---damaged.
---@param time integer The game's, in milliseconds.
---@param clock_ms integer The one by which intervals run.
---@param changes? string
function Scene:step(time, clock_ms, changes) end

---What a map's routes would give, or nothing if the world has no such map.
---@param name? string One of game.lua's `maps`; by default, the main one.
---@return string? description Its map.json.
---@return string? tiles Its terrain.bin.
---@return integer? revision
function Scene:map(name) end

---@param player integer 0 for a spectator.
---@return marchland.Viewer
function Scene:viewer(player) end

---@param request table The protocol's `enable`.
---@return boolean? ok
---@return string? problem
function Viewer:enable(request) end

---@param request table The protocol's `view`.
---@return boolean? ok
---@return string? problem
function Viewer:look(request) end

---@param request table The protocol's `pull`.
---@return boolean? ok
---@return string? problem
function Viewer:pull(request) end

---Sends what is due.
---@param urgent? boolean And also what could have waited.
function Viewer:update(urgent) end

---@param id integer
---@return boolean heard Whether a notice to this entity would reach it.
function Viewer:hears(id) end

---The messages sent since the last call, in each form. Take them before the next step.
---@return string[] json
---@return string[] binary
function Viewer:take() end

---Drops the messages instead.
---@return integer bytes Of their binary form, each with its length.
function Viewer:discard() end

return view
