---@meta marchland.unpack
---Text in other encodings, and files inside zip archives.
local unpack = {}

---@param bytes string
---@param encoding string As iconv names it.
---@return string text In UTF-8, up to the first byte that is not valid.
---@return boolean whole
function unpack.text(bytes, encoding) end

---Gives neither result if the archive has no such member.
---@param archive string Its bytes.
---@param name string
---@param max_bytes integer
---@return string? contents
---@return string? problem
function unpack.member(archive, name, max_bytes) end

return unpack
