---@meta marchland.engine
---The engine of src/engine/engine.h, on a clock that the caller turns. Times are in milliseconds.
local engine = {}

---@class marchland.Note
---@field type "reply"|"notice"|"fault"|"log"
---@field to integer A reply's ticket, or an entity's id.
---@field body table

---@class marchland.Engine
local Engine = {}

---@param map? marchland.Map For bundles that have no `maps`.
---@param options? { workers?: integer, watch_state?: boolean, shuffle?: integer, snapshot?: string, cache?: string }
---@return marchland.Engine?
---@return string? problem
function engine.new(map, options) end

---@param map marchland.Map
---@return string packed For a bundle's `maps`.
function engine.pack(map) end

---Loads rules and swaps them in, or changes nothing.
---@param bundle marchland.Bundle
---@param displace? boolean Move what an edited map leaves on blocked ground.
---@return boolean? ok
---@return string? problem
function Engine:adopt(bundle, displace) end

---@param ticket integer
---@param player integer 0 for none.
---@param name string
---@param payload table
---@return boolean queued
function Engine:submit(ticket, player, name, payload) end

---Runs an input at once and drops its writes.
---@param name string
---@param payload table
---@param time integer
---@return marchland.Note[]
function Engine:peek(name, payload, time) end

---Runs one of the game's queries.
---@param ticket integer
---@param player integer
---@param payload { name: string, args: table? }
---@param time integer
---@return marchland.Note[]
function Engine:query(ticket, player, payload, time) end

---@param time number
---@param always? boolean
---@param unheard? boolean Leave the notes encoded.
---@return marchland.Note[]? notes Nil if there was nothing to do.
function Engine:tick(time, always, unheard) end

---The last tick's output, encoded as in src/world/changes.h.
---@return string? changes
---@return string? notes
function Engine:changes() end

---@return number time Infinite if nothing is pending.
function Engine:next_due() end

---@return table
function Engine:status() end

---@return string changes That make a new world into this one.
function Engine:snapshot() end

---Shares each tick's speculation with other engines, as src/engine/remote.h describes.
---@param count integer
---@param ask fun(index: integer, request: string): string?
function Engine:set_remote_workers(count, ask) end

---@param changes string
---@return boolean? ok
---@return string? problem
function Engine:follow(changes) end

---@param request string
---@return string? answer
---@return string? problem
function Engine:answer(request) end

function Engine:close() end

return engine
