---@meta marchland.vm
---Sandboxes, for Lua that runs outside one.
local vm = {}

---@class marchland.VmLimits
---@field instructions? integer 10,000,000 unless given.
---@field memory_bytes? integer 64 MB unless given.
---@field seed? integer Of `math.random`.
---@field jit? boolean Compiles what is hot. Then "over_memory" is final only once it is run without.

---@class marchland.VmOutcome
---@field status "ok"|"error"|"over_budget"|"over_memory"|"stalled"
---@field value any What the chunk returned, if the status is "ok".
---@field message? string Otherwise, what went wrong and where.
---@field spent integer Instructions.
---@field printed string

---@class marchland.Vm
local Vm = {}

---Runs trusted source as the runtime's own, which reaches a game's through `marchland.sandbox`.
---@param source string
---@param argument? any Copied in by the codec, as the chunk's `...`.
---@param limits? marchland.VmLimits
---@return marchland.VmOutcome
function Vm:run(source, argument, limits) end

function Vm:close() end

---@return marchland.Vm
function vm.new() end

---Has all rules that load from now on interpreted. Call it before any thread starts.
function vm.disable_jit() end

return vm
