-- The parts of the editor's API that are written in Lua: options, variables and leaving.

local bridge = ...
local rawset, setmetatable = rawset, setmetatable
local get_option, set_option = bridge.bind("_get_option"), bridge.bind("_set_option")

local options = setmetatable({}, {
  __index = function(_, name)
    return get_option(name)
  end,
  __newindex = function(_, name, value)
    return set_option(name, value)
  end,
})

local leaders = { mapleader = "leader", maplocalleader = "localleader" }

local with_leaders = {
  __index = function(_, name)
    return leaders[name] and get_option(leaders[name])
  end,
  __newindex = function(variables, name, value)
    if leaders[name] then
      return set_option(leaders[name], value)
    end
    rawset(variables, name, value)
  end,
}

setmetatable(bridge.variables, with_leaders)

bridge.part({ "o" }, function(api)
  api.o = options
end)

---For `:lua =EXPRESSION`.
function bridge.say(expression)
  local shown = bridge.show(expression)
  if shown then
    bridge.bind("_say")(shown)
  end
end

rawset(os, "exit", bridge.bind("_exit"))
