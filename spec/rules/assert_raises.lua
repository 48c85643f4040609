local assert = require("luassert")

-- Unlike assert.error_matches, this leaves the file and line in the message.
return function(action, pattern)
  local ok, message = pcall(action)
  assert.is_false(ok)
  assert.matches(pattern, message)
end
