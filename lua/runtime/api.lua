-- Builds an `api` table on the functions that the host offers: one for each plugin, and the global `vireo`.

local bridge = ...
local error, ipairs, next, rawget, setmetatable = error, ipairs, next, rawget, setmetatable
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

---By the names at the top of an `api`: the host's functions under each, and the parts written in Lua.
---@type table<string, { functions: string[], parts: function[] }>
local plan = {}

---@param top string
local function planned(top)
  plan[top] = plan[top] or { functions = {}, parts = {} }
  return plan[top]
end

---Adds to each `api` a part that is written in Lua.
---@param tops string[] the names that it makes, or adds to
---@param part fun(api: table, bind: fun(name: string): function)
function bridge.part(tops, part)
  for _, top in ipairs(tops) do
    table.insert(planned(top).parts, part)
  end
end

---The metatable of a table that is `{}` in JSON even when empty.
bridge.dict = {}

local function empty_dict()
  return setmetatable({}, bridge.dict)
end

---`vireo.g`, which all share.
bridge.variables = {}

for _, name in ipairs(bridge.names) do
  table.insert(planned(name:match("^[^.]+")).functions, name)
end

---A plugin uses few groups, so each is made when it is first read.
---@param owner? integer
function bridge.api(owner)
  local api = { NIL = bridge.null, empty_dict = empty_dict, g = bridge.variables }
  local made = {}

  local function bind(name)
    return bridge.bind(name, owner)
  end

  local function make(_, top)
    if made[top] or not plan[top] then
      -- For the error that is likely to follow. Raising one here would break `if vireo.hook then`.
      bridge.missed = top
      return nil
    end
    made[top] = true
    for _, name in ipairs(plan[top].functions) do
      local group = api
      for step in name:gmatch("([^.]+)%.") do
        group[step] = rawget(group, step) or {}
        group = group[step]
      end
      group[name:match("[^.]+$")] = bind(name)
    end
    for _, part in ipairs(plan[top].parts) do
      if not made[part] then
        made[part] = true
        part(api, bind)
      end
    end
    return rawget(api, top)
  end

  local function make_all()
    for top in next, plan do
      make(api, top)
    end
    return next, api
  end

  -- The last key tells `inspect` that it is safe to have the rest made.
  setmetatable(api, { __index = make, __pairs = make_all, [bridge] = true })
  api.lifecycle.signal = { aborted = false }
  return api
end

bridge.part({ "app" }, function(api)
  api.app = { version = bridge.version }
end)

---Raises the error of a bad argument, at whoever called the API.
function bridge.check(where, name, value, ...)
  for _, wanted in ipairs({ ... }) do
    if type(value) == wanted then
      return
    end
  end
  error(("vireo.%s: `%s` must be a %s, not %s"):format(where, name, ..., type(value)), 3)
end
