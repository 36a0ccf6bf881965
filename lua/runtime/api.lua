-- Builds an `api` table on the functions that the host offers: one for each plugin, and the global `vireo`.

local bridge = ...
local error, ipairs, setmetatable = error, ipairs, setmetatable
local isyieldable, yield = coroutine.isyieldable, coroutine.yield

local function conclude(ok, ...)
  if ok then
    return ...
  elseif ok == nil then
    return yield()
  end
  -- This was a tail call, so level 2 is whoever called the API.
  error(..., 2)
end

---@param name string
---@param owner? integer the plugin that it acts for, or else whoever's code is running
---@return function
function bridge.bind(name, owner)
  return function(...)
    return conclude(bridge.call(name, owner, isyieldable(), ...))
  end
end

---Once the plugin is gone, so is what this would undo.
function bridge.undoer(name, owner, what)
  return function()
    bridge.call(name, owner, false, what)
  end
end

---Each adds to a new `api` the part that is written in Lua.
---@type fun(api: table, bind: fun(name: string): function)[]
bridge.parts = {}

---The metatable of a table that is `{}` in JSON even when empty.
bridge.dict = {}

local function empty_dict()
  return setmetatable({}, bridge.dict)
end

local variables = {}
local members = {}
for at, name in ipairs(bridge.names) do
  local groups = {}
  for group in name:gmatch("([%w_]+)%.") do
    groups[#groups + 1] = group
  end
  members[at] = { name, groups, name:match("[%w_]+$") }
end

---@param owner? integer
function bridge.api(owner)
  local bind = bridge.bind
  local api = {
    NIL = bridge.null,
    empty_dict = empty_dict,
    g = variables,
    app = { version = bridge.version },
  }
  for _, it in ipairs(members) do
    local group = api
    for _, name in ipairs(it[2]) do
      group[name] = group[name] or {}
      group = group[name]
    end
    group[it[3]] = bind(it[1], owner)
  end
  api.lifecycle.signal = { aborted = false }
  for _, part in ipairs(bridge.parts) do
    part(api, function(name)
      return bind(name, owner)
    end)
  end
  return api
end

---Raises the error of a bad argument, at whoever called the API.
function bridge.check(where, name, value, ...)
  for _, wanted in ipairs({ ... }) do
    if type(value) == wanted then
      return
    end
  end
  error(("vireo.%s: `%s` must be a %s, not %s"):format(where, name, ..., type(value)), 3)
end
