-- Keeps a script from catching the error that stops it.

local bridge = ...
local error, type, stopped = error, type, bridge.stopped

local function unless_stopped(...)
  if stopped() then
    error("stopped", 0)
  end
  return ...
end

local function guard(library, name)
  local catching = library[name]
  library[name] = function(...)
    return unless_stopped(catching(...))
  end
end

-- No hook runs inside the handler of an error that the hook itself raised.
local xpcall = xpcall
rawset(_G, "xpcall", function(body, handler, ...)
  if type(handler) ~= "function" then
    error("bad argument #2 to 'xpcall' (function expected)", 2)
  end
  return xpcall(body, function(problem)
    if stopped() then
      return problem
    end
    return handler(problem)
  end, ...)
end)

for _, name in ipairs({ "pcall", "xpcall", "load", "loadstring" }) do
  guard(_G, name)
end
guard(coroutine, "resume")
guard(coroutine, "close")
