-- Fetches maps over LuaSocket. It blocks until each file has come, which suits a bot or a tool; a
-- game gives the client its engine's own way to fetch.
local http = require("socket.http")

---@param server string Such as "http://127.0.0.1:8080".
---@return marchland.client.Http
return function(server)
  return function(path, done)
    local body, status, headers = http.request(server:gsub("/$", "") .. "/" .. path)
    if body and status == 200 then return done(body, headers["marchland-revision"]) end
    done(nil, body and "the server answered " .. status or status)
  end
end
