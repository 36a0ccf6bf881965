-- What authors who know Neovim's LuaJIT expect to find.

local bridge = ...
local bit = bridge.bit

-- The rest of `debug` could switch off the hook that stops endless loops.
local debug = {}

function debug.traceback(message, level)
  if message ~= nil and type(message) ~= "string" then
    return message
  end
  local traceback = bridge.traceback(level or 1)
  return message and message .. "\n" .. traceback or traceback
end

for name, value in pairs({ bit = bit, debug = debug, loadstring = load, unpack = table.unpack }) do
  rawset(_G, name, value)
end
package.loaded.bit, package.loaded.debug = bit, debug
