-- Builds the `vireo` table on the functions that the host offers.

local bridge = ...
local error, rawset, setmetatable = error, rawset, setmetatable

local function raise_or_return(ok, ...)
  if not ok then
    -- This was a tail call, so level 2 is whoever called the API.
    error(..., 2)
  end
  return ...
end

---@param name string
---@return function
function bridge.bind(name)
  return function(...)
    return raise_or_return(bridge.call(name, ...))
  end
end

local api = { NIL = bridge.null }
for _, name in ipairs(bridge.names) do
  local group, member = name:match("^(%w+)%.(.+)$")
  if group then
    api[group] = api[group] or {}
    api[group][member] = bridge.bind(name)
  else
    api[name] = bridge.bind(name)
  end
end

local get_option, set_option = bridge.bind("get_option"), bridge.bind("set_option")

api.o = setmetatable({}, {
  __index = function(_, name)
    return get_option(name)
  end,
  __newindex = function(_, name, value)
    return set_option(name, value)
  end,
})

local leaders = { mapleader = "leader", maplocalleader = "localleader" }

api.g = setmetatable({}, {
  __index = function(_, name)
    return leaders[name] and get_option(leaders[name])
  end,
  __newindex = function(variables, name, value)
    if leaders[name] then
      return set_option(leaders[name], value)
    end
    rawset(variables, name, value)
  end,
})

bridge.dict = {}

function api.empty_dict()
  return setmetatable({}, bridge.dict)
end

local unregister = bridge.bind("unregister")

function bridge.unregisterer(serial)
  return function()
    return unregister(serial)
  end
end

table.insert(package.searchers, 2, bridge.bind("find_module"))
rawset(os, "exit", bridge.bind("exit"))
rawset(_G, "vireo", api)
bridge.api = api
