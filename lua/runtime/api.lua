-- Builds an `api` table on the functions that the host offers: one for each plugin, and the global `vireo`.

local bridge = ...
local error, getmetatable, ipairs, next, rawget, setmetatable, type =
  error, getmetatable, ipairs, next, rawget, setmetatable, type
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

---The host's functions, nested as in an `api`, with its dotted name in the place of each.
local shape = {}
for _, name in ipairs(bridge.names) do
  local group, from, dot = shape, 1, name:find(".", 1, true)
  while dot do
    local key = name:sub(from, dot - 1)
    group[key] = group[key] or {}
    group, from, dot = group[key], dot + 1, name:find(".", dot + 1, true)
  end
  group[name:sub(from)] = name
end

local bind_lazily

local function bind_member(group, key)
  local meta = getmetatable(group)
  local names = meta[bridge][key]
  if names then
    group[key] = bind_lazily(names, meta.owner)
    return group[key]
  end
end

local function bind_members(group)
  for key in next, getmetatable(group)[bridge] do
    local _ = group[key]
  end
  return next, group
end

---A function, or a group that binds each of its own when that is first read.
function bind_lazily(names, owner)
  if type(names) == "string" then
    return bridge.bind(names, owner)
  end
  local meta = { __index = bind_member, __pairs = bind_members, [bridge] = names, owner = owner }
  return setmetatable({}, meta)
end

---By the names at the top of an `api`, what is written in Lua of each.
---@type table<string, function[]>
local parts = {}
for top in next, shape do
  parts[top] = {}
end

---Adds to each `api` a part that is written in Lua.
---@param tops string[] the names that it makes, or adds to
---@param part fun(api: table, bind: fun(name: string): function)
function bridge.part(tops, part)
  for _, top in ipairs(tops) do
    parts[top] = parts[top] or {}
    table.insert(parts[top], part)
  end
end

---The metatable of a table that is `{}` in JSON even when empty.
bridge.dict = {}

local function empty_dict()
  return setmetatable({}, bridge.dict)
end

---`vireo.g`, which all share.
bridge.variables = {}

---A plugin uses few groups, so each is made when it is first read.
---@param owner? integer
function bridge.api(owner)
  local api = { NIL = bridge.null, empty_dict = empty_dict, g = bridge.variables }
  local made = {}

  local function bind(name)
    return bridge.bind(name, owner)
  end

  local function make(_, top)
    if made[top] or not parts[top] then
      -- For the error that is likely to follow. Raising one here would break `if vireo.hook then`.
      bridge.missed = top
      return nil
    end
    made[top] = true
    if shape[top] and rawget(api, top) == nil then
      api[top] = bind_lazily(shape[top], owner)
    end
    for _, part in ipairs(parts[top]) do
      if not made[part] then
        made[part] = true
        part(api, bind)
      end
    end
    return rawget(api, top)
  end

  local function make_all()
    for top in next, parts do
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
